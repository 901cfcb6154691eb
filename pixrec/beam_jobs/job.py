"""The conversion as a Beam job: the shard writer mapped over the plan, and then the finalizer.

The graph is one straight line, since Dask silently mishandles any other. Only tickets and receipts are shuffled.
"""

import contextlib
import logging
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import apache_beam as beam

from pixrec.beam_jobs import metrics, parcels
from pixrec.beam_jobs.parcels import Ticket
from pixrec.beam_jobs.runners import Runner
from pixrec.datasets import manifest, staging
from pixrec.datasets.finalize import Finalizer
from pixrec.datasets.plan import ShardTask
from pixrec.datasets.shard import write_shard
from pixrec.datasets.workers import Workers
from pixrec.errors import ConversionError, DatasetError, PixrecError
from pixrec.records import storage

_BEAM_SUFFIX = re.compile(r" \[while running '.*'\]$")


def run(
    tasks: Sequence[ShardTask], finalize: Finalizer, runner: Runner, workers: int | None
) -> manifest.Manifest | None:
    """Returns the new manifest, or None after a dry run or the making of a template."""
    output = finalize.destination.output
    runner.check_reachable(file for task in tasks for item in task.items for file in item.files)
    pipeline = build(tasks, finalize, runner, workers)
    try:
        with _unlogged_failures():
            if not _execute(pipeline, runner):
                return None
    except Exception as error:
        if isinstance(error.__context__, KeyboardInterrupt):  # Beam wraps whatever passes through a step.
            raise error.__context__ from None
        # A runner buries the finalizer's message in a traceback, so where that step was reached it is run here.
        receipts = [staging.find(output, task.split, task.digest) for task in tasks]
        if not all(receipts):
            raise _explained(error) from error
        finalize(filter(None, receipts))
    for split in finalize.splits:
        staging.discard(output, split)  # What a step left that ran again after the last.
    return finalize(())


def build(tasks: Sequence[ShardTask], finalize: Finalizer, runner: Runner, workers: int | None = None) -> Any:
    """The pipeline, ready to run."""
    processes = (runner.take_local_workers() or workers) if runner.is_local else 1
    pipeline = runner.pipeline(partitions=len(tasks))
    folder = storage.join(finalize.destination.output, staging.folder_of(tasks[0].split))
    with parcels.including_users_modules():
        *tickets, last = (parcels.send(folder, each, dry_run=runner.is_dry_run) for each in (*tasks, finalize))
    _ = (
        pipeline
        | "Plan" >> beam.Create([tickets] if runner.is_local else [[ticket] for ticket in tickets])
        | "WriteShards" >> beam.FlatMap(_write_shards, processes).with_output_types(tuple[int, Any])
        | "GatherReceipts" >> beam.GroupByKey()
        | "Publish" >> beam.Map(_publish, last, finalize.destination.output, finalize.fingerprints())
    )
    return pipeline


@contextlib.contextmanager
def _unlogged_failures() -> Iterator[None]:
    """Beam logs the traceback of a step's error before raising it, which would bury our message."""
    log = logging.getLogger("apache_beam.runners.common")
    was_disabled, log.disabled = log.disabled, True
    try:
        yield
    finally:
        log.disabled = was_disabled


def _execute(pipeline: Any, runner: Runner) -> bool:
    """Whether the job was run, rather than only prepared."""
    result = pipeline.run()
    if runner.is_dry_run or runner.template:
        return False
    try:
        result.wait_until_finish()
    except KeyboardInterrupt:
        with contextlib.suppress(NotImplementedError):
            result.cancel()
        raise
    finally:
        if runner.is_dask:
            result.client.close()
    return True


def _write_shards(tickets: list[Ticket], processes: int | None) -> list[tuple[int, staging.Receipt | None]]:
    """Not a generator, since after a failure further down its workers would stop only once Beam let go of it."""
    with Workers(processes) as pool:
        shards = pool.each(_write_shard, tickets)
        return [(0, None if shard is None else metrics.report(shard.staged())) for shard in shards]


def _write_shard(ticket: Ticket) -> staging.WrittenShard | None:
    task = parcels.collect(ticket)
    return None if task is None else write_shard(task)


def _publish(
    gathered: tuple[int, Iterable[staging.Receipt | None]], ticket: Ticket, output: str, fingerprints: dict[str, str]
) -> None:
    if (finalize := parcels.collect(ticket)) is not None:
        finalize(filter(None, gathered[1]))
        return
    published = manifest.read(output)
    found = {name: split.fingerprint for name, split in published.splits.items()} if published else {}
    if not fingerprints.items() <= found.items():
        raise DatasetError(f"This job's plan is gone from {output}. Submit the job, or make the template, again.")


def _explained(error: Exception) -> PixrecError:
    message = _BEAM_SUFFIX.sub("", str(error))
    if isinstance(error, PixrecError):
        return type(error)(message)
    return ConversionError(
        f"The Beam job failed: {type(error).__name__}: {message}\n"
        "Finished shards are kept: run the same command again to go on."
    )
