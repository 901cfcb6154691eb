"""What the frames of a sequence share: their order, and their point cloud."""

import collections
import functools
from collections.abc import Iterable, Sequence
from typing import Any

from pixrec import features
from pixrec.datasets.record_file import RecordFile
from pixrec.errors import DatasetError
from pixrec.features.layouts import Context
from pixrec.records.example import Record
from pixrec.values import PointCloud

_CACHED_CLOUDS = 16
_CLOUD_SCHEMA = features.Schema([features.PointCloud()])
_CLOUD_ID = features.PointCloudId().layout()


def positions_by_sequence(records: Iterable[Record]) -> dict[str, list[int]]:
    """The positions of each sequence's frames, by timestamp and then by frame number."""
    layouts, context = features.Frame().layouts(), Context()
    found: dict[Any, list[Any]] = collections.defaultdict(list)
    for position, record in enumerate(records):
        if layouts["original_size"].key in record:
            name, *order = (layouts[each].read(record, context) for each in ("sequence", "timestamp", "number"))
            found[name or ""].append((*(each or 0 for each in order), position))
    return {name: [position for *_, position in sorted(frames)] for name, frames in sorted(found.items())}


class Clouds:
    """The split of point clouds, by the ids that frames hold. The last few that were read stay in memory."""

    def __init__(self, shards: Sequence[RecordFile]) -> None:
        self.shards = shards

    def __reduce__(self) -> tuple[Any, ...]:
        return Clouds, (self.shards,)

    def of(self, record: Record) -> PointCloud | None:
        """None too for a cloud that its conversion skipped as unreadable."""
        cloud_id = _CLOUD_ID.read(record, Context())
        return self._cached(cloud_id) if str(cloud_id) in self._places else None

    @functools.cached_property
    def _places(self) -> dict[str, tuple[RecordFile, int]]:
        return {each: (shard, number) for shard in self.shards for number, each in enumerate(shard.source_ids())}

    @functools.cached_property
    def _cached(self) -> functools._lru_cache_wrapper[PointCloud]:
        return functools.lru_cache(_CACHED_CLOUDS)(self._read)

    def _read(self, cloud_id: int) -> PointCloud:
        shard, number = self._places[str(cloud_id)]
        (frame,) = shard.read(number, number + 1)
        cloud: PointCloud | None = _CLOUD_SCHEMA.decode(frame.parse()).get("point_cloud")
        if cloud is None:
            raise DatasetError(f"{frame.place} holds no point cloud, though frames refer to it for theirs.")
        return cloud
