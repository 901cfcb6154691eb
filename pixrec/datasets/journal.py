"""Changes many files as one. The journal lists the changes first, so any later run can finish them."""

import contextlib
from collections.abc import Iterator, Mapping

import msgspec

from pixrec.datasets import claims, manifest
from pixrec.datasets.manifest import RelativePath
from pixrec.datasets.staging import WORK_FOLDER
from pixrec.errors import DatasetError
from pixrec.records import storage

_FOLDER = f"{WORK_FOLDER}/commit"
_JOURNAL = f"{_FOLDER}/journal.json"
_NEW_MANIFEST = f"{_FOLDER}/manifest.new"
# No split can have this name.
_MANIFEST_CLAIM = "the manifest"


class Journal(msgspec.Struct):
    splits: list[str]
    """Those whose files are in flux until the journal is gone."""
    moves: list[tuple[RelativePath, RelativePath]]
    removals: list[RelativePath]


def pending(output: str) -> Journal | None:
    path = storage.join(output, _JOURNAL)
    try:
        return msgspec.json.decode(storage.read(path), type=Journal) if storage.is_file(path) else None
    except msgspec.DecodeError as error:
        raise DatasetError(f"{path} is damaged: {error}. Convert into another folder.") from None


@contextlib.contextmanager
def exclusive(output: str) -> Iterator[manifest.Manifest | None]:
    """Gives the current manifest, which no other run changes during the block."""
    with claims.claim(output, [_MANIFEST_CLAIM]):
        _finish(output)
        yield manifest.read(output)


def settled_manifest(output: str) -> manifest.Manifest | None:
    """The folder's manifest, once any commit that was cut short has been finished."""
    with exclusive(output) as current:
        return current


def commit(output: str, journal: Journal, small_files: Mapping[str, bytes], new: manifest.Manifest) -> None:
    """Applies the journal, writes the small files, and then the manifest. Call it inside `exclusive`."""
    moves = list(journal.moves)
    for number, (name, content) in enumerate(small_files.items()):
        storage.write(storage.join(output, f"{_FOLDER}/{number}.new"), content)
        moves.append((f"{_FOLDER}/{number}.new", name))
    storage.write(storage.join(output, _NEW_MANIFEST), new.encode())
    # Moved into place, because a move is durable before the files that it lists begin to change.
    draft = storage.join(output, f"{_JOURNAL}.new")
    storage.write(draft, msgspec.json.encode(Journal(journal.splits, moves, journal.removals)))
    storage.move([(draft, storage.join(output, _JOURNAL))])
    _finish(output)


def _finish(output: str) -> None:
    """Every step may be repeated, and may be cut short."""
    if journal := pending(output):
        storage.remove(storage.join(output, file) for file in journal.removals)
        storage.move([(storage.join(output, source), storage.join(output, target)) for source, target in journal.moves])
        storage.move([(storage.join(output, _NEW_MANIFEST), storage.join(output, manifest.FILE_NAME))])
    folder = storage.join(output, _FOLDER)
    storage.remove(storage.join(folder, name) for name in storage.list_folder(folder)[1])
