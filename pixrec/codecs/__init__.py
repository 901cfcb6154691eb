"""Bytes to pixels and back: image headers and checks, PNG, run lengths and polygons."""
