"""The unit of work: loads, prepares and encodes one shard's items. Every runner maps this over the plan."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np

from pixrec.datasets import staging
from pixrec.datasets.plan import UNREADABLE, Recipe, ShardTask
from pixrec.datasets.workers import keep_freed_memory
from pixrec.errors import InputError, PixrecError, StorageError
from pixrec.features.layouts import Context
from pixrec.findings import Finding
from pixrec.formats import Item, Loader
from pixrec.records import storage
from pixrec.records.remote_store import CONCURRENT_REQUESTS
from pixrec.values import Instances, Sample


class _Outcome(NamedTuple):
    source_id: int
    findings: list[Finding]
    sample: Sample | None = None
    payload: bytes = b""


def write_shard(task: ShardTask) -> staging.WrittenShard:
    """Writes the shard, unless it is staged already. It is safe to run twice, even at the same time."""
    if receipt := staging.find(task.output, task.split, task.digest):
        return staging.WrittenShard(receipt, storage.Drafts())
    keep_freed_memory()
    counts = staging.Counts(labels={name: {} for name in task.recipe.counted})
    features = set(task.recipe.schema)

    def records() -> Iterator[tuple[int, bytes]]:
        for outcome in _outcomes(task):
            counts.findings += outcome.findings
            if outcome.sample is not None:
                count_labels(outcome.sample, counts)
                counts.lacking |= features.difference(outcome.sample)
                yield outcome.source_id, outcome.payload

    return staging.write(task.output, task.split, task.digest, records(), counts, task.recipe.settings.compression)


def count_labels(sample: Sample, counts: staging.Counts) -> None:
    for name, value in sample.items():
        if isinstance(value, Instances):
            counts.objects += len(value)
            counts.crowds += 0 if value.is_crowd is None else int(np.count_nonzero(value.is_crowd))
            value = value.labels
        if name in counts.labels and isinstance(value, (int, list, np.ndarray, np.integer)):
            seen = counts.labels[name]
            for label in np.asarray(value).ravel().tolist():
                seen[label] = seen.get(label, 0) + 1


def _outcomes(task: ShardTask) -> Iterator[_Outcome]:
    def outcome(position: int) -> _Outcome:
        return _encode(task.recipe, task.items[position], task.source_ids[position])

    positions = range(len(task.items))
    if not any(storage.is_remote(item.files[0]) for item in task.items if item.files):
        yield from map(outcome, positions)
        return
    # Waiting for an object store takes far longer than encoding.
    with ThreadPoolExecutor(CONCURRENT_REQUESTS) as threads:
        yield from threads.map(outcome, positions, buffersize=2 * CONCURRENT_REQUESTS)


def _encode(recipe: Recipe, item: Item, source_id: int) -> _Outcome:
    settings = recipe.settings
    loader = Loader(item.key, settings.exif, settings.on_size_mismatch, settings.masks)
    try:
        if item.problem:
            raise InputError(item.problem)
        sample = Sample(_identified(recipe.load(item, loader), item, source_id), key=item.key)
        for step in recipe.steps:
            sample = step(sample, loader)
        context = Context(note=loader.note, decode_all=settings.verify == "decode", jpeg_quality=settings.jpeg_quality)
        payload = recipe.schema.encode(sample, context).serialize(settings.max_example_bytes)
    except (InputError, FileNotFoundError) as error:
        return _Outcome(source_id, [Finding("skipped", UNREADABLE, item.key, str(error))])
    except PixrecError:
        raise
    except OSError as error:
        raise StorageError(f"Cannot read {item.key}: {error}. Once that is put right, run it again.") from error
    except Exception as error:
        error.add_note(f"While converting {item.key}")
        raise
    return _Outcome(source_id, loader.findings, sample, payload)


def _identified(sample: Sample, item: Item, source_id: int) -> dict[str, Any]:
    original_id = None if item.id in (None, source_id) else str(item.id)
    return {"filename": item.key, "original_id": original_id, **dict(sample.items()), "source_id": source_id}
