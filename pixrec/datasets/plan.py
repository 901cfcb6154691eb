"""Orders a listing's items by a seeded hash and cuts them into equal shards."""

import dataclasses
import hashlib
import itertools
import math
from collections.abc import Iterator, Sequence

from pixrec import features, limits
from pixrec.datasets import fingerprint
from pixrec.datasets.settings import Settings
from pixrec.findings import Finding
from pixrec.formats.source import Item, Listing, Load, Step
from pixrec.records import storage
from pixrec.version import VERSION

UNREADABLE = "unreadable sample"

_SHARD_BYTES = 100_000_000
# A set too small for this many full shards still gets up to this many, so that it keeps as many cores busy.
_BUSY_SHARDS, _LEAST_ITEMS, _LEAST_BYTES = 32, 100, 8_000_000
_INT64 = range(-(1 << 63), 1 << 63)


@dataclasses.dataclass(frozen=True)
class Recipe:
    """How an item becomes a record."""

    schema: features.Schema
    load: Load
    steps: tuple[Step, ...]
    counted: tuple[str, ...]
    """The features whose labels are counted."""
    settings: Settings


@dataclasses.dataclass(frozen=True)
class ShardTask:
    output: str
    split: str
    digest: str
    """Of all that decides the shard's bytes. It names the staged files, so finished work is found again."""
    recipe: Recipe
    items: Sequence[Item]
    source_ids: Sequence[int]


@dataclasses.dataclass(frozen=True)
class SplitPlan:
    fingerprint: str
    tasks: list[ShardTask]
    findings: list[Finding]


def recipe_for(listing: Listing, settings: Settings) -> Recipe:
    specs: dict[str, features.Spec] = {"source_id": features.SourceId(), "filename": features.Filename()}
    if isinstance(image := listing.schema.get("image"), features.Image):
        specs["image"] = dataclasses.replace(image, sha256=True)
    if any(_loses_its_id(items) for items in listing.splits.values()):
        specs["original_id"] = features.OriginalId()
    return Recipe(listing.schema.replace(specs), listing.load, listing.steps, tuple(listing.classes), settings)


def plan(listing: Listing, recipe: Recipe, output: str, findings: dict[str, list[Finding]]) -> dict[str, SplitPlan]:
    settings = recipe.settings
    # Neither of these changes a shard that holds the same items.
    shared = dataclasses.replace(settings, on_error="fail", num_shards=None)
    recipe_digest = fingerprint.of_code([recipe.schema.to_json(), recipe.load, recipe.steps, shared.recorded()])
    numbers = _unused_numbers(listing)
    plans = {}
    for split, items in sorted(listing.splits.items()):
        found = list(findings.get(split, ()))
        if settings.on_error == "skip":
            found += [Finding("skipped", UNREADABLE, item.key, item.problem) for item in items if item.problem]
        source_ids, stamps = _source_ids(items, numbers), _stamps(items)
        total_bytes = sum(stamp[0] for stamp in stamps.values() if stamp)
        tasks, digests = [], []
        for number, chosen in enumerate(_cut(items, total_bytes, settings)):
            its_items, its_ids = [items[each] for each in chosen], [source_ids[each] for each in chosen]
            content = [(item.key, item.data, str(item.id), item.problem) for item in its_items]
            versions = [stamps[file] for item in its_items for file in item.files]
            digests.append(fingerprint.of_data([recipe_digest, split, number, content, its_ids, versions]))
            # Shards that another release staged are not mixed in, but a dataset that it finished stands.
            staged_name = fingerprint.of_data([VERSION, digests[-1]])[:32]
            tasks.append(ShardTask(output, split, staged_name, recipe, its_items, its_ids))
        plans[split] = SplitPlan(fingerprint.of_data([settings.on_error, digests])[:32], tasks, found)
    return plans


def _cut(items: Sequence[Item], total_bytes: int, settings: Settings) -> Iterator[list[int]]:
    """The positions of each shard's items. Those known to be skipped take no place, so shards stay equal."""
    order = [each for each, item in enumerate(items) if not (item.problem and settings.on_error == "skip")]
    order.sort(key=lambda each: shuffle_key(settings.seed, items[each].key))
    count = settings.num_shards or default_shard_count(len(order), total_bytes)
    for number in range(count):
        yield order[len(order) * number // count : len(order) * (number + 1) // count]


def default_shard_count(items: int, total_bytes: int) -> int:
    busy = min(_BUSY_SHARDS, max(items // _LEAST_ITEMS, total_bytes // _LEAST_BYTES))
    return max(1, min(max(math.ceil(total_bytes / _SHARD_BYTES), busy), items, limits.MAX_SHARDS))


def shuffle_key(seed: int, key: str) -> bytes:
    return hashlib.blake2b(f"{seed} {key}".encode(errors="surrogateescape"), digest_size=8).digest()


def _stamps(items: Sequence[Item]) -> dict[str, storage.Stamp | None]:
    files = list(dict.fromkeys(file for item in items for file in item.files))
    return dict(zip(files, storage.stamps(files), strict=True))


def _is_usable(image_id: object) -> bool:
    return type(image_id) is int and image_id in _INT64


def _loses_its_id(items: Sequence[Item]) -> bool:
    ids = [item.id for item in items if item.id is not None]
    return not all(map(_is_usable, ids)) or len(set(ids)) < len(ids)


def _unused_numbers(listing: Listing) -> Iterator[int]:
    """Small numbers, which survive a consumer's cast to float32 as hashes would not."""
    taken = {item.id for items in listing.splits.values() for item in items}
    return (number for number in itertools.count(1) if number not in taken)


def _source_ids(items: Sequence[Item], numbers: Iterator[int]) -> list[int]:
    """Each item's own integer id, unless it has none or an earlier item has the same."""
    source_ids, seen = [], set()
    for item in items:
        if isinstance(item.id, int) and _is_usable(item.id) and item.id not in seen:
            seen.add(item.id)
            source_ids.append(item.id)
        else:
            source_ids.append(next(numbers))
    return source_ids
