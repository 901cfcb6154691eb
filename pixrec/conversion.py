"""`convert`: list, plan, write the shards on some runner, publish."""

import functools
import logging
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from pixrec.datasets import claims, publish, selection, staging
from pixrec.datasets.finalize import Finalizer
from pixrec.datasets.manifest import Manifest
from pixrec.datasets.plan import ShardTask
from pixrec.datasets.resume import remaining_work
from pixrec.datasets.settings import Settings
from pixrec.datasets.shard import write_shard
from pixrec.datasets.summary import Summary
from pixrec.datasets.workers import Workers
from pixrec.errors import InputError
from pixrec.features import CLOUD_SPLIT
from pixrec.formats import Listing, Scanner, Source
from pixrec.records import storage
from pixrec.terminal import counted

type _Run = Callable[[Sequence[ShardTask], Finalizer], Manifest | None]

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
    run: _Run
    with Workers(workers) as pool:
        if pipeline_options is None:
            run = functools.partial(_run_locally, pool=pool, progress=progress)
        else:
            run = _beam_runner(pipeline_options, output, workers)
        if storage.is_file(output):
            raise InputError(f"{output} is a file, but the output is a folder of shards. Use another --output.")
        scanner = Scanner(pool.map)
        listing = _scan(source, chosen, scanner)
        with claims.claim(output, listing.splits):
            work = remaining_work(listing, chosen, output, scanner, overwrite=overwrite)
            with work.tidying_up():
                published = run(work.tasks, work.finalize) if work.tasks else work.manifest
    pending = tuple(work.finalize.splits)
    written, planned = (pending, ()) if published else ((), pending)
    return Summary(output, published or work.manifest, written, work.unchanged, planned, time.monotonic() - started)


def _scan(source: Source, settings: Settings, scanner: Scanner) -> Listing:
    listing = selection.select(source.scan(scanner), settings, scanner)
    publish.check_split_names(listing.splits)
    if not any(listing.splits.values()):
        raise InputError(f"There is nothing to convert: {listing.description or 'the source'} lists no images.")
    sizes = ", ".join(
        f"{name} ({counted(len(items), 'file' if name == CLOUD_SPLIT else 'image')})"
        for name, items in listing.splits.items()
    )
    _log.info("Found %s: %s.", listing.description or type(source).__name__, sizes)
    return listing


def _beam_runner(options: Any, output: str, workers: int | None) -> _Run:
    from pixrec.beam_jobs import job, runners

    runner = runners.Runner(options)
    runner.check_reachable([output])
    return functools.partial(job.run, runner=runner, workers=workers)


def _run_locally(tasks: Sequence[ShardTask], finalize: Finalizer, pool: Workers, progress: bool | None) -> Manifest:
    # A worker that outlived a failure here would write drafts after they have been cleared away.
    with pool.stopping_on_error():
        receipts = (shard.staged() for shard in pool.each(write_shard, tasks))
        return finalize(_with_progress(receipts, tasks, progress))


def _with_progress(
    receipts: Iterable[staging.Receipt], tasks: Sequence[ShardTask], progress: bool | None
) -> Iterator[staging.Receipt]:
    if not (sys.stderr.isatty() if progress is None else progress):
        yield from receipts
        return
    import tqdm

    with tqdm.tqdm(total=sum(len(task.items) for task in tasks), unit=" images", leave=False) as bar:
        for task, receipt in zip(tasks, receipts, strict=True):
            bar.update(len(task.items))
            yield receipt
