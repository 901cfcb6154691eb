"""Class names, and the colours of masks, wherever tools put them."""

import dataclasses
import re
from collections.abc import Iterable, Mapping
from typing import Any

from pixrec.errors import InputError, about
from pixrec.formats.base import ClassNames, Inputs
from pixrec.formats.files import Folder
from pixrec.formats.json_files import read_json
from pixrec.formats.source import Class, is_background
from pixrec.formats.text_files import class_name, column_name, number, read_lines, read_text, read_yaml, table_rows

Colour = tuple[int, int, int]

_FILE_NAME = re.compile(
    r"(.*/)?([^/]*\.(names|labels|pbtxt)|_?(classes|class_?names|class_dict|labels|label_?map|label_colou?rs)\.txt"
    r"|_?(classes|class_dict)\.csv|notes\.json|id2label\.json)",
    re.IGNORECASE,
)
_CVAT_LINE = re.compile(r"(?P<name>[^:]+):\s*(?:(?P<r>\d+)\s*,\s*(?P<g>\d+)\s*,\s*(?P<b>\d+))?\s*:.*:.*")
_COLOUR_FIRST = re.compile(r"(?P<r>\d+)[\s,]+(?P<g>\d+)[\s,]+(?P<b>\d+)[\s,]+(?P<name>.+)")
_NAME_FIRST = re.compile(r"(?P<name>.+?)[\s,:]+(?P<r>\d+)[\s,]+(?P<g>\d+)[\s,]+(?P<b>\d+)")
_ID_FIRST = re.compile(r"(\d{1,9})\s*[:,\s]\s*(\S.*)")
_NAME_COLUMNS = ("name", "class", "classname", "label", "classnames")
_ID_COLUMNS = ("id", "pixelvalue", "index", "classid", "value")


@dataclasses.dataclass(frozen=True)
class ClassFile:
    names: dict[int, str] = dataclasses.field(default_factory=dict)
    colours: dict[Colour, int] = dataclasses.field(default_factory=dict)
    origin: str = "--classes"

    def __post_init__(self) -> None:
        self.names.update({label: class_name(name) for label, name in self.names.items()})


def is_class_file(file: str) -> bool:
    return _FILE_NAME.fullmatch(file) is not None


def given_or_found(given: ClassNames | None, inputs: Inputs) -> ClassFile:
    return given_classes(given) if given is not None else next(iter(found_classes(inputs)), ClassFile())


def given_classes(given: ClassNames) -> ClassFile:
    if isinstance(given, str):
        if not (found := read_class_file(given)).names:
            raise InputError(f"{given} lists no class names. Put one on each line.")
        return found
    assert isinstance(given, Iterable)
    return ClassFile(dict(given) if isinstance(given, Mapping) else dict(enumerate(given)))


def found_classes(inputs: Inputs) -> list[ClassFile]:
    """The class files of a dataset: those with the labels first, and the shallowest of those first."""
    folders: list[Folder] = [inputs.labels, inputs.root] if inputs.labels else [inputs.root]
    paths = [
        folder.path(file)
        for folder in folders
        for file in sorted(
            filter(is_class_file, folder.ending(".txt", ".names", ".labels", ".pbtxt", ".csv", ".json")),
            key=lambda file: (file.endswith(".json"), file.count("/")),
        )
    ]
    return [found for path in dict.fromkeys(paths) if (found := read_class_file(path)).names]


def read_class_file(path: str) -> ClassFile:
    suffix = path.rpartition(".")[2].lower()
    if suffix in ("yaml", "yml", "json"):
        content = read_json(path, object) if suffix == "json" else read_yaml(path)
        if isinstance(content, dict):
            content = content.get("names") or content.get("categories") or content
        return ClassFile(names_in(content, path), origin=path)
    if suffix == "pbtxt":
        from pixrec.formats import pbtxt

        return ClassFile({each.id: each.name for each in pbtxt.read(path)}, origin=path)
    if suffix == "csv":
        return _from_table(path)
    return _from_lines(read_lines(path), path)


def names_in(content: Any, path: str) -> dict[int, str]:
    """From a list of names, names by id, or a list of objects that have both."""
    if isinstance(content, list):
        pairs = [
            (each.get("id", at), each.get("name")) if isinstance(each, dict) else (at, each)
            for at, each in enumerate(content)
        ]
    else:
        pairs = list(content.items()) if isinstance(content, dict) else [(None, None)]
    if not all(isinstance(key, str | int) and isinstance(name, str | int) for key, name in pairs) or not all(
        re.fullmatch(r"\d{1,9}", str(key)) for key, _ in pairs
    ):
        raise InputError(f"{path}: the class names must be a list, or a mapping from ids to names.")
    return {int(key): str(name).strip() for key, name in pairs}


def _from_lines(lines: list[str], path: str) -> ClassFile:
    # A class may be called "#", but a comment has more to it. labelme counts from -1, which is __ignore__.
    lines = [line for line in lines if not re.match(r"#\s*\S", line) and line != "__ignore__"]
    for pattern in (_CVAT_LINE, _COLOUR_FIRST, _NAME_FIRST):
        if len(rows := [row for line in lines if (row := pattern.fullmatch(line))]) == len(lines):
            colours = {(int(row["r"]), int(row["g"]), int(row["b"])): at for at, row in enumerate(rows) if row["r"]}
            return ClassFile({at: row["name"].strip() for at, row in enumerate(rows)}, colours, path)
    if any(line.endswith("::") or _CVAT_LINE.fullmatch(line) for line in lines):
        odd = next(line for line in lines if not _CVAT_LINE.fullmatch(line))
        raise InputError(f"{path}: the line {odd[:80]!r} must be like name:128,0,0::, or every line a bare name.")
    numbered = {int(row[1]): row[2] for line in lines if (row := _ID_FIRST.fullmatch(line))}
    # "10 euro" and "20 euro" are names. Ids start at 0 or 1, and names do not repeat.
    if len(set(numbered.values())) == len(lines) > 1 and min(numbered) <= 1:
        return ClassFile(numbered, origin=path)
    return ClassFile(dict(enumerate(lines)), origin=path)


def _from_table(path: str) -> ClassFile:
    rows = table_rows(read_text(path), lambda cells: any(column_name(cell) in _NAME_COLUMNS for cell in cells))
    header = [column_name(cell) for cell in next(rows, (0, []))[1]]
    if not set(header) <= {*_NAME_COLUMNS, *_ID_COLUMNS, "r", "g", "b", "red", "green", "blue", ""}:
        return ClassFile()
    found = ClassFile(origin=path)
    for position, (line, cells) in enumerate(rows):
        row = dict(zip(header, cells, strict=False))
        with about(f"{path}, line {line}"):
            label = next((int(number(row[key], key)) for key in _ID_COLUMNS if key in row), position)
            found.names[label] = class_name(next((row[key] for key in _NAME_COLUMNS if key in row), str(label)))
            if row.keys() & {"r", "red"}:
                red, green, blue = (int(number(row.get(key, row.get(key[0])), key)) for key in ("red", "green", "blue"))
                found.colours[red, green, blue] = label
    return found


def numbered(used: Iterable[str], known: Mapping[int, str], first: int) -> list[Class]:
    """Classes for annotations that go by name: the known ones in their order, then the rest sorted.

    Ids count from `first`, except that a known background keeps its 0.
    """
    lowest = min((label for label, name in known.items() if not (label == 0 and is_background(name))), default=first)
    shift = max(first - lowest, 0) if first else -min(known, default=0)
    labels = {name: label for label, name in sorted(known.items(), reverse=True)}
    classes = [Class(label + shift, name, (label,)) for name, label in labels.items()]
    rest = sorted(set(used) - labels.keys(), key=lambda name: (len(name) if name.isdigit() else 1 << 30, name))
    start = max((each.id + 1 for each in classes), default=first)
    return sorted(classes, key=lambda each: each.id) + [Class(at, name) for at, name in enumerate(rest, start)]
