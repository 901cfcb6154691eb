"""One worker's serialised records."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import tensorflow as tf

from pixrec.datasets import streaming
from pixrec.datasets.reader import Dataset
from pixrec.datasets.record_file import RecordFile
from pixrec.errors import DatasetError
from pixrec.records import storage, tfrecord
from pixrec.tfdata.canvas import Tensor

_OPEN_FILES = 8
_BUFFER_BYTES = 256 << 20
_BUFFER_RECORDS = 10_000


class _Span(NamedTuple):
    number: int
    path: str
    compression: str
    start: int
    stop: int


def records(source: Dataset, seed: int | None, rank: int, world_size: int) -> tf.data.Dataset:
    """An equal share of the split, which may begin or end inside a shard. It is shuffled if there is a seed."""
    mean_size = _checked_size(source) // max(len(source), 1)
    first, last = (len(source) * each // world_size for each in (rank, rank + 1))
    if first == last:
        return tf.data.Dataset.from_tensor_slices(tf.constant([], tf.string))
    spans = list(_spans(source.shards, first, last))
    read = _reader(source.shards, _reporting_damage)
    listed = tf.data.Dataset.from_tensor_slices(_columns(spans))
    if seed is None:
        dataset = listed.flat_map(read)
    else:
        dataset = listed.shuffle(len(spans), seed).interleave(read, min(len(spans), _OPEN_FILES))
        dataset = dataset.shuffle(min(_BUFFER_BYTES // mean_size + 1, _BUFFER_RECORDS), seed + rank)
    return dataset.apply(tf.data.experimental.assert_cardinality(last - first))


def finder(shards: Sequence[RecordFile]) -> Callable[[Tensor, Tensor], Tensor]:
    """A graph function from an int64 source id, and a default for one that is absent, to the serialised record."""
    places = {
        int(source_id): span._replace(start=position, stop=position + 1)
        for span in _spans(shards, 0, sum(map(len, shards)))
        for position, source_id in enumerate(shards[span.number].source_ids())
    }
    read = _reader(shards, tf.data.TFRecordDataset)

    def find(source_id: Tensor, default: Tensor) -> Tensor:
        matches = tf.constant(list(places), tf.int64) == source_id
        span = [tf.gather(column, tf.argmax(matches)) for column in _columns(list(places.values()))]
        return tf.cond(tf.reduce_any(matches), lambda: read(*span).get_single_element(), lambda: default)

    return find


def _reader(shards: Sequence[RecordFile], native: Callable[[Tensor, Tensor], Any]) -> Callable[..., Any]:
    """A graph function from a span to its records. Python reads for it where TensorFlow has no such file system."""
    path = shards[0].path
    is_native = not storage.is_remote(path) or path.partition(":")[0] in tf.io.gfile.get_registered_schemes()

    def through_storage(number: int, start: int, stop: int) -> Iterator[bytes]:
        return (frame.payload for frame in streaming.span(shards[number], int(start), int(stop)))

    def read(number: Tensor, path: Tensor, compression: Tensor, start: Tensor, stop: Tensor) -> Any:
        if is_native:
            return native(path, compression).skip(start).take(stop - start)
        signature = tf.TensorSpec([], tf.string)
        return tf.data.Dataset.from_generator(through_storage, args=(number, start, stop), output_signature=signature)

    function: Callable[..., Any] = tf.autograph.experimental.do_not_convert(read)
    return function


def _columns(spans: Sequence[_Span]) -> tuple[Tensor, ...]:
    return tuple(
        map(tf.constant, zip(*spans, strict=True), (tf.int64, tf.string, tf.string, tf.int64, tf.int64), strict=True)
    )


def _checked_size(source: Dataset) -> int:
    """The split's bytes, once it is known that no shard is missing or cut short."""
    for shard, stamp in zip(source.shards, storage.stamps(source.files), strict=True):
        if stamp is None:
            raise DatasetError(f"{shard.path} is missing. Copy or convert the dataset again.")
        if source.manifest and stamp[0] != shard.size:
            for _ in shard:  # Names the offset.
                pass
            raise DatasetError(f"{shard.path} is not the size that the manifest says. Copy or convert it again.")
    return sum(shard.size for shard in source.shards)


def _spans(shards: Sequence[RecordFile], first: int, last: int) -> Iterator[_Span]:
    starts = itertools.accumulate(map(len, shards), initial=0)
    for number, (shard, start) in enumerate(zip(shards, starts, strict=False)):
        low, high = max(first - start, 0), min(last - start, len(shard))
        if low < high:
            yield _Span(number, shard.path, "GZIP" if shard.is_gzip else "", low, high)


def _reporting_damage(path: Tensor, compression: Tensor) -> tf.data.Dataset:
    """The file's records, and then an error. TensorFlow's own error for a bad record does not name the file."""

    def until_damage(log: bool) -> tf.data.Dataset:
        return tf.data.TFRecordDataset(path, compression).ignore_errors(log_warning=log)

    def fail(_: Tensor) -> Tensor:
        sizes = until_damage(False).map(lambda each: tf.cast(tf.strings.length(each), tf.int64))
        offset = sizes.reduce(tf.constant(0, tf.int64), lambda total, size: total + size + tfrecord.FRAME_OVERHEAD)
        cause = ": it is corrupt or cannot be read. Copy or convert the file again."
        message = tf.strings.join([path, ": record at offset ", tf.strings.as_string(offset), cause])
        with tf.control_dependencies([tf.Assert(offset < 0, [message])]):
            return tf.identity(path)

    # Ignoring errors would retry for ever on a file that cannot be opened, so that is tried first.
    opening = tf.data.FixedLengthRecordDataset(path, 1, buffer_size=1).take(1).skip(1)
    return opening.concatenate(until_damage(True)).concatenate(tf.data.Dataset.range(1).map(fail))
