"""PASCAL VOC, and the XML that LabelImg, CVAT, Roboflow and ImageNet write."""

import dataclasses
import functools
import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from pixrec import features
from pixrec.errors import InputError, about
from pixrec.formats import attributes, class_files, mask_files, pairing, segments, shapes, split_lists
from pixrec.formats.base import Format, Inputs
from pixrec.formats.files import Folder, folder_of, samples, stem_of
from pixrec.formats.shapes import Drawing, Shape
from pixrec.formats.source import Item, Listing, Load, Loader, Scanner
from pixrec.formats.text_files import clean, is_true, number, read_xml
from pixrec.values import Instances, LabelMap, Sample

if TYPE_CHECKING:
    from xml.etree.ElementTree import Element

_CLASSES = (
    *("background", "aeroplane", "bicycle", "bird", "boat", "bottle", "bus", "car", "cat", "chair", "cow"),
    *("diningtable", "dog", "horse", "motorbike", "person", "pottedplant", "sheep", "sofa", "train", "tvmonitor"),
)
_ROOT_TAG = re.compile(rb"<annotation[\s>/]")
_OFFICIAL = re.compile(rb"<database>\s*The VOC20\d\d Database")
_OWN_MASKS = re.compile(r"(^|/)segmentation(class|object)(/|$)", re.IGNORECASE)
_CORNERS = ("xmin", "ymin", "xmax", "ymax")


class Voc(Format):
    """An XML file for each image, class and object masks, or both. See `Format` for the other arguments.

    Args:
        one_based: Whether pixels count from 1, as in the official data, so that 1 is taken off xmin and ymin.
            By default the numbers are kept, as TensorFlow's converters and most labelling tools have it.
        image_sets: The folder in ImageSets that lists the splits. By default Main, else Segmentation.
    """

    def __init__(self, *paths: Any, one_based: bool = False, image_sets: str | None = None, **arguments: Any) -> None:
        super().__init__(*paths, **arguments)
        self.one_based = one_based
        self.image_sets = image_sets

    @staticmethod
    def evidence(folder: Folder) -> list[str]:
        files = [file for file in samples(folder.ending(".xml")) if _ROOT_TAG.search(folder.head(file))]
        return files or _masks_in(folder, "class")[:1]

    def listing(self, inputs: Inputs, scanner: Scanner) -> Listing:
        folder = inputs.annotations
        folders = {folder_of(file) for file in samples(folder.ending(".xml")) if _ROOT_TAG.search(folder.head(file))}
        others = set(map(folder_of, samples(folder.ending(".xml")))) - folders if folders else set()
        files = [file for file in folder.ending(".xml") if folder_of(file) not in others]
        parse = shapes.lenient(functools.partial(_parse, origin=int(self.one_based)))
        drawings = dict(zip(files, scanner.map(parse, list(map(folder.path, files))), strict=True))
        images = pairing.pictures(inputs)
        pairs = pairing.pair(files, images, declared={file: each.image for file, each in drawings.items()})
        class_masks, object_masks = (pairing.pair(_masks_in(inputs.root, kind), images) for kind in ("class", "object"))
        main = pairs if files else class_masks
        if not (main.labels or main.orphans):
            raise InputError(f"Found no VOC XML and no SegmentationClass folder in {folder.root}.")
        pairing.check_paired(main, inputs)
        if inputs.is_file:
            images = list(main.labels)
        written = split_lists.divide(images, main, inputs, self.split, scanner, self.image_sets)
        pairing.note_unpaired(main, written, inputs, scanner)

        for other in sorted(set(map(folder_of, inputs.root.ending(".png"))) - set(map(folder_of, images))):
            if pairing.MASK_FOLDER.search(other) and not _OWN_MASKS.search(other):
                detail = "pass --format=masks, with this folder as --labels, to convert them"
                scanner.note(next(iter(written)), "noted", "folder of masks left out", other, detail)

        stems = {pairing.plain(stem_of(image)) for image in images}
        items: dict[str, list[Item]] = {split: [] for split in written}
        for split, image, key, drawing in shapes.on_images(written, pairs, drawings, scanner):
            if (named := pairing.plain(stem_of(drawing.image))) in stems and named != pairing.plain(stem_of(image)):
                detail = f"{pairs.labels[image]} says {drawing.image}, but its own name decides"
                scanner.note(split, "noted", "label file that names another image", key, detail)
            masks = [each.labels.get(image) for each in (class_masks, object_masks)]
            paths = (inputs.images.path(image), *(inputs.root.path(mask) for mask in masks if mask))
            has = [mask is not None for mask in masks]
            items[split].append(shapes.item_of(key, paths, drawing, main.problems.get(image, ""), has))

        known = class_files.given_or_found(self.classes, inputs)
        used = {name for each in drawings.values() for name in each.names}
        if not known.names and files and used <= set(_CLASSES) and _OFFICIAL.search(folder.head(files[0])):
            known = class_files.ClassFile(dict(enumerate(_CLASSES)))
        if not class_masks.labels and not object_masks.labels:
            return shapes.listing_of(items, list(drawings.values()), known.names, "VOC")
        return _with_masks(items, list(drawings.values()), known, scanner)


def _masks_in(folder: Folder, kind: str) -> list[str]:
    return [file for file in folder.ending(".png") if f"/segmentation{kind}/" in f"/{file.lower()}"]


def _parse(path: str, origin: int) -> Drawing:
    root = read_xml(path)
    with about(path):
        if root.tag != "annotation":
            raise InputError(f"the root is <{root.tag}>, but VOC's is <annotation>. Check --format.")
        found = []
        for position, element in enumerate(root.findall("object")):
            with about(f"object {position}"):
                found.append(_shape(element, origin))
        height, width = (_side(root.findtext(f"size/{name}")) for name in ("height", "width"))
    name = clean(root.findtext("filename")).replace("\\", "/").rpartition("/")[2]
    return Drawing.of(found, image=name, size=(height, width))


def _side(text: str | None) -> int:
    try:
        return int(number(text, "size"))
    except InputError:  # The image is measured anyway.
        return 0


def _shape(element: Element, origin: int) -> Shape:
    box, name = element.find("bndbox"), clean(element.findtext("name"))
    if box is None:
        is_mit = element.find("polygon/pt") is not None or element.find("segm") is not None
        raise InputError("this is the XML of MIT's LabelMe, which is not read." if is_mit else "it has no <bndbox>.")
    if not name:
        raise InputError("it has no <name>.")
    left, top, right, bottom = (number(box.findtext(corner), corner) for corner in _CORNERS)
    values: dict[str, shapes.Value] = {
        "difficult": is_true(element.findtext("difficult")),
        "truncated": is_true(element.findtext("truncated")),
        "view": clean(element.findtext("pose")) or "Unspecified",
    }
    if (occluded := element.findtext("occluded")) is not None:
        values["occluded"] = is_true(occluded)
    for attribute in element.findall("attributes/attribute"):  # CVAT's
        key, text = clean(attribute.findtext("name")), clean(attribute.findtext("value"))
        if key and text and key not in attributes.COLUMNS:
            values[key] = {"True": True, "False": False}.get(text, text)
    polygons = []
    if (polygon := element.find("polygon")) is not None:  # Roboflow's <x1>, <y1>, <x2>, ...
        texts = {child.tag: child.text for child in polygon}
        count = sum(f"x{at}" in texts for at in range(1, len(texts) + 1))
        tags = [f"{axis}{at}" for at in range(1, count + 1) for axis in "xy"]
        polygons = [[number(texts.get(tag), tag) for tag in tags]] if tags else []
    if origin:
        left, top = (value - origin if value >= origin else min(value, 0) for value in (left, top))
    if (degrees := number(str(values.pop("rotation", 0)), "rotation") % 360) and not polygons:
        outline = shapes.turned_box((left, top, right, bottom), degrees)
        return Shape(name, shapes.box_around([outline]), [outline], values)
    return Shape(name, (left, top, right, bottom), polygons, values)


def _with_masks(
    items: Mapping[str, Sequence[Item]], drawings: list[Drawing], known: class_files.ClassFile, scanner: Scanner
) -> Listing:
    every = [item for its_items in items.values() for item in its_items]
    has_object_masks = any(item.data[-1][1] for item in every)
    paths = [item.files[1] for item in every if item.data[-1][0]]
    reader = mask_files.MaskReader(mask_files.voc_colours())
    reader, classes = mask_files.survey(reader, paths, known, next(iter(items)), scanner)
    names = known.names if drawings else {each.id: each.name for each in classes if each.id}
    listing = shapes.listing_of(items, drawings, names, "VOC", by_id=not drawings, has_masks=has_object_masks)
    specs: dict[str, features.Spec | None] = {
        "semantic": features.SemanticMask(ignore=reader.ignore) if paths else None
    }
    if not drawings and not has_object_masks:
        specs["objects"] = None
    schema = listing.schema.replace(specs)
    return dataclasses.replace(
        listing,
        schema=schema,
        load=_MaskLoad(listing.load, reader, bool(drawings), "objects" in schema),
        classes={name: each for name, each in {**listing.classes, "semantic": classes}.items() if name in schema},
        description="VOC ("
        + ", ".join(["boxes"] * bool(drawings) + ["class masks"] * bool(paths) + ["object masks"] * has_object_masks)
        + ")",
    )


@dataclasses.dataclass(frozen=True)
class _MaskLoad:
    load: Load
    reader: mask_files.MaskReader
    has_xml: bool
    has_objects: bool

    def __call__(self, item: Item, loader: Loader) -> Sample:
        has_class_mask, has_object_mask = item.data[-1]
        stored = LabelMap(item.files[1]) if has_class_mask else None
        if stored is not None and min(item.data[0]) <= 0:
            item = Item(item.key, item.files, (stored.size, *item.data[1:]))
        sample = self.load(item, loader)
        objects: Instances = sample["objects"]
        semantic = None if stored is None else self.reader.read(stored, sample["image"].size, loader)
        if has_object_mask and (loader.wants_masks or not self.has_xml):
            with about(item.files[-1]):
                runs, numbers = mask_files.MaskReader(mask_files.voc_colours()).decode(LabelMap(item.files[-1]))
                ids = segments.fitted(
                    runs.painted(numbers), objects.size if self.has_xml else sample["image"].size, loader
                )
                present = sorted(set(numbers) - {0, mask_files.IGNORE})
                if self.has_xml:
                    # The object mask numbers the XML's objects from 1.
                    objects = objects.replace(masks=segments.masks_of(ids, range(1, len(objects) + 1)))
                    for extra in (each for each in present if each > len(objects)):
                        loader.note("dropped", "object mask that has no object in the XML", f"id {extra}")
                else:
                    objects = self._from_masks(ids, present, semantic, loader)
        return sample.replace(objects=objects if self.has_objects else None, semantic=semantic)

    def _from_masks(self, ids: Any, present: list[int], semantic: LabelMap | None, loader: Loader) -> Instances:
        """Each object takes the class that most of its pixels have."""
        if semantic is None or semantic.size != ids.shape:
            raise InputError("with no XML, its objects need a class mask of the same size.")
        pairs, counts = np.unique((ids.astype(np.int64) << 16 | semantic.array)[ids > 0], return_counts=True)
        ranked = (divmod(each, 1 << 16) for each in pairs[counts.argsort()].tolist())
        labels = {key: label for key, label in ranked if label not in (0, semantic.ignore)}
        for key in (each for each in present if each not in labels):
            loader.note("dropped", "object mask with no class", f"id {key}")
        kept = [each for each in present if each in labels]
        return segments.objects_of(ids, kept, [labels[each] for each in kept], [False] * len(kept))
