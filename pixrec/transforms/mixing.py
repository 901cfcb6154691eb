"""Blends two samples."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.random import Generator

from pixrec.errors import InputError
from pixrec.transforms.base import UNCHECKED, Positive, Probability, Transform, as_sample, happens
from pixrec.values import Image, Instances, Sample, Warp
from pixrec.values.arrays import rounded
from pixrec.values.instances import COLUMNS


@dataclasses.dataclass(frozen=True)
class Mixup(Transform):
    """Lays a second image over the first, top left on top left, with a weight drawn from Beta(alpha, beta).

    The result has the objects of both, each with its score (or 1) times its image's weight. A sample with a
    "label" gains "mixup_label" and "mixup_weight", which are the partner's. Masks and depth cannot be blended.

    Attributes:
        partners: The samples to draw the second from, such as an open dataset. `mix` needs none.
        p: The probability of mixing.
    """

    partners: Sequence[Sample] | None = dataclasses.field(default=None, metadata=UNCHECKED)
    _: dataclasses.KW_ONLY
    alpha: Positive = 1.5
    beta: Positive = 1.5
    p: Probability = 1.0

    def check_partners(self) -> Sequence[Sample]:
        if self.partners is None or not len(self.partners):
            raise self.refuse(
                "it needs a second sample. Pass partners, as in Mixup(pixrec.open(...)), or call mix(first, second)"
            )
        return self.partners

    def run(self, sample: Sample, rng: Generator) -> Sample:
        partners = self.check_partners()
        if happens(self.p, rng):
            return self.mix(sample, partners[int(rng.integers(len(partners)))], rng)
        _check_mixable(sample)
        scored = {name: _scored(value, 1) for name, value in sample.items() if isinstance(value, Instances)}
        return sample.replace(scored | _labels(sample, sample, 0))

    def mix(self, first: Mapping[str, Any], second: Mapping[str, Any], rng: Generator | None = None) -> Sample:
        """Blends two given samples. Whatever is not mixed, such as the key, is the first's."""
        one, other = as_sample(first), as_sample(second)
        _check_mixable(one)
        _check_mixable(other)
        if one.placed().keys() != other.placed().keys():
            raise self.refuse(f"one sample has {list(one.placed())}, but the other has {list(other.placed())}")
        weight = float(np.random.default_rng(rng).beta(self.alpha, self.beta))
        size = max(one.size[0], other.size[0]), max(one.size[1], other.size[1])
        one, other = (each.warp(Warp.place(each.size, size, 0, 0)) for each in (one, other))
        mixed: dict[str, Any] = {
            name: _blended(one[name], other[name], weight)
            if isinstance(value, Image)
            else _joined(_scored(one[name], weight), _scored(other[name], 1 - weight))
            for name, value in one.placed().items()
        }
        return one.replace(mixed | _labels(one, other, 1 - weight))


def _check_mixable(sample: Sample) -> None:
    for name, value in sample.placed().items():
        if not isinstance(value, Image) and not (isinstance(value, Instances) and value.masks is None):
            what = "the masks of " * isinstance(value, Instances) + repr(name)
            raise InputError(
                f"Mixup cannot blend {what}: a pixel would have two answers. Leave that out of the sample."
            )


def _labels(first: Sample, second: Sample, weight: float) -> dict[str, Any]:
    return {"mixup_label": second["label"], "mixup_weight": weight} if "label" in first and "label" in second else {}


def _blended(first: Image, second: Image, weight: float) -> Image:
    one, other = first.array, second.array
    if one.dtype != other.dtype or (one.shape != other.shape and {one.shape[2], other.shape[2]} != {1, 3}):
        raise InputError(f"Mixup cannot blend {one.dtype} of shape {one.shape} with {other.dtype} of {other.shape}.")
    return first.with_pixels(rounded(one * np.float32(weight) + other * np.float32(1 - weight), one.dtype))


def _scored(objects: Instances, weight: float) -> Instances:
    return objects.replace(scores=(np.ones(len(objects)) if objects.scores is None else objects.scores) * weight)


def _joined(first: Instances, second: Instances) -> Instances:
    if not len(first) or not len(second):
        return first if len(first) else second
    tables = first, second
    names = [{*each.columns(), *each.attributes} - {"ids"} for each in tables]
    if names[0] != names[1]:
        raise InputError(f"Mixup cannot join objects of which only some have {sorted(names[0] ^ names[1])}.")
    columns = {name: [getattr(each, name) for each in tables] for name in COLUMNS}
    return first.replace(
        **{name: None if any(each is None for each in two) else np.concatenate(two) for name, two in columns.items()},
        attributes={name: np.concatenate([each.attributes[name] for each in tables]) for name in first.attributes},
    )
