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
        if warp.is_identity:
            return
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
    joined, homes = _with_tables_joined(sample)
    draft = Draft(joined)
    for step in steps:
        step.plan(draft, rng)
    result = draft.finish()
    if result is joined:
        return sample
    return result.replace({name: _columns_like(sample[name], result[home]) for name, home in homes.items()})


def _with_tables_joined(sample: Sample) -> tuple[Sample, dict[str, str]]:
    """Makes one table of those that hold different columns of the same objects, such as "boxes" and "masks".

    Their rows must be dropped together. Returns too, for each such table, the name of the one that holds it.
    """
    tables: dict[str, Instances] = {}
    homes: dict[str, str] = {}
    for name, part in sample.items():
        if not isinstance(part, Instances):
            continue
        home = next((each for each in tables if _are_parts(each, tables[each], name, part)), None)
        if home is None:
            tables[name] = part
            continue
        whole = tables[home]
        attributes, skeleton = whole.attributes | part.attributes, whole.skeleton or part.skeleton
        tables[home] = whole.replace(**part.columns(), attributes=attributes, skeleton=skeleton)
        homes[home] = homes[name] = home
    return (sample.replace(dict.fromkeys(homes) | tables) if homes else sample), homes


def _are_parts(first_name: str, first: Instances, second_name: str, second: Instances) -> bool:
    return (
        first_name.rpartition("/")[0] == second_name.rpartition("/")[0]
        and (len(first), first.size) == (len(second), second.size)
        and first.columns().keys().isdisjoint(second.columns())
        and first.attributes.keys().isdisjoint(second.attributes)
    )


def _columns_like(part: Instances, whole: Instances) -> Instances:
    columns = {name: getattr(whole, name) for name in part.columns()}
    attributes = {name: whole.attributes[name] for name in part.attributes}
    return part.replace(**columns, size=whole.size, attributes=attributes)
