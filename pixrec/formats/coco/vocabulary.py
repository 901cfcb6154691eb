"""One set of classes and keypoints for all of a dataset's COCO files."""

from collections.abc import Sequence

import msgspec

from pixrec.formats.coco.file import File, canonical
from pixrec.formats.source import Class
from pixrec.values import Skeleton


class Classes:
    """Files are joined by class name, since tools number each export afresh."""

    def __init__(self) -> None:
        self.by_id: dict[int, Class] = {}

    def add(self, classes: Sequence[Class]) -> dict[int, int]:
        """The joint id for each of the file's own."""
        by_name = {each.name: each.id for each in reversed(self.by_id.values())}
        next_free = max([*self.by_id, *(each.id for each in classes)], default=0) + 1
        joint = {}
        for each in classes:
            label, holder = each.id, self.by_id.get(each.id)
            if holder is None or holder.name != each.name:
                label = by_name.get(each.name, next_free if holder else label)
                next_free += label == next_free
            known = self.by_id.get(label, each)
            source_ids = tuple(sorted({*known.source_ids, *each.source_ids}))
            self.by_id[label] = msgspec.structs.replace(known, id=label, source_ids=source_ids)
            joint[each.id] = label
        return joint


def starting_at(classes: Sequence[Class], shift: int) -> list[Class]:
    return [msgspec.structs.replace(each, id=each.id + shift) for each in classes]


class Points:
    """The keypoints of all categories. Those of one name share a place, so flips stay right for every category."""

    def __init__(self) -> None:
        self._places: dict[str, int] = {}
        self._edges: dict[tuple[int, int], None] = {}

    def add(self, file: File) -> dict[int, list[int]]:
        """For each of the file's classes, the places of its keypoints."""
        places = {}
        for category in file.categories if file.point_counts else ():
            label = file.labels[canonical(category.id)]
            names = list(map(str, category.keypoints or ()))
            if len(set(names)) < len(names):
                names = [f"{name} {at}" for at, name in enumerate(names)]
            names += map(str, range(len(names), file.point_counts.get(label, 0)))
            places[label] = own = [self._places.setdefault(name, len(self._places)) for name in names]
            # COCO counts from 1, but some tools count from 0.
            edges = [edge for edge in category.skeleton or () if len(edge) == 2]
            first = 0 if any(0 in edge for edge in edges) else 1
            for start, end in edges:
                if first <= min(start, end) and max(start, end) - first < len(own):
                    self._edges[own[start - first], own[end - first]] = None
        return places

    def skeleton(self) -> Skeleton | None:
        names = tuple(self._places)
        mirrored = [name.replace("left", "\0").replace("right", "left").replace("\0", "right") for name in names]
        flip = tuple(self._places.get(name, at) for at, name in enumerate(mirrored))
        is_telling = flip != tuple(range(len(names)))
        return Skeleton(names, tuple(self._edges), flip if is_telling else ()) if names else None
