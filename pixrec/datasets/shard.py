"""The unit of work: loads, prepares and encodes one shard's items. Every runner maps this over the plan."""

import contextlib
import dataclasses
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from pixrec.datasets import repair, staging
from pixrec.datasets.plan import UNREADABLE, Recipe, ShardTask
from pixrec.datasets.workers import keep_freed_memory
from pixrec.errors import InputError, PixrecError, StorageError
from pixrec.features.layouts import Context
from pixrec.findings import Finding
from pixrec.formats import Item, Loader
from pixrec.grouping import batches
from pixrec.records import storage
from pixrec.records.remote_store import CONCURRENT_REQUESTS
from pixrec.values import Instances, Sample
from pixrec.values.masks import encode_together

# Samples wait to have their masks encoded together until there are this many, or they may hold this many pixels.
_BATCH_SAMPLES, _BATCH_PIXELS = 16, 6_000_000


@dataclasses.dataclass(slots=True)
class _Entry:
    """An item on its way to a record. One that is skipped ends with no sample."""

    item: Item
    source_id: int
    loader: Loader
    sample: Sample | None = None
    objects: Sequence[Instances] = ()
    """Those among the sample's values."""
    payload: bytes = b""


def write_shard(task: ShardTask) -> staging.WrittenShard:
    """Writes the shard, unless it is staged already. It is safe to run twice, even at the same time."""
    if receipt := staging.find(task.output, task.split, task.digest):
        return staging.WrittenShard(receipt, storage.Drafts())
    keep_freed_memory()
    counts = staging.Counts(labels={name: {} for name in task.recipe.counted})
    features = set(task.recipe.schema)

    def records() -> Iterator[tuple[int, bytes]]:
        for entry in _encoded(task):
            counts.findings += entry.loader.findings
            if entry.sample is not None:
                count_labels(entry.sample, counts)
                counts.lacking |= features.difference(entry.sample)
                yield entry.source_id, entry.payload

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


def _encoded(task: ShardTask) -> Iterator[_Entry]:
    recipe, settings = task.recipe, task.recipe.settings

    def loaded(item: Item, source_id: int) -> _Entry:
        loader = Loader(item.key, settings.exif, settings.on_size_mismatch, settings.masks)
        return _attempt(_load, recipe, _Entry(item, source_id, loader))

    if any(storage.is_remote(item.files[0]) for item in task.items if item.files):
        # Waiting for an object store takes far longer than encoding, and either stage may have to.
        with ThreadPoolExecutor(CONCURRENT_REQUESTS) as threads:
            yield from threads.map(
                lambda *given: _attempt(_encode, recipe, loaded(*given)),
                task.items,
                task.source_ids,
                buffersize=2 * CONCURRENT_REQUESTS,
            )
        return
    for batch in batches(map(loaded, task.items, task.source_ids, strict=True), _share_of_batch, _BATCH_PIXELS):
        # The sample at fault fails again by itself, and is then named.
        with contextlib.suppress(InputError):
            encode_together(each.masks for entry in batch for each in entry.objects if each.masks is not None)
        while batch:
            yield _attempt(_encode, recipe, batch.pop(0))


def _share_of_batch(entry: _Entry) -> int:
    """A sample without objects has nothing to wait for."""
    height, width = entry.objects[0].size if entry.objects else (1, _BATCH_PIXELS)
    return max(height * width, _BATCH_PIXELS // _BATCH_SAMPLES)


def _load(recipe: Recipe, entry: _Entry) -> None:
    item, loader = entry.item, entry.loader
    if item.problem:
        raise InputError(item.problem)
    sample = Sample(_identified(recipe.load(item, loader), item, entry.source_id), key=item.key)
    for step in recipe.steps:
        sample = step(sample, loader)
    entry.sample, entry.objects = sample, [value for _, value in sample.items() if isinstance(value, Instances)]


def _encode(recipe: Recipe, entry: _Entry) -> None:
    if entry.sample is None:
        return
    settings, loader = recipe.settings, entry.loader
    for objects in entry.objects:
        repair.audit_masks(objects, loader)
    context = Context(note=loader.note, decode_all=settings.verify == "decode", jpeg_quality=settings.jpeg_quality)
    entry.payload = recipe.schema.encode(entry.sample, context).serialize(settings.max_example_bytes)


def _attempt(stage: Callable[[Recipe, _Entry], None], recipe: Recipe, entry: _Entry) -> _Entry:
    key = entry.item.key
    try:
        stage(recipe, entry)
    except (InputError, FileNotFoundError) as error:
        entry.sample, entry.loader.findings = None, [Finding("skipped", UNREADABLE, key, str(error))]
    except PixrecError:
        raise
    except OSError as error:
        raise StorageError(f"Cannot read {key}: {error}. Once that is put right, run it again.") from error
    except Exception as error:
        error.add_note(f"While converting {key}")
        raise
    return entry


def _identified(sample: Sample, item: Item, source_id: int) -> dict[str, Any]:
    original_id = None if item.id in (None, source_id) else str(item.id)
    return {"filename": item.key, "original_id": original_id, **dict(sample.items()), "source_id": source_id}
