"""Pairs each label file with the image of the same name."""

import collections
import dataclasses
import functools
import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence

from pixrec.errors import InputError
from pixrec.formats import splits
from pixrec.formats.base import Inputs
from pixrec.formats.files import IMAGE_SUFFIXES, folder_of, listed, stem_of
from pixrec.formats.source import Scanner

MASK_FOLDER = re.compile(
    r"(?:^|/)(?:(?:[^/]*[_ -])?(?:masks?|labels|annotations?|gt|groundtruth|ground_truth|trimaps|ann_dir|seg)"
    r"|(?:train|val|test)annot|(?:segmentation|semantic|panoptic)(?:class|object|s)?(?:aug|png|raw|npy)?"
    r"|panoptic_[^/]*)(?:/|$)",
    re.IGNORECASE,
)
_ROLE = re.compile(
    r"(jpeg|png)?(images?|imgs?)|img_dir|ann_dir|anns?|annotations?|labels?|xmls?|jsons?|masks?|gt|semantic"
    r"|segmentation(class|object)?",
    re.IGNORECASE,
)


def is_role(name: str) -> bool:
    """Whether a folder is named for the kind of file in it, such as images or labels."""
    return _ROLE.fullmatch(name) is not None


def pictures(inputs: Inputs) -> list[str]:
    """The images, without those in folders of masks."""
    files = inputs.images.ending(*IMAGE_SUFFIXES)
    labels = inputs.labels.root + "/" if inputs.labels else ""
    folders = {folder_of(file) for file in files}
    apart = {each for each in folders if labels and inputs.images.path(each + "/").startswith(labels)}
    apart |= {each for each in folders if "visualization" in each.lower()}
    # Masks are never JPEGs, so photos in a folder such as with_mask stay.
    masks = {each for each in folders if MASK_FOLDER.search(each)}
    kept = [
        file
        for file in files
        if (folder := folder_of(file)) not in apart
        and (folder not in masks or file.lower().endswith((".jpg", ".jpeg")))
    ]
    return kept or files


def plain(name: str) -> str:
    return name.lower() if name.isascii() else unicodedata.normalize("NFC", name).casefold()


@functools.lru_cache(maxsize=4096)
def place(folder: str) -> str:
    """What images/train and train/labels have in common."""
    return "/".join(part for part in plain(folder).split("/") if not is_role(part))


@dataclasses.dataclass
class Pairs:
    labels: dict[str, str] = dataclasses.field(default_factory=dict)
    """The label file of each image that has one."""
    problems: dict[str, str] = dataclasses.field(default_factory=dict)
    """By image."""
    orphans: list[str] = dataclasses.field(default_factory=list)


def pair(
    labels: Sequence[str],
    images: Sequence[str],
    *,
    stem: Callable[[str], str] = stem_of,
    declared: Mapping[str, str] | None = None,
) -> Pairs:
    """Looks beside the label file, then in the folder that mirrors its own, then anywhere in its split.

    Args:
        labels: Relative paths.
        images: Likewise.
        stem: The stem that a label file's image has, if its own stem fits none.
        declared: The name of the image that a label file gives. It counts where the stem does not decide.
    """
    scopes: list[Callable[[str], str]] = [folder_of, lambda file: place(folder_of(file)), lambda file: ""]
    named = declared or {}
    stems: list[Callable[[str], str]] = [stem_of, stem, lambda label: stem_of(named.get(label, ""))]
    indexes: dict[int, dict[tuple[str, str], list[str]]] = {}
    pairs = Pairs(orphans=list(labels))
    for stem_for in dict.fromkeys(stems):
        for number, scope in enumerate(scopes):
            if not pairs.orphans:
                return pairs
            if number not in indexes:
                indexes[number] = collections.defaultdict(list)
                for image in images:
                    indexes[number][scope(image), plain(stem_of(image))].append(image)
            waiting, pairs.orphans, taken = pairs.orphans, [], set(pairs.labels)
            for label in waiting:
                found = indexes[number].get((scope(label), plain(stem_for(label))), ())
                if free := [image for image in found[:100] if image not in taken and _may_pair(label, image)]:
                    _claim(pairs, label, free, named.get(label, ""))
                else:
                    pairs.orphans.append(label)
    return pairs


def _may_pair(label: str, image: str) -> bool:
    first, second = splits.split_of_folder(folder_of(label)), splits.split_of_folder(folder_of(image))
    return first == second or not first or not second or splits.same_split(first, second)


def _claim(pairs: Pairs, label: str, images: list[str], declared: str) -> None:
    if len(images) > 1:
        images = [image for image in images if plain(image.rpartition("/")[2]) == plain(declared)] or images
    for image in images:
        if len(images) > 1:
            pairs.problems[image] = f"{label} could belong to any of {listed(images)}. Rename them, or pass --images."
        elif image in pairs.labels:
            pairs.problems[image] = f"both {pairs.labels[image]} and {label} fit it. Pick a folder with --labels."
        pairs.labels[image] = label


def check_paired(pairs: Pairs, inputs: Inputs) -> None:
    if pairs.orphans and not pairs.labels:
        raise InputError(
            f"No label file in {inputs.annotations.root} has its image: for {pairs.orphans[0]}, there is no "
            f"{stem_of(pairs.orphans[0])}.jpg, .png or the like in or below {inputs.images.root}. Pass --images."
        )


def by_folder(images: Iterable[str], pairs: Pairs, inputs: Inputs) -> dict[str, list[str]]:
    """The images of each split, going by their folders and those of their labels."""
    found = collections.defaultdict(list)
    known: dict[tuple[str, str], str] = {}
    for image in images:
        label = pairs.labels.get(image, "")
        if (folders := (folder_of(image), folder_of(label))) not in known:
            known[folders] = inputs.split_of(image, label)
        found[known[folders]].append(image)
    return dict(found)


def keys_of(images: Sequence[str]) -> list[str]:
    """The paths without leading folders such as images/train, unless that would make two alike."""
    starts = {}
    for folder in {folder_of(image) for image in images}:
        parts = folder.split("/") if folder else []
        while parts and (is_role(parts[0]) or splits.split_named(parts[0])):
            del parts[0]
        starts[folder] = "".join(part + "/" for part in parts)
    keys = [starts[folder] + name for folder, _, name in (image.rpartition("/") for image in images)]
    return keys if len(set(keys)) == len(keys) else list(images)


def note_unpaired(pairs: Pairs, written: Mapping[str, Sequence[str]], inputs: Inputs, scanner: Scanner) -> None:
    for split, images in written.items():
        for image, key in zip(images, keys_of(images), strict=True):
            if image not in pairs.labels:
                scanner.note(split, "noted", "image with no label file", key)
    for label in pairs.orphans if written else ():
        split = inputs.split_of(label)
        detail = f"no unclaimed image named {stem_of(label)}.* is in or below {inputs.images.root}"
        scanner.note(
            split if split in written else next(iter(written)), "dropped", "label file with no image", label, detail
        )


def from_lists(
    sets: Mapping[str, set[str]], images: Sequence[str], wanted: str | None, scanner: Scanner
) -> dict[str, list[str]]:
    """The images of each split, where files list them. A union is written only if it is asked for."""
    kept = {wanted: sets[wanted]} if wanted is not None and wanted in sets else splits.without_unions(sets)
    written = {name: sorted(members) for name, members in splits.chosen(kept, wanted).items()}
    for image in sorted(set(images).difference(*sets.values())) if written else ():
        scanner.note(next(iter(written)), "noted", "image that no split lists, left out", image)
    return written
