"""Reads a dataset into a pipeline."""

from collections.abc import Iterable, Iterator
from typing import Any

import apache_beam as beam

from pixrec.datasets import reader
from pixrec.errors import about
from pixrec.records import storage


class ReadDataset(beam.PTransform):  # type: ignore[misc]
    """A PCollection of one split's samples, with their pixels still encoded. Each shard is read by one worker.

    Args:
        path: As for `pixrec.open`: pixrec's records, or anyone's.
        split: It may be left out if there is only one.
        features: Which to read. By default, all.
        serialized: Give each Example's bytes instead of a sample.

    Attributes:
        schema, classes: The dataset's, to hand on to `WriteDataset`.
    """

    def __init__(
        self,
        path: storage.PathLike,
        split: str | None = None,
        *,
        features: Iterable[str] | None = None,
        serialized: bool = False,
    ) -> None:
        super().__init__()
        self._dataset = reader.open(path, split, features=features)
        self._serialized = serialized
        self.schema, self.classes = self._dataset.schema, self._dataset.classes

    def expand(self, pipeline: Any) -> Any:
        shards = pipeline | "Shards" >> beam.Create(range(len(self._dataset.shards)))
        return shards | "Read" >> beam.FlatMap(_read, self._dataset, self._serialized)


def _read(number: int, dataset: reader.Dataset, serialized: bool) -> Iterator[Any]:
    for frame in dataset.shards[number]:
        with about(frame.place):
            element = frame.payload if serialized else dataset.decode(frame.parse())
        yield element
