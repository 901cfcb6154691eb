"""`convert`: list, plan, write the shards on some runner, publish."""

import logging
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from pixrec.datasets import claims, classes, journal, manifest, plan, publish, staging
from pixrec.datasets.finalize import Finalizer, PendingSplit
from pixrec.datasets.prepare import prepare
from pixrec.datasets.settings import Settings
from pixrec.datasets.shard import write_shard
from pixrec.datasets.summary import Summary
from pixrec.datasets.workers import Workers
from pixrec.errors import InputError
from pixrec.formats import Listing, Scanner, Source
from pixrec.records import storage
from pixrec.terminal import counted

_log = logging.getLogger(__name__)


def convert(
    source: Source,
    output: storage.PathLike,
    *,
    workers: int | None = None,
    pipeline_options: Any = None,
    overwrite: bool = False,
    progress: bool | None = None,
    **settings: Any,
) -> Summary:
    """Writes a dataset as shuffled TFRecord shards, and then its manifest.

    The same input and settings give the same bytes on any runner. A run that was cut short resumes, and a
    split that is there already is left alone.

    Args:
        source: A class from `pixrec.formats`, or your own.
        output: A folder or a URL. It may hold other splits of the same dataset.
        workers: How many local processes to use. By default, one for each core.
        pipeline_options: Beam's PipelineOptions, or a list of its flags, to run as a Beam job.
        overwrite: Whether to replace what the folder holds, if that is something else.
        progress: Whether to show a progress bar. By default, on a terminal.
        **settings: The attributes of `pixrec.Settings`, such as `num_shards` and `on_error`.

    Raises:
        InputError: The annotations or a setting cannot be used.
        ConversionError: Samples are unreadable. It lists them all.
        DatasetError: The folder holds something else.
        StorageError: The disk or the bucket failed.
    """
    started = time.monotonic()
    chosen, output = Settings(**settings), storage.absolute(output)
    if storage.is_file(output):
        raise InputError(f"{output} is a file, but the output is a folder of shards. Use another --output.")
    with Workers(workers) as pool:
        scanner = Scanner(pool.map)
        listing = _scan(source, scanner)
        with claims.claim(output, listing.splits):
            with journal.exclusive(output) as current:
                pass
            listing = prepare(listing, chosen, _existing_classes(current, listing), scanner)
            recipe = plan.recipe_for(listing, chosen)
            destination = publish.Destination(
                output, recipe.schema, listing.classes, chosen.compression, chosen.recorded(), overwrite
            )
            plans = plan.plan(listing, recipe, output, scanner.findings)
            unchanged = [
                name
                for name, each in plans.items()
                if publish.is_published(destination, current, name, each.fingerprint)
            ]
            pending = {
                name: PendingSplit(each.fingerprint, [task.digest for task in each.tasks], each.findings)
                for name, each in plans.items()
                if name not in unchanged
            }
            if pending:
                publish.check_room(
                    destination, current, {name: publish.NewSplit(each.fingerprint) for name, each in pending.items()}
                )
            for name in plans:
                staging.discard(output, name, keep=pending[name].digests if name in pending else ())
            if pending:
                tasks = [task for name in pending for task in plans[name].tasks]
                finalize = Finalizer(destination, pending, skips_allowed=chosen.on_error == "skip")
                if pipeline_options is None:
                    current = finalize(_with_progress(pool.each(write_shard, tasks), tasks, progress))
                else:
                    from pixrec.beam_jobs import job

                    current = job.run(tasks, finalize, pipeline_options)
    assert current is not None
    return Summary(output, current, tuple(pending), tuple(unchanged), time.monotonic() - started)


def _scan(source: Source, scanner: Scanner) -> Listing:
    listing = source.scan(scanner)
    publish.check_split_names(listing.splits)
    if not any(listing.splits.values()):
        raise InputError(f"There is nothing to convert: {listing.description or 'the source'} lists no images.")
    sizes = ", ".join(f"{name} ({counted(len(items), 'image')})" for name, items in listing.splits.items())
    _log.info("Found %s: %s.", listing.description or type(source).__name__, sizes)
    return listing


def _existing_classes(current: manifest.Manifest | None, listing: Listing) -> classes.Classes:
    """The classes of the splits that will stay in the folder, whose ids the new splits must share."""
    has_other_splits = current is not None and current.splits.keys() - listing.splits.keys()
    return (
        current.classes
        if current and has_other_splits and classes.are_related(current.classes, listing.classes)
        else {}
    )


def _with_progress(
    receipts: Iterable[staging.Receipt], tasks: Sequence[plan.ShardTask], progress: bool | None
) -> Iterator[staging.Receipt]:
    if not (sys.stderr.isatty() if progress is None else progress):
        yield from receipts
        return
    import tqdm

    with tqdm.tqdm(total=sum(len(task.items) for task in tasks), unit=" images", leave=False) as bar:
        for task, receipt in zip(tasks, receipts, strict=True):
            bar.update(len(task.items))
            yield receipt
