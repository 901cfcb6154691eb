"""The choices that shape one parsed example."""

import dataclasses
from collections.abc import Sequence

from pixrec.errors import InputError
from pixrec.values import boxes


@dataclasses.dataclass(frozen=True, kw_only=True)
class Options:
    """Each is a keyword of `load`, `input_fn` and `parser`.

    Attributes:
        features: Which to decode, such as ["image", "objects/boxes", "objects/labels"]. By default, all.
        size: The (height, width) to resize to. Every annotation follows.
        letterbox: Keep the aspect ratio, and pad at the bottom and on the right.
        normalize: Give images as float32 with ImageNet's mean and deviation taken out.
        box_format: "xyxy", "yxyx", "xywh" or "cxcywh".
        normalized_boxes: Give boxes and keypoints as fractions of the example's image, not in pixels.
        max_objects: Pad the objects to this many. An example that has more is an error.
        truncate: Drop the objects past `max_objects` instead.
    """

    features: Sequence[str] | None = None
    size: tuple[int, int] | None = None
    letterbox: bool = False
    normalize: bool = False
    box_format: boxes.BoxFormat = "xyxy"
    normalized_boxes: bool = False
    max_objects: int | None = None
    truncate: bool = False

    def __post_init__(self) -> None:
        boxes.check_format(self.box_format)
        size = self.size
        if size is not None and (not isinstance(size, Sequence) or len(size) != 2 or min(size) < 1):
            raise InputError(f"size is {size!r}, but must be (height, width) in pixels.")
        if self.max_objects is not None and self.max_objects < 1:
            raise InputError(f"max_objects is {self.max_objects}, but must be at least 1.")
        if self.letterbox and size is None:
            raise InputError("letterbox needs a size. Pass size=(height, width).")
        if self.truncate and self.max_objects is None:
            raise InputError("truncate needs a limit. Pass max_objects.")
