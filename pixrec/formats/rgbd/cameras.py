"""Finds each image's intrinsics and pose, and makes its camera of them."""

import os
import re
from collections.abc import Sequence
from typing import Any

from pixrec.codecs.header import Size, describe_size
from pixrec.errors import InputError
from pixrec.formats.files import Folder, listed
from pixrec.formats.rgbd import calibration, matching
from pixrec.formats.rgbd.calibration import Intrinsics
from pixrec.formats.source import Loader
from pixrec.records import storage
from pixrec.values import Camera, Warp

_POSE_FILE = re.compile(r"pose|traj|groundtruth\.txt$", re.IGNORECASE)
_INTRINSICS_FILE = re.compile(r"^(?!.*(extrinsic|intrinsics?_depth)).*(intrinsic|cam(era)?_params)", re.IGNORECASE)
_FARTHEST_OFF_CENTRE = 0.2


def intrinsics_of(
    sequences: dict[str, list[str]], source: storage.PathLike | Sequence[float]
) -> dict[str, Intrinsics | str]:
    """For each image that has them, its intrinsics or the path of a file of its own."""
    if not isinstance(source, str | os.PathLike) or not storage.is_folder(storage.absolute(source)):
        shared = calibration.read_intrinsics(source)
        return {image: shared for images in sequences.values() for image in images}
    found, of_sequences = _files(sequences, storage.absolute(source), "intrinsics", _INTRINSICS_FILE, ".json")
    for sequence, path in of_sequences.items():
        found |= dict.fromkeys(sequences[sequence], calibration.read_intrinsics(path))
    return found


def poses_of(sequences: dict[str, list[str]], path: str) -> dict[str, list[list[float]] | str]:
    """For each image that has one, its pose or the path of a file of its own."""
    found: dict[str, Any] = {}
    trajectories = dict.fromkeys(sequences, path)
    if storage.is_folder(path):
        found, trajectories = _files(sequences, path, "pose", _POSE_FILE, ".log")
    for sequence, trajectory in trajectories.items():
        if len(sharing := [name for name, other in trajectories.items() if other == trajectory]) > 1:
            raise InputError(
                f"{trajectory} is one trajectory, but there are {len(sharing)} folders of images. "
                "Pass one as --input, or keep a trajectory in each sequence's folder and pass their parent as --poses."
            )
        found |= _along(trajectory, sequences[sequence])
    return found


def _files(
    sequences: dict[str, list[str]], root: str, what: str, telling: re.Pattern[str], suffix: str
) -> tuple[dict[str, Any], dict[str, str]]:
    """The paths of the files that belong to one image, and of those that belong to a whole sequence."""
    folder = Folder(root)
    files = folder.ending(".txt", ".csv", suffix)
    files = [file for file in files if telling.search(f"{storage.base_name(root)}/{file}")] or files
    own = matching.pair_all(sequences, files)
    by_sequence = matching.by_sequence([file for file in files if not matching.names_a_frame(file)])
    shared = {}
    for sequence, images in sequences.items():
        above = [name for name in by_sequence if not name or f"{sequence}/".startswith(f"{name}/")]
        if above and not any(image in own for image in images):
            if len(nearest := by_sequence[max(above, key=len)]) > 1:
                raise InputError(f"{root} has several {what} files for {images[0]}: {listed(nearest)}. Pass one.")
            shared[sequence] = folder.path(nearest[0])
    if not own and not shared:
        raise InputError(f"No {what} file in {root} is named like an image, or lies in the folder of a sequence.")
    return {image: folder.path(file) for image, file in own.items()}, shared


def _along(trajectory: str, images: list[str]) -> dict[str, Any]:
    poses, times = calibration.read_poses(trajectory)
    taken_at = matching.timestamps(images)
    if times and taken_at and (nearest := matching.nearest_in_time(taken_at, times)):
        return {images[image]: poses[pose].tolist() for image, pose in nearest.items()}
    if len(poses) == len(images):
        return dict(zip(images, poses.tolist(), strict=True))
    # With frames missing, only numbers that count from 0 say for certain which line is whose.
    numbers = matching.frame_numbers(images)
    if taken_at or not numbers or numbers[0] != (0,) or max(numbers)[0] >= len(poses):
        raise InputError(
            f"{trajectory} has {len(poses):,} poses, but there are {len(images):,} images. "
            "Give one for each, or name the images by the poses' timestamps."
        )
    return {image: poses[number].tolist() for image, (number,) in zip(images, numbers, strict=True)}


def camera(intrinsics: Intrinsics, pose: Any, size: Size, was_turned: bool, loader: Loader) -> Camera:
    """The camera of an image of this size, which its EXIF tag may have turned on its side."""
    made = Camera.from_calibration(intrinsics.K, pose, size=intrinsics.size or size)
    cx, cy = made.K[:2, 2]
    height, width = intrinsics.size or ((cy, cx) if was_turned else size)
    if (height - width) * (size[0] - size[1]) < 0:
        raise InputError(
            f"the intrinsics are for an image that lies the other way than this one, which is {describe_size(size)}. "
            "Give them for the image as its depth map lies."
        )
    if max(abs(cx / made.size[1] - 0.5), abs(cy / made.size[0] - 0.5)) > _FARTHEST_OFF_CENTRE:
        kind = "principal point far off centre; are the intrinsics for another resolution?"
        loader.note("noted", kind, f"({cx:g}, {cy:g}) in {describe_size(made.size)}")
    return made if made.size == size else made.warp(Warp.resize(made.size, size))
