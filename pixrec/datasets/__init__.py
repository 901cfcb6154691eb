"""Whole datasets: planning shards, writing and publishing them, and reading them back."""
