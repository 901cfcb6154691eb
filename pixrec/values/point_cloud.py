"""Points in the world."""

import os

import numpy as np
from numpy.typing import ArrayLike

from pixrec.codecs import ply
from pixrec.errors import InputError, about
from pixrec.records import storage
from pixrec.values.arrays import as_numbers, rounded


class PointCloud:
    """`points` as float32 of shape (points, 3), in the cameras' world, and `colours` as uint8 RGB or None.

    Colours may be given as floats from 0 to 1.
    """

    def __init__(self, points: ArrayLike, colours: ArrayLike | None = None) -> None:
        self.points = as_numbers(points, np.float32)
        if self.points.ndim != 2 or self.points.shape[1] != 3:
            raise InputError(f"expected points of shape (points, 3), but found shape {self.points.shape}")
        self.colours = None if colours is None else np.asarray(colours)
        if self.colours is not None:
            if self.colours.shape != self.points.shape:
                raise InputError(f"expected colours of shape {self.points.shape}, but found {self.colours.shape}")
            if self.colours.dtype.kind == "f" and ((self.colours >= 0) & (self.colours <= 1)).all():
                self.colours = rounded(self.colours * 255, np.dtype(np.uint8))
            self.colours = as_numbers(self.colours, np.uint8)

    @classmethod
    def from_ply(cls, source: storage.PathLike | bytes) -> PointCloud:
        """The vertices of a PLY file, given as a path or as its bytes."""
        with about("" if isinstance(source, bytes) else os.fspath(source)):
            return cls(*ply.decode(source if isinstance(source, bytes) else storage.read(os.fspath(source))))

    def subsampled(self, max_points: int, seed: int = 0) -> PointCloud:
        """At most this many of the points, drawn without replacement and kept in their order."""
        if max_points < 1:
            raise InputError(f"max_points is {max_points}, but must be at least 1")
        if len(self) <= max_points:
            return self
        kept = np.sort(np.random.default_rng(seed % (1 << 64)).choice(len(self), max_points, replace=False))
        return PointCloud(self.points[kept], None if self.colours is None else self.colours[kept])

    def __len__(self) -> int:
        return len(self.points)

    def __eq__(self, other: object) -> bool:
        return self is other or (
            isinstance(other, PointCloud)
            and np.array_equal(self.points.view(np.uint32), other.points.view(np.uint32))
            and np.array_equal(np.asarray(self.colours), np.asarray(other.colours))
        )

    def __repr__(self) -> str:
        return f"PointCloud({len(self):,} points)"
