"""Cityscapes: semantic train ids, instances and panoptic segments."""

import dataclasses
import re

import msgspec

from pixrec import features
from pixrec.errors import InputError, about
from pixrec.formats import pairing, segments, splits
from pixrec.formats.base import Format, Inputs
from pixrec.formats.coco.load import PanopticEntry
from pixrec.formats.files import IMAGE_SUFFIXES, Folder, stem_of
from pixrec.formats.json_files import read_json
from pixrec.formats.mask_files import IGNORE, MaskReader
from pixrec.formats.source import Class, Item, Listing, Loader, Scanner
from pixrec.values import LabelMap, Sample

# The label id and the name of each train id.
_LABELS = {
    7: "road",
    8: "sidewalk",
    11: "building",
    12: "wall",
    13: "fence",
    17: "pole",
    19: "traffic light",
    20: "traffic sign",
    21: "vegetation",
    22: "terrain",
    23: "sky",
    24: "person",
    25: "rider",
    26: "car",
    27: "truck",
    28: "bus",
    31: "train",
    32: "motorcycle",
    33: "bicycle",
}
_TRAIN_IDS = {label: train_id for train_id, label in enumerate(_LABELS)}
_FIRST_THING, _LAST_LABEL, _DIVISOR = 11, 33, 1000
# The most telling first.
_KINDS = ("instanceIds", "panoptic", "labelIds", "labelTrainIds")
_LABEL_FILE = re.compile(rf"(?:.*/)?([^/]+)_gt(Fine|Coarse)_({'|'.join(_KINDS)})\.png")


class _PanopticFile(msgspec.Struct):
    annotations: list[PanopticEntry]


class Cityscapes(Format):
    """leftImg8bit with gtFine or gtCoarse. See `Format` for the arguments.

    Semantic masks hold train ids. Objects and panoptic categories hold train id + 1, since there 0 is void.
    """

    @staticmethod
    def evidence(folder: Folder) -> list[str]:
        found = next((file for file in folder.ending(".png") if "_gt" in file and _LABEL_FILE.fullmatch(file)), None)
        return [] if found is None else [re.sub(r"(^|/)(gtFine|gtCoarse)/.*", r"\1\2", found)]

    def listing(self, inputs: Inputs, scanner: Scanner) -> Listing:
        if self.classes is not None:
            raise InputError("Cityscapes has fixed classes. Use --rename_classes to change them.")
        folder = inputs.annotations
        matches = [match for file in folder.ending(".png") if (match := _LABEL_FILE.fullmatch(file))]
        if not matches:
            raise InputError(f"Found no file such as *_gtFine_instanceIds.png in {folder.root}. Pass --labels.")
        best: dict[str, re.Match[str]] = {}
        for match in sorted(matches, key=lambda each: (each[2] != "Fine", _KINDS.index(each[3]))):
            first = best.setdefault(match[1], match)
            if first is not match and first.group(2, 3) == match.group(2, 3) and match[3] != "panoptic":
                raise InputError(f"{folder.root} holds both {first[0]} and {match[0]}. Pass one dataset as --input.")
        kinds = {match[0]: match[3] for match in best.values()}
        images = [file for file in inputs.images.ending(*IMAGE_SUFFIXES) if stem_of(file).endswith("_leftImg8bit")]
        pairs = pairing.pair(list(kinds), images, stem=lambda file: f"{stem_of(file).rpartition('_gt')[0]}_leftImg8bit")
        pairing.check_paired(pairs, inputs)
        by_split: dict[str, list[str]] = {}
        for image in images:
            is_extra = "/train_extra/" in f"/{image}"
            by_split.setdefault("train_extra" if is_extra else inputs.split_of(image), []).append(image)
        written = splits.chosen(by_split, self.split)
        pairing.note_unpaired(pairs, written, inputs, scanner)

        tables = _segment_tables(folder) if "panoptic" in kinds.values() else {}
        items: dict[str, list[Item]] = {split: [] for split in written}
        for split, its_images in written.items():
            for image in its_images:
                label, problem = pairs.labels.get(image, ""), pairs.problems.get(image, "")
                kind, table = (
                    kinds.get(label),
                    tables.get(label.rpartition(".")[0].rpartition("/")[0] + "/" + stem_of(label)),
                )
                if kind == "panoptic" and table is None:
                    problem = f"no JSON file named like its folder lists the segments of {label}."
                files = (inputs.images.path(image), *([folder.path(label)] if label else []))
                name = stem_of(image).removesuffix("_leftImg8bit")
                items[split].append(Item(image.rpartition("/")[2], files, (kind, table), name, problem))

        classes = {"semantic": [Class(at, name, (label,)) for at, (label, name) in enumerate(_LABELS.items())]}
        specs: list[features.Spec] = [features.Image(), features.SemanticMask()]
        if set(kinds.values()) & {"instanceIds", "panoptic"}:
            classes["panoptic"] = [
                Class(each.id + 1, each.name, each.source_ids, is_thing=each.id >= _FIRST_THING)
                for each in classes["semantic"]
            ]
            classes["objects"] = classes["panoptic"][_FIRST_THING:]
            specs += [segments.OBJECTS, features.PanopticMask()]
        description = f"Cityscapes ({', '.join(classes)})"
        return Listing(features.Schema(specs), items, _Load(), classes, description=description)


def _segment_tables(folder: Folder) -> dict[str, list[tuple[int, int, bool]]]:
    """For each panoptic PNG, without its suffix: every segment's id, train id and crowd flag."""
    tables = {}
    for file in (file for file in folder.ending(".json") if "panoptic" in stem_of(file).lower()):
        has_train_ids = "trainid" in stem_of(file).lower()
        for entry in read_json(folder.path(file), _PanopticFile).annotations:
            rows = []
            for each in entry.segments_info:
                label = int(each.category_id) if str(each.category_id).isdigit() else IGNORE
                rows.append((each.id, label if has_train_ids else _TRAIN_IDS.get(label, IGNORE), bool(each.iscrowd)))
            tables[f"{file.rpartition('.')[0]}/{stem_of(entry.file_name)}"] = rows
    return tables


def _segment(train_id: int, is_crowd: bool) -> segments.Segment:
    is_known = train_id < len(_LABELS)
    return segments.Segment(train_id + 1 if is_known else 0, is_known and train_id >= _FIRST_THING, is_crowd)


@dataclasses.dataclass(frozen=True)
class _Load:
    def __call__(self, item: Item, loader: Loader) -> Sample:
        kind, rows = item.data
        if kind is None:
            return Sample(image=loader.image(item.files[0])[0])
        stored = LabelMap(item.files[1])
        image, _ = loader.image(item.files[0], stored.size)
        if kind.startswith("label"):
            values = (
                {}
                if kind == "labelTrainIds"
                else {each: _TRAIN_IDS.get(each, IGNORE) for each in range(_LAST_LABEL + 1)}
            )
            reader = MaskReader(values=values, known=frozenset({*range(len(_LABELS)), IGNORE}))
            return Sample(image=image, semantic=reader.read(stored, image.size, loader))
        if kind == "panoptic":
            table = {key: _segment(train_id, is_crowd) for key, train_id, is_crowd in rows}
            runs = segments.coloured_ids(stored.path, image.size, table, loader)
        else:
            runs = segments.Runs(segments.fitted(stored.array, image.size, loader))
            with about(stored.path):
                table = {each: _instance(each) for each in runs.present}
        panoptic, objects = segments.panoptic_of(runs, table, with_objects=True)
        train_ids = [table[each].label - 1 if each in table and table[each].label else IGNORE for each in runs.present]
        return Sample(image=image, semantic=LabelMap(runs.painted(train_ids)), objects=objects, panoptic=panoptic)


def _instance(value: int) -> segments.Segment:
    """Below 1000 a value is a label id, and for a thing that means a crowd."""
    label = value // _DIVISOR if value >= _DIVISOR else value
    # Licence plates have the id -1, which wraps round.
    if label > _LAST_LABEL and value not in (IGNORE, 65535):
        raise InputError(f"it holds {value}, which is no Cityscapes label id, nor one times 1000 plus an instance.")
    return _segment(_TRAIN_IDS.get(label, IGNORE), value < _DIVISOR)
