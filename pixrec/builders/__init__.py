"""Builders of single examples."""

from pixrec.builders.example_builder import ExampleBuilder
from pixrec.builders.model_garden import TfExampleBuilder

__all__ = ["ExampleBuilder", "TfExampleBuilder"]
