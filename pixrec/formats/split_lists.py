"""Text files that list the images of a split: those in ImageSets, or a plain train.txt with its siblings."""

import collections
import re
from collections.abc import Iterable, Mapping, Sequence

from pixrec.errors import InputError
from pixrec.formats import pairing, splits
from pixrec.formats.base import Inputs
from pixrec.formats.files import Folder, folder_of, stem_of
from pixrec.formats.source import Scanner
from pixrec.formats.text_files import read_lines

_SET_FILE = re.compile(r"((?:.*/)?)imagesets/(?:([^/]+)/)?([^/]+)\.txt", re.IGNORECASE)


def divide(
    images: Sequence[str],
    pairs: pairing.Pairs,
    inputs: Inputs,
    wanted: str | None,
    scanner: Scanner,
    task: str | None = None,
) -> dict[str, list[str]]:
    """The images of each split, going by lists or else by folders. `task` picks a folder of ImageSets."""
    found = from_files(images, pairs.labels, inputs, wanted, scanner, task)
    return found or splits.chosen(pairing.by_folder(images, pairs, inputs), wanted)


def from_files(
    images: Sequence[str],
    labels: Mapping[str, str],
    inputs: Inputs,
    wanted: str | None,
    scanner: Scanner,
    task: str | None = None,
) -> dict[str, list[str]]:
    """The images of each split, or nothing if no list names any. `labels` has the label file of each image."""
    lists = _image_sets(inputs.root, task) or _plain_lists(inputs.root, images)
    index = Index(images if lists else ())
    sets: dict[str, set[str]] = collections.defaultdict(set)
    missing = []
    for file, (root, name) in lists.items():
        for line in (line for line in read_lines(inputs.root.path(file)) if not line.startswith("#")):
            found = index.named_by(line)
            own = [each for each in found if each.startswith(root) or labels.get(each, "").startswith(root)] or found
            # Copies of an image, such as previews, have no label file.
            own = [each for each in own if each in labels] or own
            depth = min((each.count("/") for each in own), default=0)
            own = [each for each in own if each.count("/") == depth]
            if len(set(map(folder_of, own))) > 1:
                raise InputError(
                    f"{inputs.root.path(file)} lists {line!r}, which fits both {own[0]} and {own[-1]}. "
                    "Give the folder on each line, or pass --images."
                )
            sets[name].update(own)
            missing += [] if found else [(name, line, file)]
    if not any(sets.values()):
        return {}
    written = pairing.from_lists(sets, images, wanted, scanner)
    for name, line, file in missing:
        if name in written or len(sets) == 1:
            split = name if name in written else next(iter(written))
            scanner.note(split, "dropped", "listed image that is missing", line, file)
    return written


class Index:
    """Finds the image that a line begins with: a stem, a name or a path, perhaps of another machine."""

    def __init__(self, images: Iterable[str]) -> None:
        self._by_stem = collections.defaultdict(list)
        for image in images:
            self._by_stem[pairing.plain(stem_of(image))].append(image)

    def named_by(self, line: str) -> list[str]:
        for text in (line, *line.replace(",", " ").split()[:1]):
            path = pairing.plain(text.replace("\\", "/"))
            if found := self._by_stem.get(path.rpartition("/")[2]) or self._by_stem.get(stem_of(path)):
                parts = folder_of(path).split("/")
                endings = ("/" + "/".join(parts[start:]) for start in range(len(parts)))
                fitting = ([e for e in found if pairing.plain("/" + folder_of(e)).endswith(end)] for end in endings)
                return found if len(found) == 1 else next(filter(None, fitting), found)
        return []


def _plain_lists(root: Folder, images: Sequence[str]) -> dict[str, tuple[str, str]]:
    """None if the images' folders name splits, or if no list is for training: a lone val.txt omits the rest."""
    names = {file: name for file in root.ending(".txt") if (name := splits.split_named(stem_of(file)))}
    training = [file for file, name in names.items() if name.startswith("train")]
    if not training or any(map(splits.split_of_folder, set(map(folder_of, images)))):
        return {}
    return {file: (folder_of(file) + "/", name) for file, name in names.items()}


def _image_sets(root: Folder, wanted: str | None) -> dict[str, tuple[str, str]]:
    """The files that list splits, each with its dataset's folder and the split's name."""
    found = [match for file in root.ending(".txt") if (match := _SET_FILE.fullmatch(file))]
    tasks = sorted({(match[2] or "").lower() for match in found if root.head(match[0], 64)})
    if wanted and wanted.lower() not in tasks:
        raise InputError(f"{root.root} has no ImageSets/{wanted}. It has: {', '.join(tasks) or 'none'}.")
    task = next((each for each in ((wanted or "main").lower(), "segmentation", *tasks) if each in tasks), "")
    found = [match for match in found if (match[2] or "").lower() == task]
    names = {match[3] for match in found}
    # Beside train.txt lie aeroplane_train.txt and so on, which mark each image 1, 0 or -1.
    return {
        match[0]: (match[1], splits.DEFAULT_SPLIT if match[3] == "default" else splits.as_split_name(match[3]))
        for match in found
        if not any(match[3].endswith(f"_{name}") for name in names)
    }
