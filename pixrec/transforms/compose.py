"""Transforms made of others."""

import dataclasses
import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, cast

from numpy.random import Generator

from pixrec.errors import InputError
from pixrec.transforms.base import UNCHECKED, Step, Steps, Transform, as_sample, generator
from pixrec.transforms.geometric import Geometric, run_together
from pixrec.values import Image, PointCloud, Sample


@dataclasses.dataclass(frozen=True)
class Compose(Transform):
    """Runs transforms in turn. Consecutive geometric ones become one warp, so pixels are resampled once."""

    steps: Steps = dataclasses.field(metadata=UNCHECKED)

    def check(self) -> None:
        object.__setattr__(self, "steps", tuple(_flattened(self.steps)))

    def __iter__(self) -> Iterator[Step]:
        return iter(cast(Sequence[Step], self.steps))

    def walk(self) -> Iterator[Step]:
        yield self
        for step in self:
            yield from step.walk() if isinstance(step, Transform) else [step]

    def run(self, sample: Sample, rng: Generator) -> Sample:
        for is_geometric, steps in itertools.groupby(self, lambda step: isinstance(step, Geometric)):
            if is_geometric:
                sample = run_together(cast(Iterator[Geometric], steps), sample, rng)
            else:
                for step in steps:
                    sample = _result(step, step(sample, rng))
        return sample


@dataclasses.dataclass(frozen=True)
class ImageOnly(Compose):
    """Transforms the images and leaves the annotations in the original frame, where evaluation wants them."""

    def run(self, sample: Sample, rng: Generator) -> Sample:
        annotations = {name: value for name, value in sample.placed().items() if not isinstance(value, Image)}
        return super().run(sample.replace(dict.fromkeys(annotations)), rng).replace(annotations)


def _flattened(steps: Steps) -> Iterator[Step]:
    if type(steps) is Compose or isinstance(steps, list | tuple):
        for step in steps:
            yield from _flattened(step)
    elif isinstance(steps, type):
        raise InputError(f"{steps.__name__} is a class. Make a transform of it, as in {steps.__name__}(...).")
    elif callable(steps):
        yield steps
    else:
        raise InputError(f"a transform is a function of (sample, rng) or a list of them, but found {steps!r:.80}")


def _result(step: Step, result: object) -> Sample:
    if not isinstance(result, Sample):
        name = getattr(step, "__name__", type(step).__name__)
        raise TypeError(f"the transform {name} returned {type(result).__name__}. Return sample.replace(...).")
    return as_sample(result)


def apply(transform: Steps, sample: Mapping[str, Any], seed: int = 0, epoch: int = 0) -> Sample:
    """Runs a transform, or a list of them. The same seed, key and epoch give the same result in any process."""
    given = as_sample(sample)
    if not given.placed() and isinstance(given.get("point_cloud"), PointCloud):
        return given  # A sequence's cloud, in a record of its own. It lies in the world, which nothing moves.
    composed = transform if isinstance(transform, Compose) else Compose(transform)
    return composed.run(given, generator(seed, given.key, epoch))
