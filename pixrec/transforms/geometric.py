"""The base of the transforms that move things. They only choose a Warp; each value applies it."""

from collections.abc import Iterable
from typing import Any

from numpy.random import Generator

from pixrec.codecs.header import Array, Size
from pixrec.transforms.base import Transform
from pixrec.values import Instances, Sample, Warp, boxes


class Draft:
    """A sample and the warps chosen for it so far, which are applied as one as late as possible."""

    def __init__(self, sample: Sample) -> None:
        self._sample = sample
        self._pending = Warp.identity(sample.size)

    @property
    def size(self) -> Size:
        return self._pending.size

    def add(self, warp: Warp) -> None:
        if not self._pending.joins(warp):
            self.finish()
        self._pending = self._pending.then(warp)

    def finish(self) -> Sample:
        """The sample with all the warps applied. More may be added."""
        self._sample, self._pending = self._sample.warp(self._pending), Warp.identity(self.size)
        return self._sample

    def get(self, name: str) -> Any:
        """One value as it would be now, or None. The others are not touched."""
        value = self._sample.get(name)
        if self._pending.is_identity or not hasattr(value, "warp"):
            return value
        return value.warp(self._pending.at(value.size))

    def boxes(self) -> dict[str, Array]:
        """For each table of objects, xyxy around each row on the present canvas; empty if it is cropped away."""
        found = {}
        for name, objects in self._sample.items():
            if isinstance(objects, Instances) and (own := _outlines(objects)) is not None:
                scale = boxes.extent(self._pending.source) / boxes.extent(objects.size)
                found[name] = self._pending.clip(self._pending.boxes(own * scale))
        return found

    def keep(self, name: str, rows: Array) -> None:
        """Keeps only these rows of a table of objects."""
        if not rows.all():
            self._sample = self._sample.replace({name: self._sample[name][rows]})


def _outlines(objects: Instances) -> Array | None:
    if objects.boxes is not None:
        return objects.boxes
    return None if objects.masks is None else objects.masks.boxes()


class Geometric(Transform):
    """Subclasses define `plan`."""

    def plan(self, draft: Draft, rng: Generator) -> None:
        """Adds warps to the draft."""
        raise NotImplementedError

    def run(self, sample: Sample, rng: Generator) -> Sample:
        return run_together([self], sample, rng)


def run_together(steps: Iterable[Geometric], sample: Sample, rng: Generator) -> Sample:
    draft = Draft(sample)
    for step in steps:
        step.plan(draft, rng)
    return draft.finish()
