"""JSON files as tools write them."""

import json
import re

import msgspec

from pixrec.errors import InputError
from pixrec.records import storage

_STRING_OR_NON_FINITE = re.compile(rb'("(?:[^"\\]++|\\.)*+")|NaN|-?Infinity')
_BYTE_OFFSET = re.compile(r"\(byte (\d+)\)")


def read_json[T](path: str, type: type[T]) -> T:
    """Parses a file into `type`. Numbers in quotes are accepted, and NaN reads as null."""
    data = storage.read(path)
    try:
        if (encoding := json.detect_encoding(data)) != "utf-8":
            data = data.decode(encoding).encode()
        try:
            return msgspec.json.decode(data, type=type, strict=False)
        except msgspec.ValidationError:
            raise
        except msgspec.DecodeError:
            # Python's own json module writes NaN, which is not JSON.
            if b"NaN" not in data and b"Infinity" not in data:
                raise
            data = _STRING_OR_NON_FINITE.sub(lambda found: found[1] or b"null", data)
            return msgspec.json.decode(data, type=type, strict=False)
    except UnicodeError:
        raise InputError(f"{path}: the text is not UTF-8. Save the file as UTF-8.") from None
    except RecursionError:
        raise InputError(f"{path}: the JSON is nested far deeper than annotations ever are.") from None
    except msgspec.DecodeError as error:
        offset = _BYTE_OFFSET.search(str(error))
        line = data.count(b"\n", 0, int(offset[1])) + 1 if offset else 0
        raise InputError(
            f"{path}{f', line {line}' if line else ''}: {error}. Fix the file or export it again."
        ) from None
