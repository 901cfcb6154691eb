"""Finds a dataset's COCO files, and lists them as one."""

import collections
import re

import msgspec

from pixrec import features
from pixrec.errors import InputError
from pixrec.features.objects import AttributeType
from pixrec.formats import attributes, splits
from pixrec.formats.base import Format, Inputs
from pixrec.formats.coco import file as coco_file
from pixrec.formats.coco import vocabulary
from pixrec.formats.coco.items import Joiner
from pixrec.formats.coco.load import Load, Part
from pixrec.formats.files import Folder, folder_of, listed, samples
from pixrec.formats.source import CLASS_LISTS, Listing, Scanner
from pixrec.records import storage

_KEY = re.compile(rb'"(images|annotations)"\s*:\s*\[')
_YEAR = re.compile(r"(?<=[a-z])20\d\d(?!\d)")
# Instances come first: the other files are joined to them, and their ids are the ones that are kept.
_ROLES = ("instances", "keypoints", "panoptic", "labels", "captions", "images")


class Coco(Format):
    """COCO or LVIS files: instances, keypoints, panoptic segments, captions, image labels or images alone.

    The input is one file, or a folder. A folder's files are joined on their images, and their names or
    folders give the splits. `labels` is the folder of the panoptic PNGs. See `Format` for the arguments.
    """

    @staticmethod
    def evidence(folder: Folder) -> list[str]:
        files = folder.ending(".json")
        folders = {folder_of(file) for file in samples(files, 20) if _is_coco(folder, file)}
        return [file for file in files if folder_of(file) in folders and _is_coco(folder, file)]

    def listing(self, inputs: Inputs, scanner: Scanner) -> Listing:
        if self.classes is not None:
            raise InputError("COCO files name their own classes. Use --rename_classes to change them.")
        files = {
            split: sorted((coco_file.read(path, split, scanner) for path in paths), key=lambda e: _ROLES.index(e.role))
            for split, paths in self._paths(inputs, scanner).items()
        }
        every = [file for its_files in files.values() for file in its_files]
        classes: dict[str, vocabulary.Classes] = collections.defaultdict(vocabulary.Classes)
        points = vocabulary.Points()
        # The things of a panoptic file are the objects, unless the split has others.
        sole = {id(its[0]) for its in files.values() if its[0].role == "panoptic"}
        parts = [_part(file, classes, points, id(file) in sole) for file in every]

        pictures = _pictures(inputs, every)
        items, numbers = {}, iter(range(len(parts)))
        for split, its_files in files.items():
            joiner = Joiner(split, inputs, pictures, parts, scanner)
            for file in its_files:
                joiner.add(file, next(numbers))
            items[split] = joiner.finished()

        specs: dict[str, features.Spec] = {"image": features.Image()}
        spec, roles = None, {file.role for file in every}
        if "objects" in classes:
            skeleton = points.skeleton()
            specs["objects"] = spec = features.Objects(
                is_crowd=True,
                areas=True,
                masks=any(file.has_masks or id(file) in sole for file in every),
                keypoints=len(skeleton.names) if skeleton else 0,
                skeleton=skeleton,
                attributes=_attribute_types(every),
            )
        others = {
            "panoptic": features.PanopticMask(),
            "labels": features.ClassLabels(),
            "captions": features.Captions(),
        }
        specs |= {name: other for name, other in others.items() if name in roles}
        if any(image.neg_category_ids is not None for file in every for image in file.images[:1]):
            specs |= {name: features.Ints(f"image/{name}") for name in CLASS_LISTS}
        used = {label for file, part in zip(every, parts, strict=True) for label in _used(file, part)}
        found = {"boxes": spec, "masks": spec and spec.masks, "keypoints": spec and spec.keypoints}
        contents = [name for name, is_there in found.items() if is_there] + [name for name in others if name in roles]
        return Listing(
            features.Schema(specs),
            items,
            Load(tuple(parts), spec),
            {name: list(each.by_id.values()) for name, each in classes.items()},
            {"objects": frozenset(classes["objects"].by_id.keys() - used)} if spec else {},
            f"COCO ({', '.join(contents) or 'images only'}) in {listed(sorted({file.name for file in every}), 3)}",
        )

    def _paths(self, inputs: Inputs, scanner: Scanner) -> dict[str, list[str]]:
        """The files of each split."""
        if inputs.is_file:
            name, folder = inputs.annotations.files[0], storage.base_name(inputs.root.root)
            return {self.split or splits.split_in(name, folder) or splits.DEFAULT_SPLIT: [inputs.root.path(name)]}
        for folder_of_files in (inputs.annotations, inputs.root):
            if files := splits.with_siblings(self.evidence(folder_of_files), folder_of_files.ending(".json")):
                break
        else:
            raise InputError(f'Found no JSON file with "images" or "annotations" in {inputs.root.root}.')
        # COCO-Stuff's files repeat the images of the instances with regions that are not objects.
        passed_over = [
            file for file in files if (twin := re.sub(r"(^|/)stuff_", r"\1instances_", file)) != file and twin in files
        ]
        by_split, unnamed = splits.of_files([file for file in files if file not in passed_over], inputs.split_of())
        for split, its_files in list(by_split.items()):
            years = {file: "".join(_YEAR.findall(storage.base_name(file))[-1:]) for file in its_files}
            if len(set(years.values()) - {""}) > 1:  # val2014 overlaps train2017, so the years stay apart.
                del by_split[split]
                for file, year in years.items():
                    by_split.setdefault(split + year, []).append(file)
        chosen = splits.chosen(by_split, self.split)
        for file in passed_over + unnamed:
            scanner.note(
                next(iter(chosen)), "noted", "annotation file left out; pass it as --input to convert it", file
            )
        return {split: list(map(folder_of_files.path, its_files)) for split, its_files in chosen.items()}


def _is_coco(folder: Folder, file: str) -> bool:
    # The categories may come first, and can be many.
    return any(
        not (head := folder.head(file, size)).startswith(b"[") and _KEY.search(head) for size in (1 << 14, 1 << 22)
    )


def _part(
    file: coco_file.File, classes: dict[str, vocabulary.Classes], points: vocabulary.Points, gives_objects: bool
) -> Part:
    if file.kind in ("captions", "images"):
        return Part(file.name, file.role, {})
    lowest = min((each.id for each in file.classes), default=0)
    # In a panoptic map 0 is void, and the classes of whole images count from 0.
    shift = {"instances": 0, "panoptic": max(1 - lowest, 0), "labels": -lowest}[file.kind]
    own = vocabulary.starting_at(file.classes, shift)
    if file.kind == "panoptic":
        own = [msgspec.structs.replace(each, is_thing=each.is_thing is not False) for each in own]
    joint = classes["objects" if file.kind == "instances" else file.kind].add(own)
    labels = {key: joint[label + shift] for key, label in file.labels.items()}
    if file.kind != "panoptic":
        return Part(file.name, file.role, labels, {joint[key]: each for key, each in points.add(file).items()})
    things = [each for each in own if each.is_thing]
    as_objects = classes["objects"].add(things) if things and gives_objects else {each.id: 0 for each in things}
    return Part(file.name, file.role, labels, things={joint[key]: label for key, label in as_objects.items()})


def _attribute_types(files: list[coco_file.File]) -> dict[str, AttributeType]:
    """Lists and objects are kept as text. A rotation goes into the box."""
    return attributes.merged_types(
        (name, attributes.TYPES.get(kind, "string"))
        for file in files
        for name, kind in file.attribute_types
        if file.kind == "instances" and kind is not type(None) and name not in ("", "rotation")
    )


def _used(file: coco_file.File, part: Part) -> list[int]:
    if file.kind != "instances":
        return list(part.things.values())
    return [part.labels[key] for key, label in file.labels.items() if label in file.used]


def _pictures(inputs: Inputs, files: list[coco_file.File]) -> Folder:
    """The images, without panoptic PNGs, which may have the same names."""
    masks = [file.path.rpartition(".")[0] + "/" for file in files if file.kind == "panoptic"]
    top = inputs.images.path("")
    if not (inside := tuple(each.removeprefix(top) for each in masks if each.startswith(top))):
        return inputs.images
    return Folder(inputs.images.root, [file for file in inputs.images.files if not file.startswith(inside)])
