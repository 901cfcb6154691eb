"""Joins the files of one split on their images."""

import dataclasses
from collections.abc import Mapping, Sequence

import msgspec

from pixrec.errors import InputError
from pixrec.formats.base import Inputs
from pixrec.formats.coco.file import File, Image, canonical, ids_of
from pixrec.formats.coco.load import Part
from pixrec.formats.files import Folder, Match, stem_of
from pixrec.formats.source import CLASS_LISTS, Item, Scanner
from pixrec.records import storage


class _PanopticLink(msgspec.Struct, gc=False):
    file_name: str = ""


@dataclasses.dataclass
class Joiner:
    """Collects a split's items. Files are joined by the image file that they name, since their ids may differ."""

    split: str
    inputs: Inputs
    pictures: Folder
    parts: Sequence[Part]
    scanner: Scanner
    items: dict[str, Item] = dataclasses.field(default_factory=dict)

    def add(self, file: File, number: int) -> None:
        """Adds a file, which is `parts[number]`."""
        names = [image.file_name for image in file.images]
        matches = self.pictures.match(names, near=storage.parent(file.path), split=self.split)
        masks = self._panoptic_masks(file) if file.kind == "panoptic" else {}
        has_lists = any(image.neg_category_ids is not None for image in file.images[:1])
        own: dict[int | str, Item] = {}
        for image, match in zip(file.images, matches, strict=True):
            image_id = canonical(image.id)
            if (twin := own.get(image_id)) is not None:
                self._repeated(twin, image)
                continue
            if not match.is_exact:
                found = match.path.removeprefix(self.pictures.path(""))
                self.scanner.note(self.split, "repaired", "image found under another path", image.file_name, found)
            size = (int(image.height or 0), int(image.width or 0))
            annotations = _json_list(file.annotations.pop(image_id, ()))
            parts = () if file.kind == "images" else ((number, annotations),)
            data = (size, parts, _class_lists(image, self.parts[number]) if has_lists else None)
            item = Item(image.file_name, (match.path,) if match.path else (), data, image_id, match.problem)
            if (mask := masks.get(image_id)) is not None:
                item.files += (mask.path,) if mask.path else ()
                item.problem = item.problem or mask.problem
            own[image_id] = self._merged(item, match.path or image.file_name, file, number)
        for image_id, lost in file.annotations.items():
            for annotation_id in ids_of(_json_list(lost)):
                detail = f"annotation {annotation_id} names image {image_id!r}"
                self.scanner.note(self.split, "dropped", "annotation of an image that is not listed", file.name, detail)

    def finished(self) -> list[Item]:
        items = list(self.items.values())
        if len({item.key for item in items}) < len(items):  # Each batch of a dataset may have its 1.jpg.
            for item in (item for item in items if item.files):
                item.key = item.files[0].removeprefix(self.pictures.path(""))
        return items

    def _merged(self, item: Item, path: str, file: File, number: int) -> Item:
        earlier = self.items.setdefault(path, item)
        if earlier is item:
            return item
        size, parts, extras = earlier.data
        rival = next((at for at, _ in parts if self.parts[at].role == file.role), None)
        if rival == number:
            # One file under two ids: each entry stays a sample of its own.
            return self.items.setdefault(f"{path} {len(self.items)}", item)
        if rival is not None:
            raise InputError(
                f"Both {self.parts[rival].name} and {file.path} have {file.role} for {item.key}. "
                "Pass the one that you want as --input."
            )
        earlier.data = (size if min(size) > 0 else item.data[0], parts + item.data[1], extras or item.data[2])
        earlier.files += item.files[1:]
        earlier.problem = earlier.problem or item.problem
        return earlier

    def _repeated(self, twin: Item, image: Image) -> None:
        if twin.key == image.file_name:
            self.scanner.note(self.split, "repaired", "image listed twice, written once", twin.key)
            return
        problem = "it shares the id {!r} with {}, so their annotations cannot be told apart."
        twin.problem = problem.format(twin.id, image.file_name)
        self.items[f" {len(self.items)}"] = Item(image.file_name, problem=problem.format(twin.id, twin.key))

    def _panoptic_masks(self, file: File) -> Mapping[int | str, Match]:
        """The PNGs are in the folder that is named like the file, unless the user names another."""
        folder = self.inputs.labels
        if folder is None or not folder.ending(".png") or folder.root == storage.parent(file.path):
            folder = Folder(file.path.rpartition(".")[0])
        if not folder.files:
            folder = Folder(self.inputs.root.root, self.inputs.root.ending(".png"))
        stems = {canonical(image.id): stem_of(image.file_name) for image in file.images}
        try:
            names = {
                key: msgspec.json.decode(each[0], type=_PanopticLink).file_name or f"{stems.get(key)}.png"
                for key, each in file.annotations.items()
            }
        except (msgspec.DecodeError, UnicodeError) as error:
            raise InputError(f"{file.path}: {error}. Fix the file.") from None
        matches = folder.match(list(names.values()), split=self.split)
        advice = "its panoptic PNG {} is missing from {}, or is there twice. Pass the PNGs' folder as --labels."
        return {
            key: match if match.path else Match("", advice.format(name, folder.root))
            for (key, name), match in zip(names.items(), matches, strict=True)
        }


def _json_list(annotations: Sequence[msgspec.Raw]) -> bytes:
    return b"[%b]" % b",".join(annotations)


def _class_lists(image: Image, part: Part) -> dict[str, list[int]]:
    return {
        name: [part.labels[key] for each in getattr(image, name) or () if (key := canonical(each)) in part.labels]
        for name in CLASS_LISTS
    }
