"""Lists and loads RGB-D frames."""

import dataclasses
import re
from collections.abc import Sequence
from typing import Any

import msgspec
import numpy as np

from pixrec import features
from pixrec.errors import InputError, about
from pixrec.formats import pairing, splits, text_files
from pixrec.formats.base import Format, Inputs
from pixrec.formats.files import IMAGE_SUFFIXES, Folder, folder_of
from pixrec.formats.rgbd import calibration, cameras, matching
from pixrec.formats.source import Item, Listing, Loader, Scanner
from pixrec.records import storage
from pixrec.values import Camera, Depth, Frame, Image, Sample, Warp
from pixrec.values.depth import MissingScaleError

_DEPTH_SUFFIXES = (".png", ".pfm", ".npy", ".tif", ".tiff", ".pgm", ".exr")
_DEPTH_WORD = re.compile(r"(?<![a-z])depths?(?:maps?)?(?![a-z])", re.IGNORECASE)
_COLOUR_WORD = re.compile(r"(?<![a-z])(?:rgbs?|colou?rs?)(?![a-z])", re.IGNORECASE)
_DISPARITY_WORD = re.compile(r"(?<![a-z])disp(?:arit(?:y|ies))?(?![a-z])", re.IGNORECASE)
_SPLIT_FILE = re.compile(r"(.*/|)(train|test)split\.txt", re.IGNORECASE)
_SEVEN_SCENES_DEPTH = re.compile(r"/frame-\d+\.depth\.png$")
_SEVEN_SCENES_INVALID = 65535


class _Job(msgspec.Struct, gc=False):
    sequence: str
    number: int
    timestamp: float | None
    depth: str | None
    intrinsics: calibration.Intrinsics | str | None
    pose: list[list[float]] | str | None
    """This and the intrinsics are paths where the frame has a file of its own."""


class Rgbd(Format):
    """Images and the depth maps of the same frames. Each folder is a sequence. See `Format` for the other arguments.

    Args:
        depth: The folder of the depth maps. By default, the files in the input with "depth" in their paths.
        depth_scale: Stored units per metre. Integer depth must have one.
        intrinsics: The colour camera's fx, fy, cx, cy or matrix, as calibration gives them; a file with them; or a
            folder with a file for each frame or sequence.
        poses: From the camera to the world: a trajectory file, or a folder with a file for each frame or sequence.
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
        if not (depths := _named_depth(folder)):
            return []
        images = set(folder.ending(*IMAGE_SUFFIXES)).difference(depths)
        lie_together = not set(map(matching.sequence_of, depths)).isdisjoint(map(matching.sequence_of, images))
        return depths[:3] if lie_together or any(map(_COLOUR_WORD.search, images)) else []

    def listing(self, inputs: Inputs, scanner: Scanner) -> Listing:
        is_apart = self.depth not in (None, inputs.images.root)
        folder = Folder(self.depth) if self.depth and is_apart else inputs.images
        holds_images = inputs.images.path("").startswith(folder.path(""))
        depths = (_named_depth(folder) or _unlike_photos(folder)) if holds_images else folder.ending(*_DEPTH_SUFFIXES)
        if not depths:
            raise InputError(
                f"Found no depth maps (PNG, PFM, NPY, TIFF) in {folder.root}. Pass their folder as --depth."
            )
        taken = set(map(folder.path, depths))
        images = [image for image in pairing.pictures(inputs) if inputs.images.path(image) not in taken]
        sequences = matching.by_sequence(images)
        # KITTI's raw scans lie beside its ground truth, under the same names.
        if not (
            paired := matching.pair_all(sequences, [each for each in depths if "velodyne_raw/" not in each] or depths)
        ):
            raise InputError(
                f"No depth map in {folder.root}, such as {depths[0]}, belongs to an image in {inputs.images.root}"
                f"{f', such as {images[0]}' if images else ''}. Give both the same stem or the same frame number."
            )
        self._check_unit(folder, next(iter(paired.values())))
        split_of = _splits(inputs, sequences, paired)
        sequences = {name: its for name, its in sequences.items() if name in split_of}
        intrinsics = {} if self.intrinsics is None else cameras.intrinsics_of(sequences, self.intrinsics)
        poses = {} if self.poses is None else cameras.poses_of(sequences, self.poses)

        by_split: dict[str, list[Item]] = {}
        for sequence, its_images in sequences.items():
            times = matching.timestamps(its_images)
            numbers = None if times else matching.frame_numbers(its_images)
            for position, image in enumerate(its_images):
                number = numbers[position][0] if numbers and len(numbers[0]) == 1 else position
                parts = folder.path(paired[image]) if image in paired else None, intrinsics.get(image), poses.get(image)
                files = inputs.images.path(image), *(part for part in parts if isinstance(part, str))
                job = _Job(sequence, number, times[position] if times else None, *parts)
                by_split.setdefault(split_of[sequence], []).append(Item(image, files, job))
        items = splits.chosen(by_split, self.split)
        first = next(iter(items))
        for depth in sorted(set(depths).difference(paired.values())):
            scanner.note(first, "noted", "depth map with no image, left out", depth)
        for image in sorted(set(inputs.images.ending(*IMAGE_SUFFIXES)).difference(*sequences.values())):
            if inputs.images.path(image) not in taken:
                scanner.note(first, "noted", "image in a folder with no depth maps, left out", image)
        specs = [features.Image(), features.Depth(), features.Frame(), *([features.Camera()] if intrinsics else [])]
        load = _Load(self.depth_scale, self.intrinsics is not None, self.poses is not None)
        return Listing(features.Schema(specs), items, load, description="RGB-D frames")

    def _check_unit(self, folder: Folder, file: str) -> None:
        """Says once what every frame would say. Any other fault of the file is left to its own frame."""
        if self.depth_scale is None and _DISPARITY_WORD.search(f"{storage.base_name(folder.root)}/{file}"):
            raise InputError(
                f"{folder.path(file)} is named as disparity, which is not distance. Convert it (focal length x "
                "baseline / disparity), or pass --depth_scale=1 to store the numbers as they are."
            )
        depth = Depth(folder.path(file), scale=self.depth_scale)
        try:
            _ = depth.scale
        except MissingScaleError as error:
            raise InputError(f"{error} Pass it as --depth_scale.") from None
        except InputError:
            pass


def _splits(inputs: Inputs, sequences: dict[str, list[str]], paired: dict[str, str]) -> dict[str, str]:
    """Each sequence's split. A folder with no depth at all has none, unless its whole split is without depth."""
    stated = {}
    for file in inputs.images.ending(".txt"):
        if named := _SPLIT_FILE.fullmatch(file):  # 7-Scenes lists its folder seq-01 as sequence1.
            for number in re.findall(r"sequence(\d+)", text_files.read_text(inputs.images.path(file))):
                stated[f"{named[1]}seq-{number:0>2}"] = named[2].lower()
    depths = {name: [paired[image] for image in images if image in paired] for name, images in sequences.items()}
    found = {name: stated.get(name) or inputs.split_of(its[0], *depths[name][:1]) for name, its in sequences.items()}
    with_depth = {split for name, split in found.items() if depths[name]}
    return {
        name: split
        for name, split in found.items()
        if depths[name] or (split not in with_depth and splits.split_of_folder(name))
    }


def _unlike_photos(folder: Folder) -> list[str]:
    """Where no name tells: the PNGs and the like among JPEG photos, else the files that only hold numbers."""
    return folder.ending(*_DEPTH_SUFFIXES if folder.has(".jpg", ".jpeg") else (".pfm", ".npy", ".exr"))


def _named_depth(folder: Folder) -> list[str]:
    """Where a file's name or its nearest telling folder says so. A JPEG beside them is still a photo."""

    def is_depth(file: str) -> bool:
        telling = (part for part in reversed(file.split("/")) if _DEPTH_WORD.search(part) or _COLOUR_WORD.search(part))
        return bool(_DEPTH_WORD.search(next(telling, "")))

    files = [file for file in folder.ending(*_DEPTH_SUFFIXES) if "depth" in file.lower()]
    return [file for file in files if is_depth(file) and "mask" not in folder_of(file).lower()]


def _is_raw_dump(depth: Depth) -> bool:
    """Surfaces are smooth, so the wrong byte order shows as far larger steps between neighbours."""
    if not depth.path.lower().endswith(".pgm"):
        return False
    steps, swapped = (np.abs(np.diff(each.astype(np.int32))).sum() for each in (depth.array, depth.array.byteswap()))
    return bool(steps > 10 * swapped)


@dataclasses.dataclass(frozen=True)
class _Load:
    scale: float | None
    has_cameras: bool
    has_poses: bool

    def __call__(self, item: Item, loader: Loader) -> Sample:
        job: _Job = item.data
        image, depth = Image(item.files[0]), Depth(job.depth, scale=self.scale) if job.depth else None
        stored_size = image.size
        if depth is None:
            loader.note("noted", "image with no depth map")
        elif _is_raw_dump(depth):
            loader.note("noted", "PGM with its bytes swapped, as in NYU's raw sensor dumps; depth left out", depth.path)
            depth = None
        elif _SEVEN_SCENES_DEPTH.search(depth.path) and not (is_valid := depth.array != _SEVEN_SCENES_INVALID).all():
            depth.check()
            depth = depth.masked(is_valid)
            loader.note("repaired", "depth of 65535, which 7-Scenes uses for invalid, written as 0")
        if image.orientation != 1:
            if loader.exif == "auto":
                # Depth and intrinsics come from the sensor, like the stored pixels, unless the depth's shape says no.
                is_turned = depth and (depth.size[0] - depth.size[1]) * (stored_size[0] - stored_size[1]) < 0
                loader.exif = "apply" if is_turned else "ignore"
            image, _ = loader.image(item.files[0])
        frame = Frame(
            geometry=Warp.identity(image.size), sequence=job.sequence, number=job.number, timestamp=job.timestamp
        )
        camera = self._camera(job, image, image.size != stored_size, loader) if self.has_cameras else None
        return Sample(image=image, depth=depth, frame=frame, camera=camera)

    def _camera(self, job: _Job, image: Image, was_turned: bool, loader: Loader) -> Camera | None:
        pose = calibration.read_poses(job.pose).poses.squeeze() if isinstance(job.pose, str) else job.pose
        if job.intrinsics is None or (self.has_poses and (pose is None or not np.isfinite(pose).all())):
            loader.note("noted", f"frame with no {'pose' if job.intrinsics else 'intrinsics'}, and so with no camera")
            return None
        intrinsics = calibration.read_intrinsics(job.intrinsics) if isinstance(job.intrinsics, str) else job.intrinsics
        with about(job.pose if isinstance(job.pose, str) else ""):
            return cameras.camera(intrinsics, pose, image.size, was_turned, loader)
