"""Tells a dataset's format from its files."""

import importlib
import inspect
import logging
import posixpath
from typing import Any, NamedTuple

from pixrec.errors import InputError
from pixrec.formats.base import ClassNames, Format, Inputs
from pixrec.formats.files import IMAGE_SUFFIXES, Folder, folder_of, listed, samples
from pixrec.records import storage

_log = logging.getLogger(__name__)
_MOST_FILES_KEPT = 200_000


class Entry(NamedTuple):
    module: str
    name: str
    suffixes: tuple[str, ...]
    """The format is imported and asked only if there is such a file."""
    rank: int = 0
    """A format of a higher rank counts only if none of a lower one is found."""

    def load(self) -> type[Format]:
        found: type[Format] = getattr(importlib.import_module(f"pixrec.formats.{self.module}"), self.name)
        return found


FORMATS = {
    "coco": Entry("coco", "Coco", (".json",)),
    "voc": Entry("voc", "Voc", (".xml", ".png")),
    "yolo": Entry("yolo", "Yolo", (".yaml", ".yml", ".data", ".txt")),
    "csv": Entry("tables", "Csv", (".csv", ".tsv")),
    "labelme": Entry("labelme", "Labelme", (".json",)),
    "cvat": Entry("cvat", "Cvat", (".xml",)),
    "cityscapes": Entry("cityscapes", "Cityscapes", (".png",)),
    "co3d": Entry("co3d", "Co3d", (".jgz", ".sqlite", ".sqlite3", ".db")),
    "rgbd": Entry("rgbd", "Rgbd", IMAGE_SUFFIXES, rank=1),
    "masks": Entry("masks", "MaskFolder", IMAGE_SUFFIXES, rank=1),
    "folder": Entry("folders", "ImageFolder", IMAGE_SUFFIXES, rank=2),
}


def detect(
    input: storage.PathLike,
    *,
    format: str | None = None,
    images: storage.PathLike | None = None,
    labels: storage.PathLike | None = None,
    split: str | None = None,
    classes: ClassNames | None = None,
    **options: Any,
) -> Format:
    """The source for a dataset's folder or annotation file.

    Args:
        input: A path or a URL.
        format: A key of `FORMATS`. By default the one whose files lie highest in the folder.
        images: The folder of the images, if they are not in or below the input's.
        labels: The annotation file, or the folder of label files or masks, if apart or one of several.
        split: Picks one of several splits, or names the only one.
        classes: The class names in the order of their ids, names by id, or a file that lists them.
        **options: Those of the format's class, such as `mask_values`.

    Raises:
        InputError: No format fits, or several do. It lists the candidates.
    """
    if format is not None and format not in FORMATS:
        raise InputError(f"The format is {format!r}, but must be one of {', '.join(FORMATS)}.")
    paths = (None if path is None else storage.absolute(path) for path in (images, labels))
    inputs = Inputs.of(storage.absolute(input), *paths)
    format = format or ("rgbd" if options.keys() & {"depth", "depth_scale", "intrinsics", "poses"} else None)
    format = format or (_of_file(inputs.annotations) if inputs.is_file else _of_folder(inputs))
    source_type = FORMATS[format].load()
    if unknown := sorted(options.keys() - inspect.signature(source_type).parameters.keys()):
        raise InputError(f"--{unknown[0]} does not apply to the format {format}.")
    source = source_type(input, images, labels=labels, split=split, classes=classes, **options)
    # Workers are forked between now and the scan, and each would keep a copy. A disk is quickly listed again.
    if storage.is_remote(inputs.root.root) or len(vars(inputs.annotations).get("files", ())) <= _MOST_FILES_KEPT:
        source.listed = inputs
    return source


def _of_file(folder: Folder) -> str:
    fitting = [name for name, entry in FORMATS.items() if not entry.rank and folder.ending(*entry.suffixes)]
    if not fitting or folder.ending(*IMAGE_SUFFIXES):
        raise InputError(
            f"{folder.path(folder.files[0])} is no annotation file of a known kind (JSON, XML, YAML or CSV). "
            "Pass the dataset's folder, unpacked, or pass --format."
        )
    # If none knows it, the likeliest format's parser can say what is wrong with it.
    return next((name for name in fitting if FORMATS[name].load().evidence(folder)), fitting[0])


def _of_folder(inputs: Inputs) -> str:
    folder = inputs.annotations
    found = _evidence(folder, 0)
    is_apart = inputs.labels is not None or not (inputs.images.root + "/").startswith(folder.root + "/")
    if not found and is_apart and folder.has(*IMAGE_SUFFIXES):
        has_panoptic = any("panoptic" in file.lower() for file in inputs.root.ending(".json") if "/" not in file)
        return "coco" if has_panoptic or storage.is_file(f"{folder.root}.json") else "masks"
    found = found or _evidence(folder, 1) or _evidence(folder, 2)
    if not found:
        raise _nothing_fits(folder)
    depths = {name: min(len(_dataset_parts(file)) for file in files) for name, files in found.items()}
    highest = [name for name, depth in depths.items() if depth == min(depths.values())]
    if len(highest) > 1:
        lines = [f"--format={name}: {listed(files, 2)}" for name, files in found.items()]
        heading = f"{folder.root} holds annotations in several formats:"
        raise InputError("\n  ".join([heading, *lines]) + "\nPass --format, or the one file or folder as --input.")
    places = {"/".join(("", *_dataset_parts(file))) or "/" for files in found.values() for file in files}
    if len(found) > 1 and (shared := posixpath.commonpath(list(places))) not in places:
        names = listed(sorted({posixpath.relpath(each, shared).partition("/")[0] for each in places}), 20)
        raise InputError(f"{folder.root} holds several datasets: {names}. Pass one of them as --input.")
    for name, files in found.items():
        if name not in highest and not files[0].startswith(found[highest[0]][0] + "/"):
            _log.info("Passing over %s (--format=%s).", files[0], name)
    return highest[0]


def _evidence(folder: Folder, rank: int) -> dict[str, list[str]]:
    entries = {name: each for name, each in FORMATS.items() if each.rank == rank and folder.has(*each.suffixes)}
    return {name: files for name, each in entries.items() if (files := each.load().evidence(folder))}


def _dataset_parts(file: str) -> tuple[str, ...]:
    """The folders that lead to this file's dataset. Those such as labels/train are part of it."""
    from pixrec.formats import pairing, splits

    return tuple(part for part in file.split("/")[:-1] if not (pairing.is_role(part) or splits.split_named(part)))


def _nothing_fits(folder: Folder) -> InputError:
    others = samples(folder.ending(".json", ".jsonl", ".xml", ".csv", ".tsv", ".txt"), 1)
    if not folder.has(*IMAGE_SUFFIXES):
        if written := [folder_of(file) for file in folder.files if file.endswith("/manifest.json")]:
            return InputError(
                f"{folder.root} holds converted datasets: {listed(written)}. Pass one of them as --input, "
                "or merge them with a quoted glob that matches their folders."
            )
        return InputError(f"Found neither images nor annotations of a known format in {folder.root}. Check --input.")
    return InputError(
        f"{folder.root} holds {listed(others, 3)}, in no format that is known ({', '.join(FORMATS)}). Export the "
        "labels in one of those, or pass --format=folder to go by the folders alone."
    )
