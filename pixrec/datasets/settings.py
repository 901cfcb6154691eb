"""The settings that decide what a conversion writes."""

import dataclasses
import math
from collections.abc import Mapping, Sequence
from typing import Any, Literal, get_args, get_origin

from pixrec import limits
from pixrec.codecs.images import DEFAULT_JPEG_QUALITY
from pixrec.errors import InputError
from pixrec.formats.source import ExifPolicy, SizePolicy
from pixrec.records.tfrecord import Compression

Profile = Literal["default", "panoptic_deeplab", "panoptic_maskrcnn", "deeplab2"]
Derived = Literal["boxes", "semantic", "presence"]


@dataclasses.dataclass(frozen=True, kw_only=True)
class Settings:
    """Each is a keyword of `pixrec.convert` and a flag of `pixrec convert`.

    Attributes:
        num_shards: Shards for each split. By default about 100 MB each, and more for a mid-sized set.
        seed: Decides the shuffle, and any random transform.
        compression: "gzip" compresses each shard as a whole.
        on_error: "fail" publishes nothing if any sample is unreadable; "skip" leaves those out.
        verify: "scan" checks each image's structure; "decode" decodes every one.
        masks: Whether to write instance masks where the source has them.
        exif: Whether annotations refer to the picture as viewers turn it ("apply") or as it is stored
            ("ignore"). "auto" goes by the size in the annotations, and applies where that cannot tell.
        on_size_mismatch: What to do if an image's size is not the one in its annotations: "fail" the
            sample, "rescale" the annotations, or "keep" their coordinates.
        clear_crowd: Whether to write is_crowd as 0 for every object.
        keep_classes: The names of the only classes to write, in the order in which they are numbered.
        drop_classes: The names of classes to leave out.
        rename_classes: New names by old ones. Classes that get the same name are merged.
        split_fractions: Divides the only split, or else the training one, as in {"train": 0.8, "val": 0.2}.
            An image's name alone decides where it goes.
        limit: The most images to write of each split, for a trial.
        derive: What to make from other annotations: "boxes" around masks, "semantic" masks from panoptic or
            instance labels, and the "presence" of each class as image labels.
        transform: Applied to every sample, with all its annotations. See `pixrec.transforms`.
        profile: Writes what one of these trainers needs, which differs from what all the others read.
        jpeg_quality: For JPEGs whose pixels changed. Untouched ones keep their bytes.
        max_example_bytes: A larger example is an error.
    """

    num_shards: int | None = None
    seed: int = 0
    compression: Compression = "none"
    on_error: Literal["fail", "skip"] = "fail"
    verify: Literal["scan", "decode"] = "scan"
    masks: bool = True
    exif: ExifPolicy = "auto"
    on_size_mismatch: SizePolicy = "fail"
    clear_crowd: bool = False
    keep_classes: Sequence[str] | None = None
    drop_classes: Sequence[str] | None = None
    rename_classes: Mapping[str, str] | None = None
    split_fractions: Mapping[str, float] | None = None
    limit: int | None = None
    derive: Sequence[Derived] = ()
    transform: Any = None
    profile: Profile = "default"
    jpeg_quality: int = DEFAULT_JPEG_QUALITY
    max_example_bytes: int = limits.MAX_EXAMPLE_BYTES

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            value = getattr(self, field.name)
            if get_origin(field.type) is Literal and value not in get_args(field.type):
                raise InputError(f"{field.name} is {value!r}, but must be one of {', '.join(get_args(field.type))}.")
        highest = {"num_shards": limits.MAX_SHARDS, "jpeg_quality": 100, "max_example_bytes": limits.MAX_EXAMPLE_BYTES}
        for name, most in highest.items():
            if (value := getattr(self, name)) is not None and not 1 <= value <= most:
                raise InputError(f"{name} is {value}, but must be from 1 to {most:,}.")
        if self.limit is not None and self.limit < 1:
            raise InputError(f"limit is {self.limit}, but must be at least 1.")
        for name in ("keep_classes", "drop_classes", "derive"):
            if (value := getattr(self, name)) is not None:
                object.__setattr__(self, name, [value] if isinstance(value, str) else list(value))
        if unknown := sorted(set(self.derive) - set(get_args(Derived))):
            raise InputError(f"derive holds {unknown[0]!r}, but can hold {', '.join(get_args(Derived))}.")
        if self.split_fractions is not None:
            self._check_fractions(self.split_fractions)

    @staticmethod
    def _check_fractions(fractions: Mapping[str, float]) -> None:
        if not math.isclose(sum(fractions.values()), 1, abs_tol=0.011) or min(fractions.values()) <= 0:
            raise InputError(f"split_fractions is {dict(fractions)}, but each must be above 0 and they must sum to 1.")

    def recorded(self) -> dict[str, Any]:
        """The settings as the manifest keeps them."""
        recorded = {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}
        if self.transform is not None:
            from pixrec.datasets import transforming

            recorded["transform"] = transforming.describe(self.transform)
        return recorded
