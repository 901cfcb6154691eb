"""Compares a conversion's plan with what its folder holds, to find what is left to do."""

import contextlib
import dataclasses
from collections.abc import Iterator

from pixrec.datasets import classes, journal, plan, publish, staging
from pixrec.datasets.finalize import Finalizer, PendingSplit
from pixrec.datasets.manifest import Manifest
from pixrec.datasets.prepare import prepare
from pixrec.datasets.settings import Settings
from pixrec.errors import ConversionError, StorageError
from pixrec.formats import Listing, Scanner


@dataclasses.dataclass(frozen=True)
class Work:
    """The shards to write, some of which may be staged already, and the step that publishes them.

    Attributes:
        unchanged: The splits that are in the folder exactly as they would be written.
        manifest: The folder's manifest, with the splits that are yet to be written empty.
    """

    tasks: list[plan.ShardTask]
    finalize: Finalizer
    unchanged: tuple[str, ...]
    manifest: Manifest

    @contextlib.contextmanager
    def tidying_up(self) -> Iterator[None]:
        """Clears away staged files that this plan has no use for, and those that a failure leaves half-written."""
        self._discard_leftovers()
        try:
            yield
        except BaseException as error:
            # A refusal of samples leaves nothing half-written, but may leave their list.
            if not (isinstance(error, ConversionError) and error.findings):
                with contextlib.suppress(StorageError):
                    self._discard_leftovers()
            raise

    def _discard_leftovers(self) -> None:
        wanted = dict.fromkeys(self.unchanged, ()) | {name: each.digests for name, each in self.finalize.splits.items()}
        for name, digests in wanted.items():
            staging.discard(self.finalize.destination.output, name, keep=digests)


def remaining_work(listing: Listing, settings: Settings, output: str, scanner: Scanner, *, overwrite: bool) -> Work:
    """Raises DatasetError if the work would replace something that it may not."""
    current = journal.settled_manifest(output)
    listing = prepare(listing, settings, _existing_classes(current, listing), scanner)
    recipe = plan.recipe_for(listing, settings)
    destination = publish.Destination(
        output, recipe.schema, listing.classes, settings.compression, settings.recorded(), overwrite
    )
    plans = plan.plan(listing, recipe, output, scanner.findings)
    pending = {
        name: PendingSplit(each.fingerprint, [task.digest for task in each.tasks], each.findings)
        for name, each in plans.items()
        if not publish.is_published(output, current, name, each.fingerprint, read_shards=overwrite)
    }
    finalize = Finalizer(destination, pending, skips_allowed=settings.on_error == "skip")
    return Work(
        [task for name in pending for task in plans[name].tasks],
        finalize,
        unchanged=tuple(name for name in plans if name not in pending),
        manifest=current
        if current and not pending
        else publish.check_room(destination, current, finalize.fingerprints()),
    )


def _existing_classes(current: Manifest | None, listing: Listing) -> classes.Classes:
    """The classes of the splits that will stay in the folder, whose ids the new splits must share."""
    if current is None or current.splits.keys() <= listing.splits.keys():
        return {}
    return current.classes if classes.are_related(current.classes, listing.classes) else {}
