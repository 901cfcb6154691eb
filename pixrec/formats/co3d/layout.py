"""Where a CO3D dataset's files are. Only the top folders are listed, since the rest hold millions."""

import dataclasses
import posixpath
import re
from collections.abc import Sequence

from pixrec.errors import InputError
from pixrec.formats.co3d import annotations, database
from pixrec.formats.co3d.annotations import FrameEntry, SequenceEntry, SetList
from pixrec.formats.files import listed, stem_of
from pixrec.records import storage

FRAMES_FILE = re.compile(r"frame_annotations[^/]*\.(jgz|json|json\.gz)$", re.IGNORECASE)
_SET_LIST = re.compile(r"set_?lists?_?", re.IGNORECASE)
_SET_LIST_SUFFIXES = (".json", ".jgz", *database.SUFFIXES)
_OUTSIDE = re.compile(r"/|\.\.(/|$)|\w:|.*\0", re.DOTALL)


def _is_database(path: str) -> bool:
    return path.lower().endswith(database.SUFFIXES)


def annotation_files(input: str) -> list[str]:
    """The input if it is a file, else those in it, else those in the folders of its categories."""
    if storage.is_file(input):
        return [input]
    found = _annotation_files_in(input)
    for name in () if found else storage.list_folder(input)[0]:
        found += [] if name.startswith(".") else _annotation_files_in(storage.join(input, name))
    if not found:
        raise InputError(
            f"Found no frame_annotations.jgz or SQLite annotations in {input} or its folders. Check --input."
        )
    return found


def _annotation_files_in(folder: str) -> list[str]:
    names = [name for name in storage.list_folder(folder)[1] if not name.startswith(".")]
    # An unpacked copy or a database beside the original holds the same frames.
    matches = {match[0][: match.start(1)]: name for name in names[::-1] if (match := FRAMES_FILE.match(name))}
    found = [storage.join(folder, name) for name in sorted(matches.values())]
    databases = [storage.join(folder, name) for name in names if _is_database(name) and name.lower() != "thumbs.db"]
    return found or [path for path in databases if database.has_table(path, "frame_annots")]


def read_annotations(path: str) -> tuple[list[FrameEntry], list[SequenceEntry]]:
    if _is_database(path):
        return database.read(path)
    frames = annotations.read(path, list[FrameEntry])
    name = storage.base_name(path).replace("frame", "sequence", 1)
    if name == storage.base_name(path) or not storage.is_file(beside := storage.join(storage.parent(path), name)):
        raise InputError(f"{path} needs sequence_annotations beside it, named in the same way.")
    return frames, annotations.read(beside, list[SequenceEntry])


def set_lists(files: Sequence[str], wanted: str | None) -> dict[str, str]:
    """The set list of each annotation file that has the wanted one. Empty if the dataset has none at all."""
    if wanted and wanted.lower().endswith(_SET_LIST_SUFFIXES):
        return dict.fromkeys(files, storage.absolute(wanted))
    by_name: dict[str, dict[str, str]] = {}
    for file in files:
        beside = storage.parent(file)
        for folder in (beside, storage.join(beside, "set_lists")):
            for name in storage.list_folder(folder)[1]:
                if name.lower().endswith(_SET_LIST_SUFFIXES) and (prefix := _SET_LIST.match(name)):
                    by_name.setdefault(stem_of(name)[prefix.end() :], {})[file] = storage.join(folder, name)
    if wanted == "none" or (wanted is None and not by_name):
        return {}
    if wanted is None and len(by_name) == 1:
        (wanted,) = by_name
    if wanted not in by_name:
        problem = f"There is no set list {wanted!r}" if wanted else "The dataset has several set lists"
        names = listed([*sorted(filter(None, by_name)), "none (every frame, in one split)"], 30)
        raise InputError(f"{problem}. Pass --set_list= a file, or one of {names}.")
    return by_name[wanted]


def read_set_list(path: str) -> SetList:
    return database.read_set_list(path) if _is_database(path) else annotations.read(path, SetList)


def plain_path(path: str) -> str:
    return posixpath.normpath(path.replace("\\", "/"))


@dataclasses.dataclass(frozen=True)
class Root:
    """The folder that annotations' paths lead into, and never out of."""

    folder: str
    category: str = ""
    """What the paths begin with, if `folder` is one category's."""

    @classmethod
    def of(cls, folder: str, frames: Sequence[FrameEntry]) -> Root:
        paths = (plain_path(frame.image.path) for frame in frames if frame.image.path)
        parts = next((path for path in paths if not _OUTSIDE.match(path)), "").split("/")
        if len(parts) < 3 or storage.is_folder(storage.join(folder, *parts[:2])):
            return cls(folder)
        is_category = parts[0] == storage.base_name(folder) or storage.is_folder(storage.join(folder, parts[1]))
        return cls(folder, f"{parts[0]}/" * is_category)

    def resolve(self, path: str) -> str:
        plain = plain_path(path)
        if plain.startswith(f"{self.folder}/"):
            plain = self.category + plain.removeprefix(f"{self.folder}/")
        if _OUTSIDE.match(plain) or not plain.startswith(self.category):
            raise InputError(
                f"the path {path!r} leads outside {self.folder}. Paths are relative to the dataset's root."
            )
        return storage.join(self.folder, plain.removeprefix(self.category))
