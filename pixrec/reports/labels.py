"""Which classes a value holds."""

from typing import Any

import numpy as np

from pixrec.values import Instances, LabelMap, Panoptic

type ClassKey = tuple[str, int | str]
"""A feature's name and a class id or, where records hold no ids, a class name."""


def labels_in(feature: str, value: Any) -> list[Any]:
    """The class of each object, each class in a map, or an image's own classes. Empty for other values."""
    if isinstance(value, Instances):
        column = value.texts if value.labels is None else value.labels
        return [] if column is None else list(column.tolist())
    if isinstance(value, LabelMap | Panoptic):
        categories = value.category if isinstance(value, Panoptic) else value
        ids = categories.array.ravel()
        # Maps are made of long runs, and sorting only where those begin is many times quicker.
        present = np.unique(np.append(ids[1:][ids[1:] != ids[:-1]], ids[0])).tolist()
        return [label for label in present if label != categories.ignore]
    if feature.rpartition("/")[2] in ("label", "labels") and isinstance(value, int | np.ndarray):
        return list(np.ravel(value).tolist())
    return []
