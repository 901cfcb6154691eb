"""CVAT's XML for images."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from pixrec import limits
from pixrec.errors import InputError, about
from pixrec.findings import Action
from pixrec.formats import class_files, indexed, shapes
from pixrec.formats.base import Format, Inputs
from pixrec.formats.files import Folder, samples
from pixrec.formats.shapes import Drawing, Shape
from pixrec.formats.source import Listing, Scanner
from pixrec.formats.text_files import clean, is_true, number, xml_children

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

_ROOT_TAG = re.compile(rb"<annotations[\s>]")
_SHAPES = ("box", "polygon", "polyline", "points", "ellipse", "mask", "skeleton")


class Cvat(Format):
    """The export "CVAT for images" of a task or a project. See `Format` for the arguments."""

    @staticmethod
    def evidence(folder: Folder) -> list[str]:
        return [file for file in samples(folder.ending(".xml"), 20) if _ROOT_TAG.search(folder.head(file))]

    def listing(self, inputs: Inputs, scanner: Scanner) -> Listing:
        files = list(inputs.annotations.files) if inputs.is_file else self.evidence(inputs.annotations)
        if not files:
            raise InputError(f"Found no XML file with <annotations> in {inputs.annotations.root}.")
        parser = _Parser()
        items, drawings = indexed.items_of(files, parser.parse, inputs, self.split, scanner)
        known = (
            dict(enumerate(parser.labels)) if self.classes is None else class_files.given_classes(self.classes).names
        )
        return shapes.listing_of(items, drawings, known, "CVAT")


class _Parser:
    def __init__(self) -> None:
        self.labels: dict[str, None] = {}
        self._types: dict[str, str] = {}

    def parse(self, path: str) -> Iterator[tuple[str, Drawing]]:
        for element in xml_children(path):
            if element.tag == "meta":
                self._declare(element)
            elif element.tag == "track":
                raise InputError(f'{path} holds tracks of a video. Export the task as "CVAT for images".')
            elif element.tag == "image":
                name, subset = clean(element.get("name")), element.get("subset", "")
                try:
                    with about(path):
                        drawing = self._drawing(element, name)
                except InputError as error:
                    drawing = Drawing(name, problem=str(error))
                yield "" if subset == "default" else subset, drawing

    def _declare(self, meta: Element) -> None:
        for label in meta.iterfind(".//labels/label"):
            if not clean(label.findtext("parent")):  # The points of a skeleton are labels too.
                self.labels[clean(label.findtext("name"))] = None
            for attribute in label.iterfind("attributes/attribute"):
                self._types[clean(attribute.findtext("name"))] = clean(attribute.findtext("input_type"))

    def _drawing(self, image: Element, name: str) -> Drawing:
        groups: dict[tuple[str, str] | int, list[Shape]] = {}
        tags: dict[str, None] = {}
        notes: list[tuple[Action, str, str]] = []
        for position, element in enumerate(image):
            label = clean(element.get("label"))
            if not label or element.tag not in ("tag", *_SHAPES):
                notes.append(("dropped", "shape with no label, or of a kind that is not read", f"<{element.tag}>"))
            elif element.tag == "tag":
                tags[label] = None
            else:
                with about(f"<{element.tag}> {position}"):
                    shape = _shape(element, label)
                    shape.values = self._values(element)
                # A group joins the parts of one object. Boxes in a group are separate objects that belong together.
                group = element.get("group_id", "0") if element.tag != "box" else "0"
                groups.setdefault(position if group == "0" else (group, label), []).append(shape)
        height, width = (int(number(image.get(side) or "0", side)) for side in ("height", "width"))
        found = [parts[0] if len(parts) == 1 else shapes.merged(parts) for parts in groups.values()]
        return Drawing.of(found, image=name, size=(height, width), tags=tuple(tags), notes=tuple(notes))

    def _values(self, element: Element) -> dict[str, shapes.Value]:
        values: dict[str, shapes.Value] = {"occluded": element.get("occluded") == "1"}
        for attribute in element.findall("attribute"):
            name, text = clean(attribute.get("name")), clean(attribute.text)
            if name in ("difficult", "is_crowd", "iscrowd") or self._types.get(name) == "checkbox":
                values[name.replace("iscrowd", "is_crowd")] = is_true(text)
            elif text:
                values[name] = number(text, name) if self._types.get(name) == "number" or name == "scores" else text
        return values


def _shape(element: Element, label: str) -> Shape:
    def numbers(*names: str) -> list[float]:
        return [number(element.get(name), name) for name in names]

    degrees = number(element.get("rotation") or "0", "rotation") % 360
    if element.tag == "box":
        left, top, right, bottom = numbers("xtl", "ytl", "xbr", "ybr")
        if not degrees:
            return Shape(label, (left, top, right, bottom))
        outline = shapes.turned_box((left, top, right, bottom), degrees)
    elif element.tag == "ellipse":
        x, y, radius_x, radius_y = numbers("cx", "cy", "rx", "ry")
        outline = shapes.turned(shapes.ellipse(x, y, radius_x, radius_y), x, y, degrees)
    elif element.tag == "mask":
        return Shape(
            label, patches=[_patch(element.get("rle", ""), *map(int, numbers("left", "top", "width", "height")))]
        )
    elif element.tag == "skeleton":
        return Shape(label, points={clean(each.get("label")): _keypoint(each) for each in element.findall("points")})
    else:
        outline = _coordinates(element)
    box = shapes.box_around([outline])
    if element.tag == "points":
        return Shape(
            label, points={str(at // 2): (outline[at], outline[at + 1], 2.0) for at in range(0, len(outline), 2)}
        )
    if element.tag == "polyline":
        return Shape(label, box and shapes.at_least_a_pixel(box))
    return Shape(label, box, [outline])


def _coordinates(element: Element) -> list[float]:
    texts = element.get("points", "").strip("; ").replace(";", ",").split(",")
    if len(texts) % 2:
        raise InputError('its points must be pairs, as in "1,2;3,4".')
    return [number(text, "a coordinate") for text in texts]


def _keypoint(element: Element) -> tuple[float, float, float]:
    if element.get("outside") == "1":
        return 0, 0, 0
    x, y, *_ = _coordinates(element)
    return x, y, 1 if element.get("occluded") == "1" else 2


def _patch(text: str, left: int, top: int, width: int, height: int) -> shapes.Patch:
    runs = [int(number(each, "a run length")) for each in text.split(",")]
    is_small = max(abs(left), abs(top)) <= limits.MAX_SIDE and sum(runs) <= limits.MAX_PIXELS
    if min(width, height) <= 0 or min(runs) < 0 or sum(runs) != width * height or not is_small:
        raise InputError(f"its runs sum to {sum(runs)}, but it is {width} wide x {height} high at ({left}, {top}).")
    return shapes.Patch(left, top, runs=runs, width=width)
