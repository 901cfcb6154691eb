"""CSV files with a row for each box, or for each label of an image."""

import csv
import dataclasses
import re
from collections.abc import Iterator, Mapping

from pixrec.errors import InputError, about
from pixrec.formats import class_files, indexed, shapes
from pixrec.formats.base import Format, Inputs
from pixrec.formats.files import Folder, samples, stem_of
from pixrec.formats.shapes import Drawing, Shape
from pixrec.formats.source import Listing, Scanner
from pixrec.formats.text_files import column_name, is_true, number, read_lines, read_text, table_rows

# The names of each column, the most telling first, without letter case or punctuation.
_HEADINGS = {
    "image": "filename filepath imagepath imagefile imagename imgpath imgname file path image img "
    "imageid imgid frame idcode id",
    "label": "classname labelname categoryname class label category classes labels name species breed target "
    "diagnosis choice classid labelid categoryid",
    "split": "split subset set",
    "left": "xmin x1 left xtl bboxxmin minx",
    "top": "ymin y1 top ytl bboxymin miny",
    "right": "xmax x2 right xbr bboxxmax maxx",
    "bottom": "ymax y2 bottom ybr bboxymax maxy",
    "x": "bboxx boxx x",
    "y": "bboxy boxy y",
    "centre x": "cx xcenter centerx xcentre centrex xc",
    "centre y": "cy ycenter centery ycentre centrey yc",
    "box width": "bboxwidth boxwidth bboxw boxw w",
    "box height": "bboxheight boxheight bboxh boxh h",
    "width": "imagewidth imgwidth width",
    "height": "imageheight imgheight height",
    "bbox": "bbox",
    "confidence": "confidence score",
    "is_crowd": "iscrowd isgroupof",
    "difficult": "difficult isdifficult",
    "truncated": "truncated istruncated",
    "occluded": "occluded isoccluded",
}
_NAMES = {role: names.split() for role, names in _HEADINGS.items()}
_FLAGS = ("is_crowd", "difficult", "truncated", "occluded")
_UNREAD = {"encodedpixels", "rle", "rlemask", "predictionstring", "boxesstring"}
"""Kaggle's columns of masks, and of all an image's boxes."""
_ROBOFLOW_RETINANET = re.compile(r"[^,\r\n]+\.\w+(,[-\d.]*){4},[^,\r\n]*([\r\n]|$)")
_EXAMPLE = "filename,class,xmin,ymin,xmax,ymax or filename,label"
# Fractions of an image can overshoot it a little.
_MOST_NORMALISED = 1.5


class Csv(Format):
    """Columns are found by their headings. Boxes are in pixels, or all in fractions of the image."""

    @staticmethod
    def evidence(folder: Folder) -> list[str]:
        files = [
            file for file in samples(folder.ending(".csv", ".tsv"), 50) if "submission" not in stem_of(file).lower()
        ]
        heads = {file: next(_rows(file, folder.head(file).decode(errors="replace")), (0, []))[1] for file in files}
        return [file for file, head in heads.items() if len(head) > 1 and _UNREAD.isdisjoint(map(column_name, head))]

    def listing(self, inputs: Inputs, scanner: Scanner) -> Listing:
        files = list(inputs.annotations.files) if inputs.is_file else self.evidence(inputs.annotations)
        if not files:
            raise InputError(f"Found no CSV file with a header such as {_EXAMPLE} in {inputs.annotations.root}.")
        known = class_files.given_or_found(self.classes, inputs).names
        meanings = {} if any(name.isdigit() for name in known.values()) else {str(n): e for n, e in known.items()}
        meanings |= _open_images_names(inputs.root)
        unread: dict[str, None] = {}
        items, drawings = indexed.items_of(
            files, lambda path: _parse(path, known, meanings, unread), inputs, self.split, scanner
        )
        for heading in unread if items else ():
            scanner.note(next(iter(items)), "noted", "column that is not read", heading)
        return shapes.listing_of(items, drawings, known, "CSV")


def _open_images_names(folder: Folder) -> dict[str, str]:
    """Open Images labels with codes such as /m/07j7r, and lists their names in a file of its own."""
    names: dict[str, str] = {}
    for file in (file for file in folder.ending(".csv") if "class" in stem_of(file).lower()):
        if re.match(rb"(LabelName,DisplayName\s+)?/[mg]/", folder.head(file, 64)):
            names |= {row[0]: row[1] for row in csv.reader(read_lines(folder.path(file))) if len(row) == 2}
    return names


def _rows(path: str, text: str) -> Iterator[tuple[int, list[str]]]:
    """The header, then the rows."""
    if stem_of(path) == "_annotations" and _ROBOFLOW_RETINANET.match(text):
        rows = table_rows(f"filename,xmin,ymin,xmax,ymax,class\n{text}", _is_header)
        return ((line - 1, cells) for line, cells in rows)
    if next(table_rows(text, _is_header), None):
        return table_rows(text, _is_header)
    # A test set may be nothing but a column of images.
    return table_rows(text, lambda cells: len(cells) == 1 and "image" in _columns(cells))


def _columns(header: list[str]) -> dict[str, int]:
    names = [column_name(cell) for cell in header]
    found = {role: next((names.index(each) for each in own if each in names), None) for role, own in _NAMES.items()}
    return {role: column for role, column in found.items() if column is not None}


def _is_header(cells: list[str]) -> bool:
    columns = _columns(cells)
    # A list of classes has id and name too.
    is_list = {column_name(cell) for cell in cells} <= {"id", "name", "r", "g", "b", ""}
    return "image" in columns and len(cells) > 1 and not is_list


@dataclasses.dataclass
class _Entry:
    size: tuple[int, int] = (0, 0)
    shapes: list[Shape] = dataclasses.field(default_factory=list)
    tags: dict[str, None] = dataclasses.field(default_factory=dict)
    problem: str = ""


def _parse(
    path: str, known: Mapping[int, str], meanings: Mapping[str, str], unread: dict[str, None]
) -> Iterator[tuple[str, Drawing]]:
    entries: dict[tuple[str, str], _Entry] = {}
    text = read_text(path)
    with about(path):
        rows = _rows(path, text)
        _, header = next(rows, (0, []))
        if not header:
            raise InputError(f"found no header row. Begin the file with one such as {_EXAMPLE}.")
        table = _Table(header, known, meanings)
        unread |= dict.fromkeys(table.unread)
        for line, cells in rows:
            cells += [""] * (len(header) - len(cells))
            if cells == header or (cells[0].startswith("#") and not any(cells[1:])):
                continue
            if not (image := table.text(cells, "image")):
                raise InputError(f"line {line} names no image. Fill it in, or remove the row.")
            if (entry := entries.get(key := (table.text(cells, "split"), image))) is None:
                entry = entries[key] = _Entry()
            try:
                table.add(cells, entry)
            except InputError as error:
                entry.problem = entry.problem or f"{path}, line {line}: {error}"
    highest = max((max(each.box) for entry in entries.values() for each in entry.shapes if each.box), default=0)
    for (split, image), entry in entries.items():
        drawing = Drawing.of(
            entry.shapes,
            image=image,
            size=entry.size,
            tags=tuple(entry.tags),
            lacks_tags=not entry.tags and (bool(table.marks) or "confidence" in table.columns),
            is_normalised=highest <= _MOST_NORMALISED,
            problem=entry.problem,
        )
        yield split, drawing


class _Table:
    def __init__(self, header: list[str], known: Mapping[int, str], meanings: Mapping[str, str]) -> None:
        if packed := [cell for cell in header if column_name(cell) in _UNREAD]:
            raise InputError(f"the masks or boxes in the column {packed[0]} are not read. Convert them to COCO.")
        self.header, self.columns = header, _columns(header)
        self.names = meanings
        self.box = self._box_roles()
        self.flags = [flag for flag in _FLAGS if flag in self.columns]
        self.only_class = next(iter(known.values())) if len(known) == 1 else "object"
        spare = [cell for at, cell in enumerate(header) if cell and at not in self.columns.values()]
        if self.box and "label" not in self.columns and spare and len(known) != 1:
            raise InputError(
                f"no column is headed class or label. If it is one of {', '.join(spare)}, rename it; "
                "if all boxes have one class, pass its name as --classes."
            )
        used = [self.columns.get(role) for role in ("image", "split", "width", "height")]
        # With no label column, each of the other columns is a class, marked 0 or 1.
        is_marked = not self.box and "label" not in self.columns
        self.marks = [at for at, cell in enumerate(header) if is_marked and cell and at not in used]
        self.unread = [] if is_marked else spare

    def _box_roles(self) -> tuple[str, ...]:
        columns = self.columns
        if columns.keys() >= {"left", "top", "right", "bottom"}:
            return "left", "top", "right", "bottom"
        for corner in (("centre x", "centre y"), ("x", "y"), ("left", "top")):
            if columns.keys() >= set(corner):
                if "box width" not in columns and columns.keys() >= {"width", "height"}:
                    names = [column_name(cell) for cell in self.header]
                    for side in (side for side in ("width", "height") if side in names):
                        columns[f"box {side}"] = names.index(side)
                        if columns[side] == columns[f"box {side}"]:
                            del columns[side]
                if columns.keys() >= {"box width", "box height"}:
                    return *corner, "box width", "box height"
        if "bbox" in columns:
            return ("bbox",)
        if partial := [
            self.header[columns[role]] for role in ("left", "top", "right", "bottom", "x") if role in columns
        ]:
            raise InputError(
                f"the header has {', '.join(partial)}, but a box needs xmin, ymin, xmax, ymax or x, y, w, h."
            )
        return ()

    def text(self, cells: list[str], role: str) -> str:
        return cells[self.columns[role]] if role in self.columns else ""

    def add(self, cells: list[str], entry: _Entry) -> None:
        if any(cells[len(self.header) :]):
            raise InputError(
                f"it has {len(cells)} cells, but the header has {len(self.header)}. Quote those with commas."
            )
        label = self.text(cells, "label")
        if label.startswith(("[", "{")) and label.endswith(("]", "}")) and ("'" in label or '"' in label):
            raise InputError(
                f"the class is {label[:40]!r}, which is a list or JSON. Separate several classes with ;. "
                "From Label Studio, export boxes as COCO."
            )
        label = self.names.get(label, label)
        if entry.size == (0, 0):
            height, width = (int(number(self.text(cells, side) or "0", side)) for side in ("height", "width"))
            entry.size = (height, width)
        confidence = self.text(cells, "confidence")
        if not self.box:
            # Open Images marks a class that was checked and is absent with a confidence of 0.
            if label and (not confidence or number(confidence, "the confidence")):
                entry.tags |= {self.names.get(each, each): None for each in re.split(r"\s*[|;]\s*", label) if each}
            entry.tags |= {self.header[at]: None for at in self.marks if _is_marked(cells[at], self.header[at])}
        elif any(texts := [cells[self.columns[role]] for role in self.box]):
            if not label and "label" in self.columns:
                raise InputError("the box has no class.")
            values: dict[str, shapes.Value] = {flag: is_true(self.text(cells, flag)) for flag in self.flags}
            if confidence:
                values["scores"] = number(confidence, "the confidence")
            entry.shapes.append(Shape(label or self.only_class, self._box(texts), values=values or None))

    def _box(self, texts: list[str]) -> shapes.Box:
        if self.box == ("bbox",) and len(texts := re.split(r"[,;\s]+", texts[0].strip("[]() "))) != 4:
            raise InputError("bbox must be [x, y, width, height].")
        x, y, third, fourth = (number(text, "a coordinate") for text in texts)
        if self.box[-1] == "bottom":
            return x, y, third, fourth
        if self.box[0] == "centre x":
            x, y = x - third / 2, y - fourth / 2
        return x, y, x + third, y + fourth


def _is_marked(cell: str, heading: str) -> bool:
    if not is_true(cell) and cell.lower() not in ("", "0", "0.0", "-1", "false", "no"):
        raise InputError(f"{heading} is {cell!r}, not 0 or 1. If that column holds the class, head it label.")
    return is_true(cell)
