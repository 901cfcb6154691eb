"""`export`: records back to a COCO dataset."""

import contextlib
import dataclasses
import itertools
import pathlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import msgspec
import numpy as np

from pixrec import features
from pixrec.datasets.reader import Dataset
from pixrec.datasets.record_file import text_of
from pixrec.datasets.record_source import plain_id
from pixrec.datasets.workers import Workers
from pixrec.errors import DatasetError, InputError, StorageError, about
from pixrec.features.layouts import Picture
from pixrec.records import storage
from pixrec.records.example import Record
from pixrec.reports import coco_entries
from pixrec.reports.export_names import Names
from pixrec.reports.parts import Part, open_splits, parts_of
from pixrec.terminal import counted, printable

_EXPORTED = ("image", "objects", "source_id", "filename", "original_id", "image/key/sha256")
_PICTURE = Picture("image")
_WRITERS = 8


@dataclasses.dataclass(frozen=True)
class Export:
    """The result of `export`. Print it.

    Attributes:
        splits: The number of images and of annotations in each.
        left_out: The features that a COCO instances file has no place for.
    """

    output: str
    splits: dict[str, tuple[int, int]]
    left_out: list[str]

    def __str__(self) -> str:
        lines = [f"{name}: {counted(a, 'image')}, {counted(b, 'annotation')}" for name, (a, b) in self.splits.items()]
        lines += [f"COCO instances have no place for: {', '.join(self.left_out)}"] * bool(self.left_out)
        return printable("\n".join([*lines, f"Wrote {self.output}."]))


class _Listed(NamedTuple):
    source_id: str
    filename: str
    format: str
    objects: int


class _Task(NamedTuple):
    part: Part
    folder: str
    images: list[tuple[int, str]]
    """The id and the file name of each."""
    first_annotation: int
    ids_by_name: Mapping[str, int]


def export(
    path: storage.PathLike,
    output: storage.PathLike,
    *,
    format: str = "coco",
    split: str | None = None,
    overwrite: bool = False,
    workers: int | None = None,
) -> Export:
    """Writes OUTPUT/annotations/instances_SPLIT.json and the images in OUTPUT/SPLIT, with the records' ids and sizes.

    Args:
        path: A dataset's folder, or TFRecords from anywhere: a folder, a file or a glob.
        output: A folder or a URL.
        format: "coco".
        split: By default, all of them.
        overwrite: Whether files of the same names may be replaced.
        workers: How many processes to use. By default, one for each core.
    """
    if format != "coco":
        raise InputError(f"The format is {format!r}, but must be 'coco'.")
    output, datasets = storage.absolute(output), open_splits(path, split)
    datasets = [each for each in datasets if each.split != features.CLOUD_SPLIT] or datasets
    with Workers(workers) as pool:
        listings = [list(pool.each(_list, parts_of([dataset]))) for dataset in datasets]
        categories = coco_entries.categories(datasets, {pair for its in listings for _, seen in its for pair in seen})
        ids_by_name = {each["name"]: each["id"] for each in categories}
        plans = {
            dataset.split: list(_tasks(dataset, [listed for listed, _ in its], output, ids_by_name))
            for dataset, its in zip(datasets, listings, strict=True)
        }
        for name, tasks in plans.items():
            _check_room(output, name, tasks, overwrite)
        with _clearing_drafts(itertools.chain(*plans.values())), pool.stopping_on_error():
            counts = {
                name: _write(_json_of(output, name), pool.each(_convert, tasks), categories)
                for name, tasks in plans.items()
            }
    left_out = {name: None for dataset in datasets for name in dataset.schema if name not in _EXPORTED}
    return Export(output, counts, list(left_out))


def _json_of(output: str, split: str) -> str:
    return storage.join(output, "annotations", f"instances_{split}.json")


def _list(part: Part) -> tuple[list[_Listed], set[tuple[int | None, str]]]:
    """The first pass: names and ids must be settled for the whole split before any file is written."""
    if not isinstance(part.schema.get("image"), features.Image):
        raise InputError(f"{part.file} has no image/encoded, so there is nothing to export as COCO.")
    listed = []
    classes: set[tuple[int | None, str]] = set()
    for place, payload in part.payloads():
        with about(str(place)):
            record = Record.parse(payload)
            sample = part.decode(record)
            objects, image = sample.get("objects"), sample.get("image")
            if objects is not None and objects.boxes is not None and not np.isfinite(objects.boxes).all():
                raise InputError("a box holds NaN or infinity. Repair the records with pixrec convert first.")
            classes.update(() if objects is None else coco_entries.classes_of(objects))
            names = text_of(record, "image/source_id"), text_of(record, "image/filename")
            listed.append(_Listed(*names, image.format if image else "", 0 if objects is None else len(objects)))
    return listed, classes


def _tasks(
    dataset: Dataset, listings: Sequence[list[_Listed]], output: str, ids_by_name: Mapping[str, int]
) -> Iterator[_Task]:
    """An image whose source id is no integer, or is taken, gets a number that is free."""
    own_ids = {plain_id(each.source_id) for listed in listings for each in listed}
    free = (number for number in itertools.count(1) if number not in own_ids)
    names, used, first_annotation = Names(), set(), 1
    for part, listed in zip(parts_of([dataset]), listings, strict=True):
        images = []
        for each in listed:
            own = plain_id(each.source_id)
            used.add(image_id := own if isinstance(own, int) and own not in used else next(free))
            images.append((image_id, names.claim(each.filename, str(image_id), each.format)))
        yield _Task(part, storage.join(output, dataset.split), images, first_annotation, ids_by_name)
        first_annotation += sum(each.objects for each in listed)


def _image_folders(tasks: Iterable[_Task]) -> set[str]:
    return {storage.parent(storage.join(task.folder, name)) for task in tasks for _, name in task.images}


@contextlib.contextmanager
def _clearing_drafts(tasks: Iterable[_Task]) -> Iterator[None]:
    """Workers that were stopped, in this run or an earlier one, leave images half-written."""
    try:
        yield
    finally:
        for folder in _image_folders(tasks):
            with contextlib.suppress(StorageError):
                storage.remove_drafts(folder)


def _check_room(output: str, split: str, tasks: Sequence[_Task], overwrite: bool) -> None:
    folder = storage.join(output, split)
    if not overwrite and (storage.is_file(_json_of(output, split)) or any(storage.list_folder(folder))):
        raise DatasetError(f"{output} holds a split {split!r} already. Use another --output, or pass --overwrite.")
    if not storage.is_remote(output):
        for below in _image_folders(tasks):
            if not pathlib.Path(below).resolve().is_relative_to(pathlib.Path(output).resolve()):
                raise DatasetError(f"{below} is a link that leads out of {output}. Use another --output.")


def _convert(task: _Task) -> tuple[list[bytes], list[bytes]]:
    """Writes a file's images, and returns the JSON of its images and of its annotations."""
    images: list[bytes] = []
    annotations: list[bytes] = []

    def files() -> Iterator[tuple[str, bytes]]:
        for (place, payload), (image_id, name) in zip(task.part.payloads(), task.images, strict=True):
            with about(str(place)):
                record = Record.parse(payload)
                sample = task.part.decode(record)
                size = sample["image"].size if "image" in sample else _PICTURE.stored_size(record)
                if size is None:
                    raise InputError("the record holds neither an image nor its size.")
                images.append(msgspec.json.encode(coco_entries.image(sample, image_id, name, size)))
                for entry in (
                    coco_entries.annotations(sample["objects"], task.ids_by_name) if "objects" in sample else ()
                ):
                    numbered = {"id": task.first_annotation + len(annotations), "image_id": image_id}
                    annotations.append(msgspec.json.encode(numbered | entry))
                if "image" in sample:
                    yield storage.join(task.folder, name), coco_entries.image_file(sample["image"])

    # Each file waits for the disk or the bucket, so several are written at once.
    with ThreadPoolExecutor(_WRITERS) as threads:
        for _ in threads.map(lambda file: storage.write(*file), files(), buffersize=2 * _WRITERS):
            pass
    return images, annotations


def _write(path: str, entries: Iterator[tuple[list[bytes], list[bytes]]], categories: list[Any]) -> tuple[int, int]:
    """Annotations are the bulk of the file, and are streamed into it."""
    images, count = [], 0
    with storage.create(path) as file:
        file.write(b'{"info":{},"licenses":[],"categories":' + msgspec.json.encode(categories) + b',"annotations":[')
        for its_images, annotations in entries:
            file.write(b",\n" * bool(count and annotations) + b",\n".join(annotations))
            images += its_images
            count += len(annotations)
        file.write(b'],"images":[' + b",\n".join(images) + b"]}\n")
    return len(images), count
