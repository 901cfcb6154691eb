"""What is worth a look in one sample, although it is a valid record."""

import enum
from collections.abc import Iterator
from typing import NamedTuple

from pixrec.values import Instances, boxes
from pixrec.values.masks import Bitmap

TINY_SIDE = 4


class Concern(enum.Enum):
    """The kinds of finding, gravest first, each with its severity, its title and why it matters."""

    LEAK = (
        "high",
        "Identical images in different splits",
        "A model is scored on pictures that it was trained on, so its metrics look better than they are.",
    )
    UNREADABLE = ("high", "Records that cannot be read", "They will stop a training run. pixrec verify lists them.")
    BINARY_MAP = (
        "high",
        "Label maps that hold only 0 and 255",
        "Trainers read 255 as the ignore label, so the foreground is never learnt. Store it as 1.",
    )
    BINARY_MASK = (
        "high",
        "Instance masks that hold only 0 and 255",
        "Model Garden takes mask values as they are, and expects 0 and 1. pixrec convert rewrites them.",
    )
    EMPTY_BOX = ("high", "Boxes with no area", "They turn box losses into NaN. pixrec convert repairs or drops them.")
    MISSING_CLASS = ("medium", "Classes missing from a split", "A class is either never learnt or never scored.")
    DUPLICATE_IMAGE = (
        "medium",
        "Duplicate images within a split",
        "They weigh more than the others, and their annotations may contradict each other.",
    )
    DUPLICATE_BOX = (
        "medium",
        "Duplicate boxes",
        "The same class in the same place, to the pixel. A detector that finds it once is marked down for a miss.",
    )
    EMPTY_MASK = ("medium", "Objects with an empty mask", "They teach a mask head that the object is background.")
    STRAY_MASK = ("medium", "Masks that disagree with their boxes", "One of the two is misplaced, or incomplete.")
    CONTESTED_BOX = ("low", "Boxes with two classes", "The same place, to the pixel, is labelled as different things.")
    TINY = ("low", "Tiny objects", f"Under {TINY_SIDE} pixels wide or high: slips of the mouse, or too small to learn.")
    NO_OBJECTS = ("low", "Images with no objects", "Fine as negatives, but they may have been left unlabelled.")

    def __init__(self, severity: str, title: str, reason: str) -> None:
        self.severity, self.title, self.reason = severity, title, reason


class Flag(NamedTuple):
    concern: Concern
    rows: tuple[int, ...] = ()
    detail: str = ""


def in_boxes(objects: Instances) -> Iterator[Flag]:
    """For the handful of boxes on most images, plain Python is quicker than NumPy."""
    if not len(objects):
        yield Flag(Concern.NO_OBJECTS)
    if objects.boxes is None:
        return
    classes = objects.texts if objects.labels is None else objects.labels
    first_at: dict[tuple[float, ...], int] = {}
    first_of_class: dict[tuple[object, ...], int] = {}
    for row, (box, corners) in enumerate(zip(objects.boxes.tolist(), objects.boxes.round().tolist(), strict=True)):
        width, height = box[2] - box[0], box[3] - box[1]
        if not (width > 0 and height > 0):
            yield Flag(Concern.EMPTY_BOX, (row,), f"{width:.1f} x {height:.1f} px")
            continue
        if objects.size == (1, 1):
            continue  # The record gives no size, so these are fractions rather than pixels.
        if width < TINY_SIDE or height < TINY_SIDE:
            yield Flag(Concern.TINY, (row,), f"{width:.1f} x {height:.1f} px")
        if (first := first_at.setdefault(tuple(corners), row)) != row:
            first_of_class.setdefault((*corners, None if classes is None else classes[first]), first)
            twin = first_of_class.setdefault((*corners, None if classes is None else classes[row]), row)
            concern, other = (Concern.CONTESTED_BOX, first) if twin == row else (Concern.DUPLICATE_BOX, twin)
            yield Flag(concern, (other, row), f"objects {other} and {row}")


def in_masks(objects: Instances) -> Iterator[Flag]:
    """Decodes every mask, one at a time."""
    for row, mask in enumerate(objects.masks.items if objects.masks else ()):
        assert isinstance(mask, Bitmap)
        patch = mask.stored_window() or mask.window()
        if not patch.pixels.size:
            yield Flag(Concern.EMPTY_MASK, (row,), f"object {row}")
            continue
        # TensorFlow decodes the set bits of a 1-bit PNG as 255.
        if patch.pixels.max() == 255 or (mask.header and mask.header.bit_depth == 1 and mask.header.channels == 1):
            yield Flag(Concern.BINARY_MASK, (row,), f"object {row}")
        if objects.boxes is not None and boxes.disagree(objects.boxes[row].tolist(), patch.box):
            yield Flag(Concern.STRAY_MASK, (row,), f"object {row}")
