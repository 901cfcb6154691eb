"""A pinhole camera."""

from typing import Literal, NamedTuple, get_args

import numpy as np
from numpy.typing import ArrayLike

from pixrec.codecs.header import Array, Size, check_size
from pixrec.errors import InputError
from pixrec.values.arrays import as_numbers
from pixrec.values.depth import Depth
from pixrec.values.warp import Warp

NdcFormat = Literal["ndc_isotropic", "ndc_norm_image_bounds"]

# PyTorch3D's x points left and its y up.
_HALF_TURN = np.array([-1.0, -1.0, 1.0])
_HALF_PIXEL = np.array([[0, 0, 0.5], [0, 0, 0.5], [0, 0, 0]])
# Poses are often printed with four decimals.
_ROTATION_TOLERANCE = 1e-2


class NdcCamera(NamedTuple):
    """The arguments of PyTorch3D's `PerspectiveCameras`, without the batch axis."""

    focal_length: Array
    principal_point: Array
    R: Array
    T: Array


class Camera:
    """Takes the world point X to the pixel `K @ (R @ X + t)`, with OpenCV's axes: x right, y down, z forward.

    Pixels are continuous, as everywhere here: the first spans 0 to 1. A mirrored image has a negative focal length.

    Args:
        K: The 3 x 3 intrinsics, or (fx, fy, cx, cy).
        R: The rotation from the world to the camera. By default, none.
        t: The translation that follows it.
        size: The (height, width) of the image that K refers to.
    """

    def __init__(self, K: ArrayLike, R: ArrayLike | None = None, t: ArrayLike | None = None, *, size: Size) -> None:  # noqa: N803
        check_size(size)
        self.size = int(size[0]), int(size[1])
        self.K = _intrinsics(K)
        self.R = np.eye(3) if R is None else _finite("R", R, (3, 3))
        self.t = np.zeros(3) if t is None else _finite("t", t, (3,))
        if np.abs(self.R @ self.R.T - np.eye(3)).max() > _ROTATION_TOLERANCE:
            raise InputError(f"R is {self.R.round(4).tolist()}, which is not a rotation")

    @classmethod
    def from_calibration(cls, K: ArrayLike, pose: ArrayLike | None = None, *, size: Size) -> Camera:  # noqa: N803
        """From what OpenCV, Open3D and depth sensors give, which put the first pixel's centre at 0, not at 0.5.

        Args:
            K: As in `Camera`.
            pose: The 4 x 4 matrix from the camera to the world.
            size: As in `Camera`.
        """
        if pose is None:
            return cls(_intrinsics(K) + _HALF_PIXEL, size=size)
        matrix = _finite("the pose", pose, (4, 4))
        if np.abs(matrix[3] - (0, 0, 0, 1)).max() > _ROTATION_TOLERANCE:
            raise InputError(f"the pose's last row is {matrix[3].tolist()}, not 0 0 0 1. Is it transposed?")
        rotation = matrix[:3, :3].T
        return cls(_intrinsics(K) + _HALF_PIXEL, rotation, -rotation @ matrix[:3, 3], size=size)

    @classmethod
    def from_pytorch3d(
        cls,
        focal_length: ArrayLike,
        principal_point: ArrayLike,
        R: ArrayLike,  # noqa: N803
        T: ArrayLike,  # noqa: N803
        *,
        size: Size,
        format: NdcFormat = "ndc_isotropic",
    ) -> Camera:
        unit = _ndc_unit(size, format)
        focal = _finite("the focal length", focal_length, (2,)) * unit
        centre = np.array(size[::-1]) / 2 - _finite("the principal point", principal_point, (2,)) * unit
        rotation = (_finite("R", R, (3, 3)) * _HALF_TURN).T
        return cls([*focal, *centre], rotation, _finite("T", T, (3,)) * _HALF_TURN, size=size)

    def to_pytorch3d(self, format: NdcFormat = "ndc_isotropic") -> NdcCamera:
        """Relative to the whole canvas, with any padding."""
        if self.K[0, 1]:
            raise InputError("the camera has skew, which PyTorch3D's focal length and principal point cannot express")
        unit = _ndc_unit(self.size, format)
        principal = (np.array(self.size[::-1]) / 2 - self.K[:2, 2]) / unit
        return NdcCamera(self.K.diagonal()[:2] / unit, principal, self.R.T * _HALF_TURN, self.t * _HALF_TURN)

    @property
    def pose(self) -> Array:
        """The 4 x 4 matrix from the camera to the world. Its last column is where the camera stands."""
        return np.linalg.inv(np.vstack([np.column_stack([self.R, self.t]), (0, 0, 0, 1)]))

    def project(self, points: ArrayLike) -> tuple[Array, Array]:
        """The (x, y) and the depth of world points of shape (..., 3). Those not in front of the camera are at NaN."""
        seen = (np.asarray(points, np.float64) @ self.R.T + self.t) @ self.K.T
        depth = seen[..., 2:]
        return seen[..., :2] / np.where(depth > 0, depth, np.nan), depth[..., 0]

    def unproject(self, xy: ArrayLike, depth: ArrayLike) -> Array:
        """The world points at these pixels, of shape (..., 2), and at these distances along the camera's axis."""
        pixels = np.asarray(xy, np.float64)
        rays = np.concatenate([pixels, np.ones_like(pixels[..., :1])], axis=-1) @ np.linalg.inv(self.K).T
        points: Array = (rays * np.asarray(depth)[..., None] - self.t) @ np.linalg.inv(self.R).T
        return points

    def unproject_depth(self, depth: Depth) -> Array:
        """The world point of each valid pixel of a depth map of any resolution, in the order of `[depth.valid]`."""
        metres = depth.metres
        rows, columns = metres.nonzero()
        centres = Warp.resize(depth.size, self.size).points(np.column_stack([columns, rows]) + 0.5)
        return self.unproject(centres, metres[rows, columns])

    def warp(self, warp: Warp) -> Camera:
        return Camera(warp.matrix @ self.K, self.R, self.t, size=warp.size)

    def __repr__(self) -> str:
        return f"Camera(K={self.K.tolist()}, R={self.R.tolist()}, t={self.t.tolist()}, size={self.size})"


def _finite(name: str, values: ArrayLike, shape: tuple[int, ...]) -> Array:
    array = as_numbers(values, np.float64).squeeze()
    if array.shape != shape or not np.isfinite(array).all():
        raise InputError(f"{name} must be finite numbers of shape {shape}, but found {array.tolist()!s:.120}")
    return array.copy()


def _intrinsics(values: ArrayLike) -> Array:
    array = as_numbers(values, np.float64)
    if array.shape == (4,):
        fx, fy, cx, cy = array.tolist()
        array = np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]])
    matrix = _finite("K", array, (3, 3))
    (fx, _, _), (below, fy, _), last_row = matrix.tolist()
    if not fx or not fy or below or last_row != [0, 0, 1]:
        raise InputError(f"K must be [[fx, 0, cx], [0, fy, cy], [0, 0, 1]] with focal lengths, not {matrix.tolist()}")
    return matrix


def _ndc_unit(size: Size, format: str) -> Array:
    """How many pixels one unit spans along x and y."""
    if format not in get_args(NdcFormat):
        raise InputError(f"the intrinsics format is {format!r}, but must be {' or '.join(get_args(NdcFormat))}")
    height, width = (min(size),) * 2 if format == "ndc_isotropic" else size
    return np.array([width / 2, height / 2])
