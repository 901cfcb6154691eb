"""The rows of one YOLO label file."""

import dataclasses
import math

from pixrec.errors import InputError
from pixrec.formats import shapes
from pixrec.formats.shapes import Drawing, Shape
from pixrec.formats.text_files import number, read_text

# Boxes overshoot the image a little. Numbers in pixels overshoot it by far more.
_MOST = 1.5
_ROUNDING = 2e-5


@dataclasses.dataclass(frozen=True)
class Parser:
    """Decides for each row whether it is a box, a box with a confidence, a pose or a polygon."""

    labels: frozenset[int]
    """Empty if any id will do."""
    origin: str
    point_names: tuple[str, ...]
    dimensions: int

    def __call__(self, path: str) -> Drawing:
        found = []
        for line, text in enumerate(read_text(path).splitlines(), start=1):
            fields = text.partition("#")[0].split()
            if len(fields) == 1 or (fields and fields[0].endswith(",")):
                fields = text.replace(",", " ").split()
            try:
                found += [self._shape(fields)] if fields else []
            except InputError as error:
                raise InputError(f"{path}, line {line}: {error}") from None
        return Drawing.of(found, is_normalised=True)

    def _shape(self, fields: list[str]) -> Shape:
        try:
            label, *values = map(float, fields)
        except ValueError:
            if len(fields) == 10 and not fields[8][0].isdigit():
                raise InputError("this is a DOTA row (8 corners, a name, a flag). Export as YOLOv8 OBB.") from None
            label, *values = (number(field, f"field {at}") for at, field in enumerate(fields, start=1))
        if not math.isfinite(label + sum(values)):
            raise InputError("it holds NaN or infinity.")
        if not label.is_integer() or not 0 <= label < 1 << 30:
            raise InputError(f"it begins with {fields[0]}, but must begin with a class id from 0.")
        if self.labels and int(label) not in self.labels:
            raise InputError(
                f"class {int(label)} is not among the {len(self.labels)} in {self.origin}. Pass all as --classes."
            )
        name, count = str(int(label)), len(values)
        pose = 4 + len(self.point_names) * self.dimensions
        if count in (4, 5) or (self.point_names and count in (pose, pose + 1)):
            x, y, width, height = _normalised(values[:4])
            left, top, right, bottom = map(_snapped, (x - width / 2, y - height / 2, x + width / 2, y + height / 2))
            shape = Shape(name, (left, top, right, bottom))
            if count in (5, pose + 1):
                if not 0 <= values[-1] <= 1:
                    raise InputError(f"its last field is {fields[-1]}, which is no confidence from 0 to 1.")
                shape.values = {"scores": values[-1]}
            if count > 5:
                shape.points = self._points(values[4:pose])
            return shape
        if self.point_names:
            raise InputError(f"it has {count + 1} fields, but with this kpt_shape a row has 5 or {pose + 1}.")
        if count < 6 or count % 2 or (count % 3 == 1 and _are_flags(values[6::3])):
            raise InputError(
                f"it has {count + 1} fields, which is no box (5) and no clear polygon (the class, then x y pairs). "
                "If it is a pose, give kpt_shape in the dataset's YAML file."
            )
        return Shape(name, shapes.box_around([_normalised(values)]), [values])

    def _points(self, values: list[float]) -> dict[str, tuple[float, float, float]]:
        points = {}
        for name, start in zip(self.point_names, range(0, len(values), self.dimensions), strict=True):
            x, y, *flag = values[start : start + self.dimensions]
            visibility = flag[0] if flag else 2.0 * (min(x, y) >= 0 and max(x, y) > 0)
            if not 0 <= visibility <= 2:
                raise InputError(f"a keypoint's visibility is {visibility:g}, but must be 0, 1 or 2.")
            if visibility:
                _normalised([x, y])
                # Predictions have a confidence in its place.
                points[name] = (x, y, visibility if visibility.is_integer() else 1.0 + (visibility >= 0.5))
        return points


def _snapped(edge: float) -> float:
    """Rounding to five or six digits puts an edge just outside the image, which is not worth a line in the log."""
    return 0.0 if -_ROUNDING < edge < 0 else 1.0 if 1 < edge < 1 + _ROUNDING else edge


def _are_flags(values: list[float]) -> bool:
    """Whether every third number is a keypoint's visibility. One 0 or 1 may as well be a point on the edge."""
    return set(values) <= {0, 1, 2} and (2 in values or len(values) > 2)


def _normalised(values: list[float]) -> list[float]:
    if max(values) > _MOST:
        raise InputError(
            f"{max(values):g} is not normalised: YOLO's numbers are fractions of the image, from 0 to 1. "
            "Divide them by its width and height."
        )
    return values
