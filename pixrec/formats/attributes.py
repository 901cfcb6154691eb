"""The values that labelling tools attach to objects, as columns."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from pixrec.codecs.header import Array
from pixrec.features.objects import AttributeType

type Value = bool | float | str

TYPES: dict[type, AttributeType] = {bool: "bool", int: "float32", float: "float32", str: "string"}
COLUMNS = ("is_crowd", "difficult", "scores")
"""Objects have columns of their own for these."""

_DEFAULTS: dict[str, Value] = {"bool": False, "float32": math.nan, "string": ""}
_DTYPES = {"bool": bool, "float32": float, "string": object}


def merged_types(pairs: Iterable[tuple[str, AttributeType]]) -> dict[str, AttributeType]:
    """An attribute whose values differ in type is text."""
    types: dict[str, AttributeType] = {}
    for name, kind in sorted(set(pairs)):
        types[name] = kind if name not in types else "string"
    return types


def column(rows: Sequence[Mapping[str, Any] | None], name: str, kind: str, default: Value | None = None) -> Array:
    given = ((row or {}).get(name) for row in rows)
    values = [(default or _DEFAULTS[kind]) if each is None else each for each in given]
    return np.array(list(map(str, values)) if kind == "string" else values, _DTYPES[kind])
