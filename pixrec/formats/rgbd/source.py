"""Lists and loads RGB-D frames."""

import dataclasses
import re
from collections.abc import Sequence
from typing import Any

import msgspec
import numpy as np

from pixrec import features
from pixrec.errors import InputError, about
from pixrec.formats import pairing, splits
from pixrec.formats.base import Format, Inputs
from pixrec.formats.files import IMAGE_SUFFIXES, Folder, folder_of
from pixrec.formats.rgbd import calibration, matching
from pixrec.formats.source import Item, Listing, Loader, Scanner
from pixrec.records import storage
from pixrec.values import Camera, Depth, Frame, Image, Sample, Warp
from pixrec.values.depth import MissingScaleError

_DEPTH_SUFFIXES = (".png", ".pfm", ".npy", ".tif", ".tiff", ".pgm", ".exr")
_DEPTH_WORD = re.compile(r"(?<![a-z])depths?(?:maps?)?(?![a-z])", re.IGNORECASE)
_COLOUR_WORD = re.compile(r"(?<![a-z])(?:rgbs?|colou?rs?)(?![a-z])", re.IGNORECASE)
_POSE_SUFFIXES = (".txt", ".log", ".csv")


class _Job(msgspec.Struct, gc=False):
    sequence: str
    number: int
    has_depth: bool
    pose: list[list[float]] | None = None
    """From a file of many. A frame's own pose file is the last of its item's files."""


class Rgbd(Format):
    """Images and the depth maps of the same frames. Each folder is a sequence. See `Format` for the other arguments.

    Args:
        depth: The folder of the depth maps. By default, the files in the input with "depth" in their paths.
        depth_scale: Stored units per metre. Integer depth must have one.
        intrinsics: The colour camera's fx, fy, cx, cy or matrix, or a file with them, as calibration gives them.
        poses: From the camera to the world: a file with one for each frame, or a folder with a file for each.
    """

    def __init__(
        self,
        *paths: Any,
        depth: storage.PathLike | None = None,
        depth_scale: float | None = None,
        intrinsics: storage.PathLike | Sequence[float] | None = None,
        poses: storage.PathLike | None = None,
        **arguments: Any,
    ) -> None:
        super().__init__(*paths, **arguments)
        if self.labels or self.classes:
            raise InputError(f"--{'labels' if self.labels else 'classes'} does not apply to the format rgbd.")
        if poses is not None and intrinsics is None:
            raise InputError("A pose is only half of a camera. Pass --intrinsics too.")
        self.depth = None if depth is None else storage.absolute(depth)
        self.poses = None if poses is None else storage.absolute(poses)
        self.depth_scale, self.intrinsics = depth_scale, intrinsics

    @staticmethod
    def evidence(folder: Folder) -> list[str]:
        depths = _named_depth(folder)
        return depths[:3] if depths and any(map(_COLOUR_WORD.search, folder.ending(*IMAGE_SUFFIXES))) else []

    def listing(self, inputs: Inputs, scanner: Scanner) -> Listing:
        is_apart = self.depth not in (None, inputs.images.root)
        folder = Folder(self.depth) if self.depth and is_apart else inputs.images
        holds_images = inputs.images.path("").startswith(folder.path(""))
        depths = _named_depth(folder) if holds_images else folder.ending(*_DEPTH_SUFFIXES)
        if not depths:
            raise InputError(
                f"Found no depth maps (PNG, PFM, NPY, TIFF) in {folder.root}. Pass their folder as --depth."
            )
        taken = set(map(folder.path, depths))
        images = [image for image in pairing.pictures(inputs) if inputs.images.path(image) not in taken]
        sequences = matching.by_sequence(images)
        if not (paired := matching.pair_all(sequences, depths)):
            raise InputError(
                f"No depth map in {folder.root}, such as {depths[0]}, belongs to an image in {inputs.images.root}"
                f"{f', such as {images[0]}' if images else ''}. Give both the same stem or the same frame number."
            )
        self._check_scale(folder.path(next(iter(paired.values()))))
        intrinsics = None if self.intrinsics is None else calibration.read_intrinsics(self.intrinsics)
        poses = self._poses(sequences)

        by_split: dict[str, list[Item]] = {}
        for sequence, its_images in sequences.items():
            numbers = matching.frame_numbers(its_images)
            for position, image in enumerate(its_images):
                number = numbers[position][0] if numbers and len(numbers[0]) == 1 else position
                files = [inputs.images.path(image), *([folder.path(paired[image])] if image in paired else [])]
                job, pose = _Job(sequence, number, image in paired), poses.get(image)
                if isinstance(pose, str):
                    files.append(pose)
                else:
                    job.pose = pose
                by_split.setdefault(inputs.split_of(image), []).append(Item(image, tuple(files), job))
        items = splits.chosen(by_split, self.split)
        for depth in sorted(set(depths).difference(paired.values())):
            scanner.note(next(iter(items)), "noted", "depth map with no image, left out", depth)
        specs = [features.Image(), features.Depth(), features.Frame(), *([features.Camera()] if intrinsics else [])]
        load = _Load(self.depth_scale, intrinsics, self.poses is not None)
        return Listing(features.Schema(specs), items, load, description="RGB-D frames")

    def _check_scale(self, path: str) -> None:
        """Says once what every frame would say. Any other fault of the file is left to its own frame."""
        depth = Depth(path, scale=self.depth_scale)
        try:
            _ = depth.scale
        except MissingScaleError as error:
            raise InputError(f"{error} Pass it as --depth_scale.") from None
        except InputError:
            pass

    def _poses(self, sequences: dict[str, list[str]]) -> dict[str, Any]:
        """For each image that has one, its pose or the path of its pose file."""
        if self.poses is None:
            return {}
        if storage.is_folder(self.poses):
            folder = Folder(self.poses)
            files = folder.ending(*_POSE_SUFFIXES)
            if not (
                paired := matching.pair_all(sequences, [each for each in files if "pose" in each.lower()] or files)
            ):
                raise InputError(f"No pose file in {self.poses} has the stem or the frame number of an image.")
            return {image: folder.path(file) for image, file in paired.items()}
        if len(sequences) > 1:
            raise InputError(f"{self.poses} is one trajectory, but there are {len(sequences)} folders of images.")
        (images,), poses = sequences.values(), calibration.read_poses(self.poses)
        if len(poses) == len(images):
            return dict(zip(images, poses.tolist(), strict=True))
        # With frames missing, only numbers that count from 0 say for certain which line is whose.
        numbers = matching.frame_numbers(images)
        if not numbers or numbers[0] != (0,) or max(numbers)[0] >= len(poses):
            raise InputError(f"{self.poses} has {len(poses):,} poses, but there are {len(images):,} images.")
        return {image: poses[number].tolist() for image, (number,) in zip(images, numbers, strict=True)}


def _named_depth(folder: Folder) -> list[str]:
    """Where a file's name or its nearest telling folder says so. A JPEG beside them is still a photo."""

    def is_depth(file: str) -> bool:
        telling = (part for part in reversed(file.split("/")) if _DEPTH_WORD.search(part) or _COLOUR_WORD.search(part))
        return bool(_DEPTH_WORD.search(next(telling, "")))

    files = [file for file in folder.ending(*_DEPTH_SUFFIXES) if "depth" in file.lower()]
    return [file for file in files if is_depth(file) and "mask" not in folder_of(file).lower()]


@dataclasses.dataclass(frozen=True)
class _Load:
    scale: float | None
    intrinsics: calibration.Intrinsics | None
    has_poses: bool

    def __call__(self, item: Item, loader: Loader) -> Sample:
        job: _Job = item.data
        image, depth = Image(item.files[0]), Depth(item.files[1], scale=self.scale) if job.has_depth else None
        if depth is None:
            loader.note("noted", "image with no depth map")
        if image.orientation != 1:
            # The depth map's shape says whether it lies on the stored pixels or on the upright ones.
            is_turned = depth and (depth.size[0] > depth.size[1]) != (image.size[0] > image.size[1])
            declared = (image.size[::-1] if is_turned else image.size) if depth and loader.exif == "auto" else None
            image, _ = loader.image(item.files[0], declared)
        frame = Frame(geometry=Warp.identity(image.size), sequence=job.sequence, number=job.number)
        return Sample(image=image, depth=depth, frame=frame, camera=self._camera(item, image, loader))

    def _camera(self, item: Item, image: Image, loader: Loader) -> Camera | None:
        if self.intrinsics is None:
            return None
        pose, pose_file = item.data.pose, "".join(item.files[1 + item.data.has_depth :])
        if pose_file:
            pose = calibration.read_poses(pose_file).squeeze()
        if self.has_poses and (pose is None or not np.isfinite(pose).all()):
            loader.note("noted", "frame with no pose, and so with no camera")
            return None
        with about(pose_file):
            camera = Camera.from_calibration(self.intrinsics.K, pose, size=self.intrinsics.size or image.size)
        return camera if camera.size == image.size else camera.warp(Warp.resize(camera.size, image.size))
