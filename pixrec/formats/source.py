"""What a dataset format provides: a listing of light items, and a function that loads one."""

import dataclasses
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Literal, Protocol

import msgspec

from pixrec.codecs import exif
from pixrec.codecs.header import Size, describe_size
from pixrec.errors import InputError
from pixrec.features import Schema
from pixrec.findings import Action, Finding
from pixrec.values import Image, Sample

ExifPolicy = Literal["auto", "apply", "ignore"]
SizePolicy = Literal["fail", "rescale", "keep"]

CLASS_LISTS = ("neg_category_ids", "not_exhaustive_category_ids")
"""Features that list classes of "objects", as LVIS has them, and so are renumbered with those."""


class Item(msgspec.Struct, gc=False):
    """All that is needed to load one sample. Millions are held at once, so it holds no pixels."""

    key: str
    """Unique within its split and the same on every run; usually the image's file name."""
    files: tuple[str, ...] = ()
    """The absolute paths or URLs that loading reads, by which changes are noticed and shards are sized."""
    data: Any = None
    """Anything else that loading needs. It must pickle."""
    id: int | str | None = None
    """The dataset's own id for the image."""
    problem: str = ""
    """Why the sample cannot be loaded, if that is known already."""

    def __reduce__(self) -> tuple[Any, ...]:
        return Item, (self.key, self.files, self.data, self.id, self.problem)


class Class(msgspec.Struct, frozen=True, omit_defaults=True):
    id: int
    name: str
    source_ids: tuple[int, ...] = ()
    """In a manifest: the ids in the source that became this class."""
    supercategory: str = ""
    is_thing: bool | None = None


def is_background(name: str) -> bool:
    return name.strip("_").lower() in ("background", "bg")


@dataclasses.dataclass
class Scanner:
    """What a source is handed while it lists its items."""

    map: Callable[[Callable[[Any], Any], Sequence[Any]], Iterable[Any]] = map
    """Like the built-in, on every core. The function, its arguments and its results must pickle."""
    findings: dict[str, list[Finding]] = dataclasses.field(default_factory=dict)

    def note(self, split: str, action: Action, kind: str, item: str, detail: str = "") -> None:
        self.findings.setdefault(split, []).append(Finding(action, kind, item, detail))


class Loader(msgspec.Struct):
    """What a source is handed while it loads one item."""

    item: str = ""
    exif: ExifPolicy = "auto"
    on_size_mismatch: SizePolicy = "fail"
    wants_masks: bool = True
    """If not, instance masks are thrown away, so a source need not parse them."""
    findings: list[Finding] = []

    def note(self, action: Action, kind: str, detail: str = "") -> None:
        self.findings.append(Finding(action, kind, self.item, detail))

    def image(self, source: str | bytes, declared: Size | None = None) -> tuple[Image, Size]:
        """Opens an image in the frame of its annotations.

        Args:
            source: A path or encoded bytes.
            declared: The (height, width) that the annotations give, if any.

        Returns:
            The image, and the size to give its `Instances`, which are rescaled later if the two differ.
        """
        image = Image(source)
        if declared is not None and min(declared) <= 0:
            declared = None
        if image.orientation != 1:
            image = self._oriented(image, declared)
        if declared is None or declared == image.size:
            return image, image.size
        sizes = f"the annotations say {describe_size(declared)}, but the image is {describe_size(image.size)}"
        if self.on_size_mismatch == "fail":
            raise InputError(
                f"{sizes}. Pass --on_size_mismatch=rescale if the image was resized after labelling, "
                "or --on_size_mismatch=keep if the coordinates are right and only the stated size is wrong."
            )
        if self.on_size_mismatch == "keep":
            self.note("repaired", "stated size replaced by the image's", sizes)
            return image, image.size
        self.note("repaired", "annotations rescaled to the image", sizes)
        return image, declared

    def _oriented(self, image: Image, declared: Size | None) -> Image:
        detail = f"orientation {image.orientation}"
        upright_size = exif.upright_size(image.size, image.orientation)
        size_decides = declared is not None and upright_size != image.size
        if self.exif != "auto":
            turn = self.exif == "apply"
        elif declared is not None and size_decides:
            turn = (declared[0] > declared[1]) == (upright_size[0] > upright_size[1])
        else:
            kind = "image turned upright by its EXIF tag, assuming it was labelled so (else pass --exif=ignore)"
            self.note("repaired", kind, detail)
            return image.upright()
        self.note("repaired", "image turned upright by its EXIF tag" if turn else "EXIF orientation cleared", detail)
        return image.upright() if turn else image.as_stored()


type Load = Callable[[Item, Loader], Sample]
type Step = Callable[[Sample, Loader], Sample]


@dataclasses.dataclass(frozen=True)
class Listing:
    """A dataset, ready to be loaded in any order by any number of processes.

    Attributes:
        schema: The specs of what `load` returns. The source id, and the file name unless the sample has
            one, are added by the conversion.
        splits: The items of each split.
        load: Makes a sample of an item, and raises InputError if it cannot. It must pickle.
        classes: For each feature that holds class ids ("objects", "label", "semantic", ...), what they mean.
        unused_classes: For each such feature, ids that no annotation has.
        description: One line on what was found, for the user.
        steps: What is done to each loaded sample, in order.
        label_of: An item's "label", if that is known without loading it, so that classes can be left out.
        cloud_of: Likewise its "point_cloud_id", so that a trial writes only the clouds that it needs.
    """

    schema: Schema
    splits: Mapping[str, Sequence[Item]]
    load: Load
    classes: Mapping[str, Sequence[Class]] = dataclasses.field(default_factory=dict)
    unused_classes: Mapping[str, frozenset[int]] = dataclasses.field(default_factory=dict)
    description: str = ""
    steps: tuple[Step, ...] = ()
    label_of: Callable[[Item], int | None] | None = None
    cloud_of: Callable[[Item], int | None] | None = None

    def then(self, step: Step, **changes: Any) -> Listing:
        """A copy with one more step, and with the changes to the other attributes that go with it."""
        return dataclasses.replace(self, steps=(*self.steps, step), **changes)


class Source(Protocol):
    """A dataset in some format."""

    def scan(self, scanner: Scanner) -> Listing:
        """Lists the dataset without reading its images. Raises InputError if it cannot."""
