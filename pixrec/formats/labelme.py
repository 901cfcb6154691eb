"""labelme's JSON, which X-AnyLabeling writes too."""

import base64
import binascii
import dataclasses
import math
import re
from typing import Any

import msgspec

from pixrec.errors import InputError, about
from pixrec.findings import Action
from pixrec.formats import class_files, pairing, shapes, split_lists
from pixrec.formats.base import Format, Inputs
from pixrec.formats.files import Folder, folder_of, samples
from pixrec.formats.json_files import read_json
from pixrec.formats.shapes import Drawing, Shape
from pixrec.formats.source import Item, Listing, Loader, Scanner
from pixrec.values import Sample

_KEY = re.compile(rb'"(shapes|imagePath|imageData)"\s*:')
_AREAS = ("polygon", "circle", "mask", "rotation", "oriented_rectangle")


class _Shape(msgspec.Struct, gc=False):
    label: str | int
    points: list[tuple[float, float]]
    shape_type: str | None = None
    group_id: int | str | None = None
    flags: dict[str, Any] | None = None
    mask: str | None = None

    def __post_init__(self) -> None:
        self.shape_type = (self.shape_type or "polygon").strip().lower()


class _File(msgspec.Struct, rename="camel"):
    shapes: list[_Shape]
    flags: dict[str, Any] | None = None
    image_path: str | None = None
    image_height: float | None = None
    image_width: float | None = None


class _Embedded(msgspec.Struct, rename="camel"):
    image_data: str | None = None


class Labelme(Format):
    """A JSON file for each image. Shapes of one group are one object, and its points are its keypoints."""

    @staticmethod
    def evidence(folder: Folder) -> list[str]:
        return [file for file in samples(folder.ending(".json")) if _is_labelme(folder, file)]

    def listing(self, inputs: Inputs, scanner: Scanner) -> Listing:
        folder = inputs.annotations
        folders = set(map(folder_of, self.evidence(folder)))
        files = [file for file in folder.ending(".json") if folder_of(file) in folders]
        if not files:
            raise InputError(f'Found no JSON file with "shapes" in {folder.root}.')
        drawings = dict(zip(files, scanner.map(shapes.lenient(_parse), list(map(folder.path, files))), strict=True))
        images = pairing.pictures(inputs)
        pairs = pairing.pair(files, images, declared={file: each.image for file, each in drawings.items()})
        pairs.orphans = [file for file in pairs.orphans if _is_labelme(folder, file)]
        holders = scanner.map(_holds_image, list(map(folder.path, pairs.orphans)))
        embedded = {file for file, holds in zip(pairs.orphans, holders, strict=True) if holds}
        pairs.orphans = [file for file in pairs.orphans if file not in embedded]
        pairs.labels |= {file: file for file in embedded}
        pairing.check_paired(pairs, inputs)
        # Exports beside the annotated folder hold copies of its images.
        places = set(map(folder_of, pairs.labels))
        others = [] if inputs.is_file else [image for image in images if folder_of(image) not in places]
        images = sorted(pairs.labels if inputs.is_file else {*images, *embedded}.difference(others))
        written = split_lists.divide(images, pairs, inputs, self.split, scanner)
        pairing.note_unpaired(pairs, written, inputs, scanner)
        for image in others if written else ():
            scanner.note(next(iter(written)), "noted", "image in a folder with no label files, left out", image)

        items: dict[str, list[Item]] = {split: [] for split in written}
        for split, image, key, drawing in shapes.on_images(written, pairs, drawings, scanner):
            path = (folder if image in embedded else inputs.images).path(image)
            items[split].append(shapes.item_of(key, (path,), drawing, pairs.problems.get(image, ""), image in embedded))
        known = class_files.given_or_found(self.classes, inputs)
        listing = shapes.listing_of(items, list(drawings.values()), known.names, "labelme")
        assert isinstance(listing.load, shapes.ShapeLoad)
        return dataclasses.replace(listing, load=_Load(listing.load))


@dataclasses.dataclass(frozen=True)
class _Load:
    load: shapes.ShapeLoad

    def __call__(self, item: Item, loader: Loader) -> Sample:
        if not item.data[-1]:
            return self.load(item, loader)
        return self.load.on_image(_decoded(read_json(item.files[0], _Embedded).image_data, "imageData"), item, loader)


def _is_labelme(folder: Folder, file: str) -> bool:
    return _KEY.search(folder.head(file)) is not None


def _holds_image(path: str) -> bool:
    try:
        return bool(read_json(path, _Embedded).image_data)
    except InputError:
        return False


def _decoded(text: str | None, what: str) -> bytes:
    try:
        if data := base64.b64decode(text or ""):
            return data
    except binascii.Error, ValueError:
        pass
    raise InputError(f"{what} is not an image in base64.")


def _parse(path: str) -> Drawing:
    file = read_json(path, _File)
    groups: dict[Any, list[Shape]] = {}
    points: list[_Shape] = []
    notes: list[tuple[Action, str, str]] = []
    for position, each in enumerate(file.shapes):
        if each.label == "__ignore__":
            notes.append(("dropped", "shape labelled __ignore__", f"shape {position}"))
        elif each.shape_type == "point" and each.group_id is not None and each.points:
            points.append(each)
        else:
            key = (position,) if each.group_id is None else (str(each.group_id), str(each.label))
            with about(f"{path}: shape {position}"):
                groups.setdefault(key, []).append(_shape(each))
    found = {key: parts[0] if len(parts) == 1 else shapes.merged(parts) for key, parts in groups.items()}
    owners = {key[0]: shape for key, shape in reversed(found.items())}
    for each in points:
        if (group := str(each.group_id)) not in owners:
            owners[group] = found[group,] = Shape("object")
        owners[group].points = (owners[group].points or {}) | {str(each.label): (*each.points[0], 2.0)}
    return Drawing.of(
        list(found.values()),
        image=(file.image_path or "").replace("\\", "/").rpartition("/")[2],
        size=(int(file.image_height or 0), int(file.image_width or 0)),
        tags=tuple(name for name, is_set in (file.flags or {}).items() if is_set is True and name != "__ignore__"),
        has_masks=any(each.shape_type in _AREAS for each in file.shapes),
        notes=tuple(notes),
    )


def _shape(given: _Shape) -> Shape:
    kind, flat = given.shape_type, [value for point in given.points for value in point]
    values: dict[str, shapes.Value] = {name: on for name, on in (given.flags or {}).items() if isinstance(on, bool)}
    shape = Shape(str(given.label).strip(), shapes.box_around([flat]), values=values or None)
    if not shape.name:
        raise InputError("it has no label.")
    if shape.box is None:
        return shape
    if kind == "rectangle":
        shape.polygons = [shapes.corners(shape.box)]
    elif kind == "circle":
        if len(given.points) != 2:
            raise InputError(f"a circle has its centre and one point on it, but this has {len(given.points)} points.")
        radius = math.dist(*given.points)
        shape.polygons = [shapes.ellipse(*given.points[0], radius, radius)]
        shape.box = shapes.box_around(shape.polygons)
    elif kind == "mask":
        left, top = (int(min(max(value, -1e9), 1e9)) for value in shape.box[:2])
        shape.patches = [shapes.Patch(left, top, _decoded(given.mask, "its mask"))]
    elif kind in ("point", "points"):
        shape.box, shape.points = None, {str(at): (x, y, 2.0) for at, (x, y) in enumerate(given.points)}
    elif kind in _AREAS:
        shape.polygons = [flat]
    elif kind in ("line", "linestrip"):
        shape.box = shapes.at_least_a_pixel(shape.box)
    else:
        raise InputError(f"the shape_type {kind!r} is not known.")
    return shape
