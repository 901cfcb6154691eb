"""What a conversion did, for people."""

import dataclasses

from pixrec.datasets.manifest import Manifest, Split, Tally
from pixrec.records import storage
from pixrec.terminal import counted, printable, readable_size


@dataclasses.dataclass(frozen=True)
class Summary:
    """The result of `pixrec.convert`. Print it.

    Attributes:
        output: The dataset's folder.
        manifest: All that the folder holds now.
        written: The splits that this run wrote.
        unchanged: The splits that were there already, exactly as this run would have written them.
        planned: The splits of a Beam job that was only prepared, as a dry run or a template. They are empty.
    """

    output: str
    manifest: Manifest
    written: tuple[str, ...]
    unchanged: tuple[str, ...]
    planned: tuple[str, ...]
    seconds: float

    def __str__(self) -> str:
        lines = []
        for name in sorted(self.written + self.unchanged):
            split = self.manifest.splits[name]
            lines.append(f"{name}: {describe_split(split)}" + (" (up to date)" if name in self.unchanged else ""))
            lines += [f"  {line}" for tally in split.skips + split.repairs for line in describe_tally(tally)]
            if split.findings_file:
                lines.append(f"  All are listed in {storage.join(self.output, split.findings_file)}")
        if self.planned:
            return "\n".join([*lines, f"The job for {', '.join(self.planned)} is valid, but has not been run."])
        verb = "Wrote" if self.written else "Nothing to do for"
        return printable("\n".join([*lines, f"{verb} {self.output} ({self.seconds:.1f} s)."]))


def describe_split(split: Split) -> str:
    parts = [counted(split.records, "record")]
    for feature, counts in split.class_counts.items():
        noun = "object" if feature.endswith("objects") else "label"
        parts.append(f"{counted(sum(counts.values()), noun)} of {counted(len(counts), 'class')}")
    size = readable_size(sum(shard.bytes for shard in split.shards))
    return f"{', '.join(parts)}; {size} in {counted(len(split.shards), 'shard')}"


def describe_tally(tally: Tally) -> list[str]:
    """A line for the kind, with an example. Skipped samples are lost whole, so more of those are shown."""
    shown = tally.listed[: 10 if tally.action == "skipped" else 1]
    examples = [f"    {each.item}" + (f": {each.detail}" if each.detail else "") for each in shown]
    more = [f"    ... and {tally.count - len(shown):,} more"] if tally.count > len(shown) else []
    return [f"{tally.action} {tally.count:,}: {tally.kind}", *examples, *more]
