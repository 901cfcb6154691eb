"""What all layouts have in common."""

from typing import Any, Self

import msgspec

from pixrec import findings
from pixrec.codecs import images
from pixrec.codecs.header import Size, describe_size
from pixrec.errors import InputError
from pixrec.records.example import Kind, Record


def prefixed(prefix: str | None, key: str) -> str:
    return f"{prefix}/{key}" if prefix else key


class Context(msgspec.Struct):
    """What writing or reading one feature needs to know beyond its value."""

    size: Size | None = None
    """That of the image that the feature lies on: the one with the same prefix, else the one with none."""
    has_own_image: bool = False
    """Whether that image has the same prefix."""
    note: findings.Note = findings.ignore
    decode_all: bool = False
    """Whether encoded files are checked by decoding them."""
    jpeg_quality: int = images.DEFAULT_JPEG_QUALITY

    def check_covers_image(self, size: Size) -> None:
        """Trainers lay annotations over the image. Under another prefix, as predictions are, they may differ."""
        if self.has_own_image and self.size is not None and size != self.size:
            raise InputError(f"the size is {describe_size(size)}, but the image is {describe_size(self.size)}")


class Layout(msgspec.Struct, frozen=True, dict=True, omit_defaults=True, tag_field="layout", tag=True):
    """One field of a spec."""

    key: str
    """The key, or the stem of the keys if there are several."""

    def with_prefix(self, prefix: str) -> Self:
        return msgspec.structs.replace(self, key=prefixed(prefix, self.key))

    def keys(self) -> dict[str, Kind]:
        """Every key that the layout may write."""
        raise NotImplementedError

    def write(self, record: Record, value: Any, context: Context) -> None:
        raise NotImplementedError

    def read(self, record: Record, context: Context) -> Any:
        """The value, or None if the record lacks it."""
        raise NotImplementedError
