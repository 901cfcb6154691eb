"""A folder of images and a folder of semantic masks."""

import dataclasses
import re
from collections.abc import Mapping
from typing import Any

from pixrec import features
from pixrec.errors import InputError
from pixrec.formats import class_files, mask_files, pairing, split_lists
from pixrec.formats.base import Format, Inputs
from pixrec.formats.files import IMAGE_SUFFIXES, Folder, folder_of, stem_of
from pixrec.formats.source import Item, Listing, Loader, Scanner
from pixrec.values import LabelMap, Sample

_AFFIX = re.compile(r"[_.-](mask|seg|segmentation|label|labels|gt|L|lab|m)$|^(mask|label|seg|gt)[_-]", re.IGNORECASE)
_LOSSLESS = (".png", ".bmp", ".gif", ".tif", ".tiff", ".pgm", ".ppm", ".webp")


class MaskFolder(Format):
    """Masks that are named like their images, or with an ending such as _mask. See `Format` for the other arguments.

    Args:
        mask_channel: "red", "green" or "blue", if that channel of RGB masks holds the ids.
        mask_values: Ids to replace, such as {255: 1}.
    """

    def __init__(
        self,
        *paths: Any,
        mask_channel: mask_files.Channel | None = None,
        mask_values: Mapping[int, int] | None = None,
        **arguments: Any,
    ) -> None:
        super().__init__(*paths, **arguments)
        if mask_channel not in (None, *mask_files.CHANNELS):
            raise InputError(f"mask_channel is {mask_channel!r}, but must be red, green or blue.")
        self.reader = mask_files.MaskReader(channel=mask_channel, values=dict(mask_values or {}))

    @staticmethod
    def evidence(folder: Folder) -> list[str]:
        masks = _masks_among(folder)
        others = set(folder.ending(*IMAGE_SUFFIXES)).difference(masks) if masks else set()
        # Class folders may be called mask and no_mask, and hold the same names.
        stems = {stem_of(file) for file in others if not _is_class_beside(file)}
        return [file for file in masks if stem_of(file) in stems or _image_stem(file) in stems][:3]

    def listing(self, inputs: Inputs, scanner: Scanner) -> Listing:
        folder = inputs.annotations
        is_apart = folder.root != inputs.images.root
        masks = _masks_among(folder) if inputs.labels is None or not is_apart else []
        masks = masks or (folder.ending(*IMAGE_SUFFIXES) if is_apart else [])
        if not masks:
            raise InputError(f"Found no masks in {folder.root}. Pass their folder as --labels.")
        paths = set(map(folder.path, masks))
        images = [image for image in pairing.pictures(inputs) if inputs.images.path(image) not in paths]
        pairs = pairing.pair(masks, images, stem=_image_stem)
        pairing.check_paired(pairs, inputs)
        written = split_lists.divide(images, pairs, inputs, self.split, scanner)
        pairing.note_unpaired(pairs, written, inputs, scanner)

        items: dict[str, list[Item]] = {}
        for split, its_images in written.items():
            is_labelled = any(image in pairs.labels for image in its_images)
            for image, key in zip(its_images, pairing.keys_of(its_images), strict=True):
                mask = [folder.path(pairs.labels[image])] if image in pairs.labels else []
                item = Item(key, (inputs.images.path(image), *mask), is_labelled, problem=pairs.problems.get(image, ""))
                items.setdefault(split, []).append(item)
        known = class_files.given_or_found(self.classes, inputs)
        used = [folder.path(mask) for mask in pairs.labels.values()]
        reader, classes = mask_files.survey(self.reader, used, known, next(iter(items)), scanner)
        schema = features.Schema([features.Image(), features.SemanticMask(ignore=reader.ignore)])
        return Listing(schema, items, _Load(reader), {"semantic": classes}, description="semantic masks")


@dataclasses.dataclass(frozen=True)
class _Load:
    reader: mask_files.MaskReader

    def __call__(self, item: Item, loader: Loader) -> Sample:
        if len(item.files) == 1:
            # Trainers need a mask in every record of a split, and learn nothing from one that is all ignored.
            image, size = loader.image(item.files[0])
            return Sample(image=image, semantic=mask_files.blank(size, self.reader.ignore) if item.data else None)
        stored = LabelMap(item.files[1])
        image, _ = loader.image(item.files[0], stored.size)
        return Sample(image=image, semantic=self.reader.read(stored, image.size, loader))


def _image_stem(mask: str) -> str:
    stem = _AFFIX.sub("", stem_of(mask))
    return stem_of(stem) if stem.lower().endswith(IMAGE_SUFFIXES) else stem


def _is_class_beside(file: str) -> bool:
    return "mask" in folder_of(file).rpartition("/")[2].lower()


def _masks_among(folder: Folder) -> list[str]:
    files = folder.ending(*IMAGE_SUFFIXES)
    folders = {each for each in set(map(folder_of, files)) if pairing.MASK_FOLDER.search(each)}
    if folders:
        return [file for file in files if folder_of(file) in folders]
    return [file for file in folder.ending(*_LOSSLESS) if _AFFIX.search(stem_of(file))]
