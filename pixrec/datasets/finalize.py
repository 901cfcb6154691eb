"""Judges a conversion's staged shards, and publishes them if they are fit to train on."""

import dataclasses
from collections.abc import Iterable, Sequence

from pixrec.datasets import journal, publish, staging
from pixrec.datasets.manifest import Manifest
from pixrec.errors import ConversionError
from pixrec.findings import Finding
from pixrec.records import storage

_FAILURES_SHOWN = 100
# A run fails that loses more than half of its objects, from five on, or more than a fifth, from fifty on.
_LOSS_LIMITS = ((5, 0.5), (50, 0.2))


@dataclasses.dataclass(frozen=True)
class PendingSplit:
    """What is known of a split before its shards are written."""

    fingerprint: str
    digests: list[str]
    findings: list[Finding]


@dataclasses.dataclass(frozen=True)
class Finalizer:
    """The last step of every runner. It holds no items, so it is light enough for a job graph."""

    destination: publish.Destination
    splits: dict[str, PendingSplit]
    skips_allowed: bool

    def __call__(self, receipts: Iterable[staging.Receipt]) -> Manifest:
        """Takes the receipts in any order, and with repeats."""
        by_digest = {receipt.digest: receipt for receipt in receipts}
        if any(digest not in by_digest for pending in self.splits.values() for digest in pending.digests):
            return self._published()
        splits = {}
        for name, pending in self.splits.items():
            own = [by_digest[digest] for digest in pending.digests]
            findings = pending.findings + [finding for receipt in own for finding in receipt.counts.findings]
            findings += _crowd_warning(name, own)
            splits[name] = publish.NewSplit(pending.fingerprint, own, sorted(findings, key=lambda each: each.item))
        self._check_failures(splits)
        for name, split in splits.items():
            if not self.skips_allowed:
                _check_losses(name, split)
        return publish.publish(self.destination, splits)

    def fingerprints(self) -> dict[str, str]:
        return {name: pending.fingerprint for name, pending in self.splits.items()}

    def _published(self) -> Manifest:
        """Receipts are missing, which is right only if this step has run before."""
        output = self.destination.output
        current = journal.settled_manifest(output)
        states = [publish.is_published(output, current, *each) for each in self.fingerprints().items()]
        if current is None or not all(states):
            raise ConversionError("The run ended with shards unwritten. Run the same command again to go on.")
        return current

    def _check_failures(self, splits: dict[str, publish.NewSplit]) -> None:
        failures = [each for split in splits.values() for each in split.findings if each.action == "skipped"]
        written = sum(receipt.records for split in splits.values() for receipt in split.receipts)
        if not failures or (self.skips_allowed and written):
            return
        lines = [f"{each.item}: {each.detail}" for each in failures]
        if len(lines) > _FAILURES_SHOWN:
            path = storage.join(self.destination.output, staging.folder_of(next(iter(splits))), "failures.txt")
            storage.write(path, "\n".join([*lines, ""]).encode())
            lines[_FAILURES_SHOWN:] = [f"... and {len(lines) - _FAILURES_SHOWN:,} more. All are listed in {path}"]
        advice = "Fix them, or pass --on_error=skip to leave them out." if written else "No sample could be read."
        heading = (
            f"{len(failures):,} of {written + len(failures):,} samples cannot be converted, so nothing was published:"
        )
        raise ConversionError("\n  ".join([heading, *lines]) + f"\n{advice}", failures)


def _check_losses(name: str, split: publish.NewSplit) -> None:
    dropped = [each for each in split.findings if each.action == "dropped"]
    total = len(dropped) + sum(receipt.counts.objects for receipt in split.receipts)
    if any(len(dropped) >= least and len(dropped) > share * total for least, share in _LOSS_LIMITS):
        lines = [f"{each.item}: {each.kind}: {each.detail}" for each in dropped[:10]]
        heading = (
            f"{len(dropped):,} of {total:,} objects in {name!r} would be lost, so nothing was published. Among them:"
        )
        advice = "Check that the annotations belong to these images, or pass --on_error=skip to accept the loss."
        raise ConversionError("\n  ".join([heading, *lines]) + f"\n{advice}", dropped)


def _crowd_warning(name: str, receipts: Sequence[staging.Receipt]) -> list[Finding]:
    objects = sum(receipt.counts.objects for receipt in receipts)
    if not objects or objects != sum(receipt.counts.crowds for receipt in receipts):
        return []
    advice = "trainers ignore crowds, so they would learn nothing. Pass --clear_crowd to clear the flag."
    return [Finding("noted", "every object is marked as a crowd", name, advice)]
