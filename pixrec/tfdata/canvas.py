"""Where an image, and all that lies on it, ends up."""

import dataclasses

import tensorflow as tf

from pixrec.codecs.header import Size

type Tensor = tf.Tensor


@dataclasses.dataclass(frozen=True)
class Canvas:
    """The picture is scaled from `source` to `content`, and sits in the top left corner of `fixed`.

    So a point (x, y) becomes (x, y) * `scale`, and a camera's K becomes diag(*scale, 1) @ K.

    Attributes:
        source: int32 (height, width) as stored.
        content: The same after resizing.
        fixed: The size asked for, or None if nothing is resized.
    """

    source: Tensor
    content: Tensor
    fixed: Size | None

    @classmethod
    def of(cls, source: Tensor, fixed: Size | None, letterbox: bool) -> Canvas:
        if fixed is None:
            return cls(source, source, None)
        content = tf.constant(fixed, tf.int32)
        if letterbox:
            sides = tf.cast(source, tf.float64)
            fitted = tf.round(sides * tf.reduce_min(tf.cast(content, tf.float64) / sides))
            content = tf.clip_by_value(tf.cast(fitted, tf.int32), 1, content)
        return cls(source, content, (int(fixed[0]), int(fixed[1])))

    @property
    def output(self) -> Tensor:
        return self.source if self.fixed is None else tf.constant(self.fixed, tf.int32)

    @property
    def scale(self) -> Tensor:
        return as_xy(self.content) / as_xy(self.source)

    def nearest(self, raster: Tensor, fill: int = 0) -> Tensor:
        """Places ids or depths of shape (height, width), which must not be blended."""
        if self.fixed is None:
            return raster
        return self.padded(tf.image.resize(raster[..., None], self.content, "nearest"), fill)[..., 0]

    def smooth(self, pixels: Tensor, reduction: Tensor | None = None) -> Tensor:
        """Places a picture as float32. If it was decoded at 1 / `reduction`, its last pixels are only part covered."""
        covered = tf.cast(tf.shape(pixels)[:2], tf.float32)
        if reduction is not None:
            covered = tf.cast(self.source, tf.float32) / tf.cast(reduction, tf.float32)
        step = covered / tf.cast(self.content, tf.float32)

        def bilinear() -> Tensor:
            last_pixel = tf.cast(tf.maximum(tf.shape(pixels)[:2] - 1, 1), tf.float32)
            centres = tf.stack([step / 2, covered - step / 2]) - 0.5
            # Rounding must not carry a centre past the edge, where it would read black.
            box = tf.clip_by_value(centres / last_pixel, 0.0, 1 - 1e-6)
            return tf.image.crop_and_resize(pixels[None], tf.reshape(box, [1, 4]), [0], self.content)

        def filtered() -> Tensor:
            return tf.raw_ops.ScaleAndTranslate(
                images=pixels[None], size=self.content, scale=1 / step, translation=[0.0, 0.0], kernel_type="triangle"
            )

        # Up to a halving, bilinear sampling skips no pixel, and takes a fraction of the filter's time.
        resized = tf.cond(tf.reduce_all((step >= 1) & (step <= 2) & (covered >= 2)), bilinear, filtered)
        return tf.ensure_shape(tf.squeeze(resized, 0), [None, None, pixels.shape[2]])

    def padded(self, pixels: Tensor, fill: int = 0) -> Tensor:
        if self.fixed is None:
            return pixels
        bottom, right = tf.unstack(self.output - self.content)
        padded = tf.pad(pixels, [[0, bottom], [0, right], [0, 0]], constant_values=fill)
        return tf.ensure_shape(padded, [*self.fixed, pixels.shape[2]])


def as_xy(size: Tensor) -> Tensor:
    """float32 (width, height)."""
    return tf.cast(tf.reverse(size, [0]), tf.float32)
