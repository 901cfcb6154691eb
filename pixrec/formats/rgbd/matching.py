"""Pairs each image with the depth map or the pose of the same frame."""

import bisect
import collections
import math
import re
from collections.abc import Callable, Hashable, Sequence

from pixrec.errors import InputError
from pixrec.formats import pairing
from pixrec.formats.files import folder_of, listed, stem_of

_KINDS = r"(?:rgbs?|colou?rs?|images?|imgs?|depths?|poses?|intrinsics?)"
_KIND_FOLDER = re.compile(rf"(?:(?:gt|groundtruth)_)?{_KINDS}(?:[_ -]?(?:maps?|images?))?", re.IGNORECASE)
_KIND_AFFIX = re.compile(rf"^{_KINDS}[_. -]|[_. -]{_KINDS}$")
_DIGITS = re.compile(r"\d{1,18}")
_SECONDS = re.compile(r"\d{1,12}\.\d{3,}")
# KITTI keeps a drive's images and its depth in trees of different shapes.
_KITTI_CAMERA = re.compile(r"(\d{4}_\d\d_\d\d_drive_\d{4}_sync)/(?:proj_depth/\w+/)?(image_0\d)/")
_MOST_SECONDS_APART = 0.02


def sequence_of(file: str) -> str:
    """What scene1/rgb and scene1/depth have in common."""
    if kitti := _KITTI_CAMERA.search(file):
        return "/".join(kitti.groups())
    return "/".join(part for part in folder_of(file).split("/") if not _KIND_FOLDER.fullmatch(part))


def by_sequence(files: Sequence[str]) -> dict[str, list[str]]:
    """Each sequence's files, with 9 before 10."""
    found = collections.defaultdict(list)
    for file in sorted(files, key=lambda file: _DIGITS.sub(lambda digits: digits[0].zfill(18), file)):
        found[sequence_of(file)].append(file)
    return found


def frame_numbers(files: Sequence[str]) -> list[tuple[int, ...]] | None:
    """The numbers that tell the stems apart, or None unless the stems are otherwise the same."""
    stems = _stems(files)
    if len({_DIGITS.sub("0", stem) for stem in stems}) != 1:
        return None
    columns = list(zip(*(_DIGITS.findall(stem) for stem in stems), strict=True))
    varying = [column for column in columns if len(set(column)) > 1] or columns[-1:]
    return [tuple(map(int, row)) for row in zip(*varying, strict=True)] or None


def names_a_frame(file: str) -> bool:
    return _DIGITS.search(stem_of(file)) is not None


def timestamps(files: Sequence[str]) -> list[float] | None:
    """The seconds that the stems are, as in 1305031102.175304.png, or None unless all are."""
    if not all(_SECONDS.search(file) for file in files):
        return None
    stems = _bare_stems(files)
    return list(map(float, stems)) if all(map(_SECONDS.fullmatch, stems)) else None


def nearest_in_time(times: Sequence[float], others: Sequence[float]) -> dict[int, int]:
    """For the position of each time, that of the nearest other one, unless that is too far off."""
    ordered = sorted((time, position) for position, time in enumerate(others) if not math.isnan(time))
    found = {}
    for position, time in enumerate(times):
        after = bisect.bisect(ordered, (time,))
        gaps = [(abs(other - time), its) for other, its in ordered[max(after - 1, 0) : after + 1]]
        if gaps and min(gaps)[0] <= _MOST_SECONDS_APART:
            found[position] = min(gaps)[1]
    return found


def _stems(files: Sequence[str]) -> list[str]:
    return [pairing.plain(stem_of(file)) for file in files]


def _bare_stems(files: Sequence[str]) -> list[str]:
    """Without a word such as _depth, and without the suffix in a name such as 1.jpg.npy."""
    return [_KIND_AFFIX.sub("", re.sub(r"\.(jpe?g|png)$", "", stem)) for stem in _stems(files)]


def pair(images: Sequence[str], others: Sequence[str]) -> dict[str, str]:
    """The other file of each image that has one, within one sequence. Raises InputError if that is ambiguous."""
    ways: list[Callable[[Sequence[str]], Sequence[Hashable] | None]] = [_stems, _bare_stems, frame_numbers]
    best: dict[str, str] = {}
    for keys_of in ways:
        if len(best) == min(len(images), len(others)):
            break
        groups: dict[Hashable, tuple[list[str], list[str]]] = collections.defaultdict(lambda: ([], []))
        for side, files in enumerate((images, others)):
            for file, key in zip(files, keys_of(files) or (), strict=False):
                groups[key][side].append(file)
        matched = [group for group in groups.values() if all(group)]
        for its_images, its_others in matched:
            if len(its_images) > 1 or len(its_others) > 1:
                raise InputError(
                    f"The pairing is ambiguous: {listed([*its_images, *its_others])} all name the same frame. "
                    "Keep one file of each kind for a frame, or put the others in another folder."
                )
        if len(matched) > len(best):
            best = {image: other for (image,), (other,) in matched}
            if keys_of is frame_numbers:
                _check_not_shifted(images, others)
    if (times := timestamps(images)) and (other_times := timestamps(others)):
        # Each must be the other's nearest, so that no frame borrows its neighbour's file.
        there, back = nearest_in_time(times, other_times), nearest_in_time(other_times, times)
        return {images[one]: others[other] for one, other in there.items() if back[other] == one}
    return best


def _check_not_shifted(images: Sequence[str], others: Sequence[str]) -> None:
    ours, theirs = (sorted(number[-1] for number in frame_numbers(files) or ()) for files in (images, others))
    if {ours[0], theirs[0]} == {0, 1} and len(ours) == len(theirs) and abs(ours[-1] - theirs[-1]) == 1:
        raise InputError(
            f"The pairing is ambiguous: {images[0]} and {others[0]} begin equally long series, of which one counts "
            "from 0 and the other from 1. Give the files of a frame the same number."
        )


def pair_all(images: dict[str, list[str]], others: Sequence[str]) -> dict[str, str]:
    """`pair` for every sequence. A sole sequence on each side is the same one, whatever its folders are called."""
    theirs = by_sequence(others)
    if len(images) == len(theirs) == 1:
        return pair(*images.values(), *theirs.values())
    return {image: other for name, its in images.items() for image, other in pair(its, theirs.get(name, [])).items()}
