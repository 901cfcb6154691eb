"""Files of intrinsics and of poses."""

import math
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from pixrec.codecs.header import Array, Size
from pixrec.errors import InputError, about
from pixrec.formats import text_files
from pixrec.formats.json_files import read_json
from pixrec.records import storage
from pixrec.values import Camera

_NUMBER = re.compile(r"[-+\u2212]?(?:[\d.]|nan\b|inf)", re.IGNORECASE)
_LOST = re.compile(r"[-+]?(nan|inf(inity)?|1\.#\w+)", re.IGNORECASE)
_MATRIX_NAMES = ("intrinsic_matrix", "k", "camera_matrix", "intrinsics", "cam_k")
_INTRINSIC_COLUMNS = ("fx", "fy", "cx", "cy")
_POSE_COLUMNS = ("tx", "ty", "tz", "qx", "qy", "qz", "qw")
_ALIASES = {"x": "tx", "y": "ty", "z": "tz", "t": "timestamp", "time": "timestamp"}


class Intrinsics(NamedTuple):
    K: list[Any]
    size: Size | None = None
    """That of the images that K is for, if the file says."""


class Trajectory(NamedTuple):
    poses: Array
    """From the camera to the world, of shape (poses, 4, 4). One with a NaN is where tracking was lost."""
    times: list[float] | None


def _rows(path: str, columns: Sequence[str]) -> list[list[float]]:
    """The numbers on each line, without comments and titles. Under a heading that names `columns`, those in order."""
    rows: list[list[float]] = []
    order: list[int] = []
    for number, line in enumerate(text_files.read_text(path).splitlines(), start=1):
        # A cell such as #N/A begins no comment.
        bare = re.sub(r"[\[\]\"]", " ", re.sub(r"(^|\s)#(?![A-Z/0]+[!?]?[,;\t]).*", "", line)).strip()
        # Commas part the numbers unless something else does, and then they are decimal commas.
        has_decimal_commas = "." not in bare and re.search(r"\d[\s;]+[-+]?\d", bare)
        cells = [cell for cell in re.split(r"[\s;]+" if has_decimal_commas else r"[\s;,]+", bare) if cell]
        with about(f"{path}, line {number}"):
            if heading := _order(line, columns):
                order = heading
            elif cells and (_NUMBER.match(cells[0]) or (order and any(map(_NUMBER.match, cells)))):
                if order and len(cells) <= max(order):
                    raise InputError(f"it has {len(cells)} values, which is fewer than the heading names.")
                chosen = [cells[each] for each in order] or cells
                rows.append(
                    [math.nan if _LOST.fullmatch(cell) else text_files.number(cell, "a value") for cell in chosen]
                )
    return rows


def _order(line: str, columns: Sequence[str]) -> list[int]:
    """Where a heading has these columns, after that of the time if there is one. Empty for any other line."""
    if columns[-1] not in line.lower().replace("_", ""):
        return []
    words = re.split(r"[\s;,]+", re.sub(r"\(.*?\)|\[\w*\]", "", line).strip("# \t"))
    names = [_ALIASES.get(name, name) for word in words if (name := text_files.column_name(word))]
    # A comment may mention the columns among other words, which then say nothing of their places.
    if not {*columns} <= {*names} or (line.lstrip().startswith("#") and not {*names} <= {*columns, "timestamp"}):
        return []
    has_time = columns is _POSE_COLUMNS and "timestamp" in names
    return [names.index(name) for name in ("timestamp",) * has_time + tuple(columns)]


def read_intrinsics(source: storage.PathLike | Sequence[float]) -> Intrinsics:
    """From fx, fy, cx, cy or a matrix: as numbers, as text, or in a text or JSON file."""
    if isinstance(source, str) and _NUMBER.match(source) and "," in source and not storage.is_file(source):
        source = [text_files.number(cell, "a number in --intrinsics") for cell in source.split(",")]
    path = "" if isinstance(source, Sequence | np.ndarray) and not isinstance(source, str) else storage.absolute(source)
    numbers: Any = source
    size = None
    if path.lower().endswith(".json"):
        numbers, size = _from_json(read_json(path, object))
    elif path:
        numbers = [number for row in _rows(path, _INTRINSIC_COLUMNS) for number in row]
    with about(path or "--intrinsics"):
        try:
            flat = np.array(numbers, np.float64).ravel()
            size = size and (int(size[0]), int(size[1]))
        except TypeError, ValueError:
            flat = np.zeros(0)
        if len(flat) not in (4, 9, 12, 16):
            raise InputError("expected fx,fy,cx,cy or a 3 x 3, 3 x 4 or 4 x 4 matrix.")
        matrix = flat if len(flat) == 4 else flat.reshape(3 if len(flat) < 16 else 4, -1)[:3, :3]
        if matrix.ndim == 2 and not matrix[:2, 2].any():
            matrix = matrix.T  # Open3D and MATLAB write it column by column.
        return Intrinsics(Camera(matrix, size=size or (1, 1)).K.tolist(), size)


def _from_json(content: Any) -> tuple[Any, Any]:
    if not isinstance(content, dict):
        return content, None
    named = {name.lower(): value for name, value in content.items()}
    if isinstance(named.get("camera"), dict):
        return _from_json(named["camera"])
    height, width = (named.get(side, named.get(side[0])) for side in ("height", "width"))
    size = (height, width) if height and width else None
    if "fx" in named and "fy" in named:
        centre = [named.get(f"c{axis}", named.get(f"pp{axis}")) for axis in "xy"]
        return [named["fx"], named["fy"], *centre], size
    return next((named[name] for name in _MATRIX_NAMES if name in named), ()), size


def read_poses(path: str) -> Trajectory:
    rows = _rows(path, _POSE_COLUMNS)
    lengths = [len(row) for row in rows]
    if lengths[:5] == [3, 4, 4, 4, 4] and lengths == lengths[:5] * (len(rows) // 5):  # A Redwood log.
        rows, lengths = [row for row in rows if len(row) == 4], [4]
    if set(lengths) == {4} and (len(rows) == 3 or len(rows) % 4 == 0):
        table = np.array(rows).reshape(-1, 12 if len(rows) == 3 else 16)
    elif len(set(lengths)) == 1 and lengths[0] in (7, 8, 12, 16):
        table = np.array(rows)
    else:
        raise InputError(
            f"{path}: expected poses as 4 x 4 matrices, as a Redwood .log, or one on each line: 12 or 16 numbers, "
            "or [timestamp] tx ty tz qx qy qz qw."
        )
    poses = np.tile(np.eye(4), (len(table), 1, 1))
    if table.shape[1] < 12:
        # All zeros, like NaN, is a lost frame.
        norms = np.linalg.norm(table[:, -4:], axis=1)
        if (wrong := (np.abs(norms - 1) > 0.05) & (norms > 0)).any():
            raise InputError(f"{path}: pose {wrong.argmax() + 1} does not end in a unit quaternion qx qy qz qw.")
        poses[:, :3, 3], poses[:, :3, :3] = table[:, -7:-4], _rotations(table[:, -4:])
    else:
        poses[:, : table.shape[1] // 4] = table.reshape(len(table), -1, 4)
    return Trajectory(poses, table[:, 0].tolist() if table.shape[1] == 8 else None)


def _rotations(xyzw: Array) -> Array:
    with np.errstate(invalid="ignore"):
        x, y, z, w = (xyzw / np.linalg.norm(xyzw, axis=1, keepdims=True)).T
    zero = np.zeros_like(x)
    cross = np.array([[zero, -z, y], [z, zero, -x], [-y, x, zero]]).transpose(2, 0, 1)
    rotations: Array = np.eye(3) + 2 * w[:, None, None] * cross + 2 * cross @ cross
    return rotations
