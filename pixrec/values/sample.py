"""One example in memory."""

import importlib
import itertools
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Self

from pixrec.codecs.header import Size
from pixrec.errors import InputError, about
from pixrec.values.camera import Camera
from pixrec.values.frame import Frame
from pixrec.values.image import Image
from pixrec.values.warp import Warp, Warpable


class Sample(Mapping[str, Any]):
    """An example's values by the names that its schema gives them, such as "image" and "objects".

    Args:
        values: The values by name, as `dict` takes them. None stands for an absent one.
        key: Tells the sample from the others of its dataset, in messages and in seeds.
    """

    __slots__ = ("_geometry", "_values", "key")

    def __init__(
        self, values: Mapping[str, Any] | Iterable[tuple[str, Any]] | None = None, /, *, key: str = "", **named: Any
    ) -> None:
        given = dict(values, **named) if values else named
        self._values = {name: value for name, value in given.items() if value is not None}
        self.key = key
        self._geometry: Warp | None = None

    def replace(self, values: Mapping[str, Any] | None = None, /, **named: Any) -> Self:
        """A copy with some values added, changed or, where they are None, removed."""
        changed = type(self)({**self._values, **(values or {}), **named}, key=self.key)
        changed._geometry = self._geometry
        return changed

    @property
    def size(self) -> Size:
        """The (height, width) of "image", else of the first image, camera or frame, else of any value's canvas."""
        placed = self.placed()
        images = [value for value in (placed.get("image"), *placed.values()) if isinstance(value, Image)]
        views = (value for value in placed.values() if isinstance(value, Camera | Frame))
        for value in itertools.chain[Warpable](images, views, placed.values()):
            return value.size
        raise InputError(f"the sample has no image or annotation to transform, only {list(self)}")

    @property
    def geometry(self) -> Warp:
        """All that has moved the sample since it was loaded. `valid` is its valid region, `inverse()` the way back."""
        return self._geometry or Warp.identity(self.size)

    def placed(self) -> dict[str, Warpable]:
        """The values that lie on the image: those with a `warp` method."""
        return {name: value for name, value in self._values.items() if hasattr(value, "warp")}

    def warp(self, warp: Warp) -> Self:
        """Moves everything that lies on the image. A value with a resolution of its own keeps its proportion."""
        if warp.is_identity:
            return self
        moved = {}
        for name, value in self.placed().items():
            with about("" if getattr(value, "path", "") else name):
                moved[name] = value.warp(warp.at(value.size))
        warped = self.replace(moved)
        warped._geometry = self._geometry.then(warp) if self._geometry else warp
        return warped

    def __getitem__(self, name: str) -> Any:
        return self._values[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    # Mapping's own versions of these two go through Python for every value.
    def get(self, name: str, default: Any = None) -> Any:
        return self._values.get(name, default)

    def items(self) -> Any:
        return self._values.items()

    def _repr_png_(self) -> bytes | None:
        """What a notebook shows. Drawing is in a higher layer, which cannot be imported by name from here."""
        png: bytes | None = importlib.import_module("pixrec.reports").to_png(self)
        return png

    def __repr__(self) -> str:
        return f"Sample({self._values}, key={self.key!r})"
