"""What the built-in formats share: their arguments, and the folders that those name."""

import abc
import dataclasses
import os
from collections.abc import Mapping, Sequence

from pixrec.errors import InputError
from pixrec.formats import splits
from pixrec.formats.files import Folder, folder_of
from pixrec.formats.source import Listing, Scanner
from pixrec.records import storage

type ClassNames = storage.PathLike | Sequence[str] | Mapping[int, str]


@dataclasses.dataclass(frozen=True)
class Inputs:
    """The folders of one dataset. Each is listed when it is first needed, and once."""

    root: Folder
    """The input, or the folder that it is in."""
    annotations: Folder
    """The input if it is a file, else the folder of labels, else `root`."""
    images: Folder
    labels: Folder | None
    is_file: bool

    @classmethod
    def of(cls, input: str, images: str | None, labels: str | None) -> Inputs:
        if labels is not None and storage.is_file(labels) and storage.is_folder(input):
            input, images, labels = labels, images or input, None
        is_file = storage.is_file(input)
        if not is_file and not storage.is_folder(input):
            raise InputError(f"There is no file or folder {input}. Check --input.")
        for flag, path in (("images", images), ("labels", labels)):
            if path is not None and not storage.is_folder(path):
                raise InputError(f"There is no folder {path}. Check --{flag}.")
        root = storage.parent(input) if is_file else input
        if images is None and storage.base_name(root).lower() == "annotations" and is_file:
            images = storage.parent(root)
        folders = {path: Folder(path) for path in (root, images, labels) if path is not None}
        annotations = Folder(root, [storage.base_name(input)]) if is_file else folders[labels or root]
        return cls(folders[root], annotations, folders[images or root], folders.get(labels or ""), is_file)

    def split_of(self, *files: str) -> str:
        """The split that the folders of these files suggest, or else the name of a folder that the user gave."""
        for file in files:
            if split := splits.split_of_folder(folder_of(file)):
                return split
        names = (storage.base_name(folder.root) for folder in (self.annotations, self.images, self.root))
        return next(filter(None, map(splits.split_named, names)), splits.DEFAULT_SPLIT)


class Format(abc.ABC):
    """A `Source` that reads files.

    Args:
        input: The dataset's folder, or its annotation file.
        images: The folder of the images, if they are not in or below the input's.
        labels: The annotation file, or the folder of label files or masks, if apart or one of several.
        split: Picks one of several splits, or names the only one.
        classes: The class names in the order of their ids, names by id, or a file that lists them.
    """

    def __init__(
        self,
        input: storage.PathLike,
        images: storage.PathLike | None = None,
        *,
        labels: storage.PathLike | None = None,
        split: str | None = None,
        classes: ClassNames | None = None,
    ) -> None:
        self.input = storage.absolute(input)
        self.images = None if images is None else storage.absolute(images)
        self.labels = None if labels is None else storage.absolute(labels)
        self.split = split
        self.classes = storage.absolute(classes) if isinstance(classes, str | os.PathLike) else classes
        self.listed: Inputs | None = None
        """Folders that detection has just listed. They serve the next scan only, since files change."""

    @staticmethod
    @abc.abstractmethod
    def evidence(folder: Folder) -> list[str]:
        """Some files which show that the folder holds this format."""

    @abc.abstractmethod
    def listing(self, inputs: Inputs, scanner: Scanner) -> Listing:
        """`scan`, given the folders."""

    def scan(self, scanner: Scanner) -> Listing:
        inputs, self.listed = self.listed or Inputs.of(self.input, self.images, self.labels), None
        return self.listing(inputs, scanner)
