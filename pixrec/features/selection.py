"""Choosing which of a schema's features to read."""

import dataclasses
from collections.abc import Iterable
from typing import Any, NamedTuple

from pixrec.errors import InputError
from pixrec.features.objects import ATTRIBUTE_PREFIX, COLUMNS, Objects
from pixrec.features.schema import Schema


class Selection(NamedTuple):
    schema: Schema
    """Without the object columns that were left out. It keeps every image, which gives the others their size."""
    names: tuple[str, ...]


def select(schema: Schema, features: Iterable[str] | None) -> Selection:
    """Takes names such as "image" and "objects", and single object columns such as "objects/boxes"."""
    if features is None:
        return Selection(schema, tuple(schema))
    wanted = {features} if isinstance(features, str) else set(features)
    columns = {
        f"{name}/{field}": (name, field)
        for name, spec in schema.items()
        if isinstance(spec, Objects)
        for field in schema.layouts[name]
        if field != "visibility"
    }
    if unknown := sorted(wanted - schema.keys() - columns.keys()):
        raise InputError(f"There is no feature {unknown[0]!r}. Choose from {', '.join([*schema, *columns])}.")
    fields: dict[str, set[str]] = {}
    for name, field in (columns[each] for each in wanted - schema.keys()):
        if name not in wanted:
            fields.setdefault(name, set()).add(field)
    narrowed = {name: _narrowed(schema[name], kept) for name, kept in fields.items()}
    return Selection(schema.replace(narrowed), tuple(name for name in schema if name in wanted or name in fields))


def without_masks(schema: Schema) -> Schema:
    tables = {name: spec for name, spec in schema.items() if isinstance(spec, Objects)}
    return schema.replace({name: dataclasses.replace(spec, masks=False) for name, spec in tables.items()})


def _narrowed(spec: Any, fields: set[str]) -> Any:
    return dataclasses.replace(
        spec,
        **{column: column in fields for column in COLUMNS},
        keypoints=spec.keypoints if "keypoints" in fields else 0,
        attributes={name: dtype for name, dtype in spec.attributes.items() if ATTRIBUTE_PREFIX + name in fields},
    )
