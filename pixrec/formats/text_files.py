"""Text, XML, YAML and CSV files as people save them."""

import csv
import io
import json
import math
import re
import unicodedata
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

from pixrec import limits
from pixrec.errors import InputError
from pixrec.records import storage

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

_MAYBE_THOUSANDS = re.compile(r"-?[1-9]\d{0,2},\d{3}")
_TITLE_ROWS = 20


def read_text(path: str) -> str:
    data = storage.read(path)
    try:
        return data.decode(json.detect_encoding(data)).replace("\ufeff", "")
    except UnicodeError:
        raise InputError(f"{path}: the text is not UTF-8. Save the file as UTF-8.") from None


def read_lines(path: str) -> list[str]:
    """The lines that are not blank, without the space around them."""
    return [stripped for line in read_text(path).splitlines() if (stripped := line.strip())]


def number(text: str | None, what: str) -> float:
    """A finite number, with a decimal point or comma."""
    try:
        value = float(text or "")
    except ValueError:
        plain = clean(text).replace("\u2212", "-")
        if _MAYBE_THOUSANDS.fullmatch(plain):
            raise InputError(f"{what} is {plain!r}, whose comma may mark thousands or decimals. Use a point.") from None
        try:
            value = float(plain.replace(",", "."))
        except ValueError:
            value = math.nan
    if not math.isfinite(value):
        raise InputError(f"{what} is {clean(text)[:40]!r}, but must be a number.")
    return value


def clean(text: str | None) -> str:
    return (text or "").replace("\ufeff", "").strip()


def class_name(text: str) -> str:
    """One spelling for names that look the same: macOS decomposes accents, and web pages leave no-break spaces."""
    return text.strip() if text.isascii() else unicodedata.normalize("NFC", clean(text)).replace("\xa0", " ")


def is_true(text: str | None) -> bool:
    return clean(text).lower() in ("1", "1.0", "true", "yes")


def xml_children(path: str) -> Iterator[Element]:
    """Each child of the root as soon as it is whole, so that a large file is never all in memory as a tree."""
    from xml.etree import ElementTree

    depth = 0
    try:
        for event, element in ElementTree.iterparse(io.BytesIO(_xml_bytes(path)), ("start", "end")):
            depth += 1 if event == "start" else -1
            if depth > limits.MAX_NESTING:
                raise _too_deep(path)
            if depth == 1 and event == "end":
                yield element
                element.clear()
    except InputError:
        raise
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise _bad_xml(path, error) from None


def read_xml(path: str) -> Element:
    from xml.etree import ElementTree

    data = _xml_bytes(path)
    try:
        root = ElementTree.fromstring(data)
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise _bad_xml(path, error) from None
    level = [root]
    for _ in range(limits.MAX_NESTING):
        if not (level := [child for parent in level for child in parent if len(child)]):
            return root
    raise _too_deep(path)


def _xml_bytes(path: str) -> bytes:
    data = storage.read(path)
    if b"<!ENTITY" in data.replace(b"\0", b""):
        raise InputError(f"{path}: it declares XML entities, which are never expanded. Write their text out.")
    return data.removeprefix(b"\xef\xbb\xbf").lstrip()


def _bad_xml(path: str, error: Exception) -> InputError:
    return InputError(f"{path}: the XML cannot be read: {error}. Fix the file, and save it as UTF-8.")


def _too_deep(path: str) -> InputError:
    return InputError(f"{path}: it is nested more than {limits.MAX_NESTING} levels deep, which annotations never are.")


def read_yaml(path: str) -> Any:
    """Lists, dicts and text only: no tag is acted on, and a class called "no" or "007" keeps its name."""
    import yaml

    text = read_text(path)
    if len(text) > limits.MAX_YAML_BYTES:
        raise InputError(f"{path}: it is over the limit of {limits.MAX_YAML_BYTES:,} bytes for a YAML file.")
    loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
    try:
        depth = 0
        for event in yaml.parse(text, loader):
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if depth > limits.MAX_NESTING:
                raise _too_deep(path)
        return yaml.load(text, loader)
    except yaml.YAMLError as error:
        raise InputError(f"{path}: the YAML cannot be read: {' '.join(str(error).split())}. Fix the file.") from None


def table_rows(text: str, is_header: Callable[[list[str]], bool]) -> Iterator[tuple[int, list[str]]]:
    """The header and each row that is not empty, with line numbers. The header shows which separator is in use."""
    lines = io.StringIO(text, newline="").readlines()
    for start, line in enumerate(lines[:_TITLE_ROWS]):
        for separator in ",;\t|":
            if is_header(next(csv.reader([line[:100_000]], delimiter=separator, skipinitialspace=True), [])):
                reader = csv.reader(lines[start:], delimiter=separator, skipinitialspace=True)
                try:
                    for row in reader:
                        if any(cells := [cell.strip() for cell in row]):
                            yield start + reader.line_num, cells
                except csv.Error as error:
                    raise InputError(f"line {start + reader.line_num}: {error}. Is a quote left open?") from None
                return


def column_name(cell: str) -> str:
    """A header cell without letter case, punctuation or a unit in brackets."""
    return re.sub(r"\(.*\)|[\W_]", "", cell.lower())
