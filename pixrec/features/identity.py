"""Specs that say which image an example holds."""

import dataclasses
import operator
from collections.abc import Mapping
from typing import Any

from pixrec.features.layouts import Array, Context
from pixrec.features.spec import SingleField


@dataclasses.dataclass(frozen=True, kw_only=True)
class SourceId(SingleField):
    """The image's id, as text. Model Garden's evaluators need a unique decimal that fits int64."""

    def default_name(self) -> str:
        return "source_id"

    def layout(self) -> Array:
        return Array("image/source_id", "string")

    def to_fields(self, value: Any, context: Context) -> Mapping[str, Any]:
        return {"value": str(operator.index(value)) if hasattr(value, "__index__") else value}


@dataclasses.dataclass(frozen=True, kw_only=True)
class OriginalId(SingleField):
    """The dataset's own id for the image, where that could not be the source id."""

    def default_name(self) -> str:
        return "original_id"

    def layout(self) -> Array:
        return Array("image/original_id", "string")


@dataclasses.dataclass(frozen=True, kw_only=True)
class Filename(SingleField):
    """The image's file name, as its dataset gives it."""

    def layout(self) -> Array:
        return Array("image/filename", "string")
