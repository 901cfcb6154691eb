"""`report`: one HTML page about a dataset."""

import dataclasses

from pixrec.datasets.workers import Workers
from pixrec.records import storage
from pixrec.reports import page, thumbnails
from pixrec.reports.concerns import Concern
from pixrec.reports.parts import check_ending, open_splits
from pixrec.reports.survey import survey
from pixrec.reports.thumbnails import View
from pixrec.terminal import printable, readable_size


@dataclasses.dataclass(frozen=True)
class Report:
    """The result of `report`. Print it.

    Attributes:
        findings: How many there are of each kind that occurs, by its title, gravest first.
    """

    output: str
    bytes: int
    findings: dict[str, int]

    def __str__(self) -> str:
        lines = [f"{count:>9,}  {title}" for title, count in self.findings.items()] or ["No findings."]
        return printable("\n".join([*lines, f"Wrote {self.output} ({readable_size(self.bytes)})."]))


def report(
    path: storage.PathLike, output: storage.PathLike, *, split: str | None = None, workers: int | None = None
) -> Report:
    """Writes a self-contained page with class balance, sizes, a gallery, and findings such as leaks between splits.

    Args:
        path: A dataset's folder, or TFRecords from anywhere: a folder, a file or a glob.
        output: The HTML file to write.
        split: By default, all of them.
        workers: How many processes to use. By default, one for each core.
    """
    output = storage.absolute(output)
    check_ending(output, (".html", ".htm"))
    datasets = open_splits(path, split)
    with Workers(workers) as pool:
        found = survey(datasets, pool)
        copies = [View(place) for examples in found.copies.values() for each in examples for place in each.places]
        sections, gallery = page.sections(found, thumbnails.names(copies, found, pool)), thumbnails.gallery(found)
        views = [view for section in sections for exhibit in section.exhibits for view in exhibit.views]
        pictures = thumbnails.render(views + gallery, found, pool)
    content = page.render(found, sections, gallery, pictures).encode(errors="replace")
    storage.write(output, content)
    flagged = found.whole.flagged
    return Report(output, len(content), {each.title: flagged[each] for each in Concern if flagged[each]})
