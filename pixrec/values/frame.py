"""What is known of one frame of a sequence."""

import dataclasses
from collections.abc import Mapping
from typing import Any

from pixrec.codecs.header import Array, Size
from pixrec.values.warp import Warp, Window


@dataclasses.dataclass(frozen=True, kw_only=True)
class Frame:
    """A frame's place in its sequence, and in the image that it was cut from. It follows every transform.

    Attributes:
        geometry: From the original image to the present canvas. A new frame has `Warp.identity(size)`.
        timestamp: In seconds.
        type: The subset that lists the frame, such as "train" or "test_unseen".
        box: xyxy around the foreground, on the present canvas.
        is_withheld: Whether the dataset's makers blacked the image out, as in a challenge's test frames.
        is_empty: Whether the frame shows no foreground.
        meta: Anything else that JSON can hold.
    """

    geometry: Warp
    sequence: str = ""
    category: str = ""
    number: int | None = None
    timestamp: float | None = None
    type: str = ""
    camera_quality: float | None = None
    point_cloud_quality: float | None = None
    box: Window | None = None
    is_withheld: bool = False
    is_empty: bool = False
    meta: Mapping[str, Any] = dataclasses.field(default_factory=dict)

    @property
    def size(self) -> Size:
        return self.geometry.size

    @property
    def original_size(self) -> Size:
        return self.geometry.source

    @property
    def crop_box(self) -> Window:
        """xyxy of what is left of the original image, in its own pixels, however many crops there were."""
        return self.geometry.source_window

    @property
    def valid(self) -> Array:
        """Booleans of shape `size`: false on padding, whether that was added before writing or after."""
        return self.geometry.valid

    def warp(self, warp: Warp) -> Frame:
        box = None
        if self.box is not None:
            left, top, right, bottom = warp.clip(warp.boxes(self.box)).tolist()
            box = (left, top, right, bottom) if left < right and top < bottom else None
        return dataclasses.replace(self, geometry=self.geometry.then(warp), box=box)
