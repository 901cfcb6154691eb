"""Joins the listings of several sets of records into one."""

import collections
import dataclasses
from typing import Any

import msgspec
import numpy as np

from pixrec import features
from pixrec.datasets import classes
from pixrec.errors import InputError
from pixrec.formats import Class, Item, Listing, Loader, Scanner
from pixrec.values import Instances, Sample

_BLANKS = {"bool": False, "int64": 0, "float32": 0.0, "string": ""}
_WEIGHT = "image/object/weight"


def merged(listings: list[Listing], scanner: Scanner) -> Listing:
    """Classes are matched by name. A later input's class moves to a free id if its own is taken."""
    schema, inputs = features.Schema(), []
    known: dict[str, list[Class]] = {}
    splits: dict[str, list[Item]] = collections.defaultdict(list)
    for number, given in enumerate(listings):
        listing = classes.assign(given, known, scanner)
        try:
            schema = schema.merged(listing.schema)
        except InputError as error:
            raise InputError(f"The {given.description} cannot be merged with those before them: {error}.") from None
        for name, its in listing.classes.items():
            known[name] = classes.joined(known.get(name, ()), its)
        for split, items in listing.splits.items():
            splits[split] += [msgspec.structs.replace(item, data=(number, item.data)) for item in items]
        inputs.append(dataclasses.replace(listing, splits={}))
    description = " and ".join(dict.fromkeys(listing.description for listing in listings))
    return Listing(schema, splits, _Load(inputs, schema), known, description=description)


@dataclasses.dataclass(frozen=True)
class _Load:
    inputs: list[Listing]
    schema: features.Schema

    def __call__(self, item: Item, loader: Loader) -> Sample:
        number, data = item.data
        own = self.inputs[number]
        sample: Sample = own.load(msgspec.structs.replace(item, data=data), loader)
        for step in own.steps:
            sample = step(sample, loader)
        tables = {name: value for name, value in sample.items() if isinstance(value, Instances)}
        return sample.replace({name: completed(objects, self.schema[name], loader) for name, objects in tables.items()})


def completed(objects: Instances, spec: features.Spec, loader: Loader) -> Instances:
    """With the columns that only other records have, at values that change nothing for a trainer."""
    if not isinstance(spec, features.Objects) or not (count := len(objects)):
        return objects
    if spec.masks and objects.masks is None and loader.wants_masks:
        raise InputError("its objects have no masks, but those of other records have. Pass --nomasks.")
    columns: dict[str, Any] = {}
    if spec.keypoints and objects.keypoints is None:
        columns["keypoints"] = np.zeros((count, spec.keypoints, 3))
    if spec.scores and objects.scores is None:
        columns["scores"] = np.ones(count)
    blanks: dict[str, Any] = {
        name: [1.0 if name == _WEIGHT else _BLANKS[kind]] * count
        for name, kind in spec.attributes.items()
        if name not in objects.attributes
    }
    if not columns and not blanks:
        return objects
    loader.note("repaired", "columns that only other records have filled with defaults", ", ".join([*columns, *blanks]))
    return objects.replace(**columns, attributes=objects.attributes | blanks)
