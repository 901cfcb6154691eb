"""One worker's share of an epoch, read in large requests and in flat memory."""

import random
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from pixrec.datasets.record_file import Frame, RecordFile
from pixrec.errors import InputError
from pixrec.records import storage

_BLOCK_BYTES = 4 << 20
_BLOCK_RECORDS = 32
_BUFFER_BYTES = 128 << 20
_BUFFER_RECORDS = 4096
_BLOCKS_AHEAD = 8


class _Block(NamedTuple):
    file: RecordFile
    start: int
    stop: int

    def read(self) -> list[Frame]:
        return self.file.read(self.start, self.stop)


def frames(files: Sequence[RecordFile], seed: int | None, epoch: int, rank: int, world_size: int) -> Iterator[Frame]:
    """Shuffles blocks of neighbouring records over the whole split, then mixes this rank's blocks in a buffer."""
    if not 0 <= rank < world_size:
        raise InputError(f"rank is {rank}, but must be from 0 to world_size - 1, which is {world_size - 1}.")
    blocks = [block for file in files for block in _blocks(file)]
    if seed is not None:
        random.Random(f"{seed} {epoch}").shuffle(blocks)
    total = sum(map(len, files))
    own = _between(blocks, total * rank // world_size, total * (rank + 1) // world_size)
    read = _fetched(own, ahead=any(storage.is_remote(file.path) for file in files))
    return read if seed is None else _mixed(read, random.Random(f"{seed} {epoch} {rank}"))


def span(file: RecordFile, start: int, stop: int) -> Iterator[Frame]:
    """Consecutive records of one file."""
    return _fetched(_between(_blocks(file), start, stop), ahead=storage.is_remote(file.path))


def _blocks(file: RecordFile) -> Iterator[_Block]:
    step = min(max(_BLOCK_BYTES * len(file) // max(file.size, 1), 1), _BLOCK_RECORDS)
    return (_Block(file, start, min(start + step, len(file))) for start in range(0, len(file), step))


def _between(blocks: Iterable[_Block], first: int, last: int) -> Iterator[_Block]:
    """The blocks, cut down to the records from `first` up to `last` in their order."""
    passed = 0
    for file, start, stop in blocks:
        low, high = max(start, start + first - passed), min(stop, start + last - passed)
        if low < high:
            yield _Block(file, low, high)
        passed += stop - start


def _fetched(blocks: Iterable[_Block], ahead: bool) -> Iterator[Frame]:
    if not ahead:
        yield from (frame for block in blocks for frame in block.read())
        return
    with ThreadPoolExecutor(_BLOCKS_AHEAD) as threads:
        for read in threads.map(_Block.read, blocks, buffersize=_BLOCKS_AHEAD):
            yield from read


def _mixed(frames: Iterable[Frame], rng: random.Random) -> Iterator[Frame]:
    buffer: list[Frame] = []
    held = 0
    for frame in frames:
        buffer.append(frame)
        held += len(frame.payload)
        while held > _BUFFER_BYTES or len(buffer) > _BUFFER_RECORDS:
            chosen = buffer.pop(rng.randrange(len(buffer)))
            held -= len(chosen.payload)
            yield chosen
    rng.shuffle(buffer)
    yield from buffer
