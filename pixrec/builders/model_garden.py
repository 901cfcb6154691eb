"""Model Garden's TfExampleBuilder, on pixrec's encoders."""

import hashlib
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from pixrec import features, values
from pixrec.builders.object_table import UNIT_SIZE, check_corners, within_image
from pixrec.builders.tf_example import to_tf_example
from pixrec.codecs import images
from pixrec.errors import InputError
from pixrec.features.layouts import Context, LabelRaster, Picture, prefixed
from pixrec.features.layouts.rasters import Encoded
from pixrec.records.example import Record
from pixrec.values.arrays import as_strings
from pixrec.values.instances import common_length
from pixrec.values.masks import Bitmap

_ID_MODULUS = (1 << 24) + 1
_SEMANTIC, _PANOPTIC = "image/segmentation/class", "image/panoptic"


class TfExampleBuilder:
    """Stands in for `official.vision.data.tf_example_builder.TfExampleBuilder`: the same methods and keys.

    As there, a key that is written again is replaced, and the default source id has 24 bits, so that ids
    collide from a few thousand images on. `ExampleBuilder` does neither.
    """

    def __init__(self) -> None:
        self._record = Record()

    @property
    def example(self) -> Any:
        """A copy of the tf.train.Example."""
        return to_tf_example(self.serialized_example)

    @property
    def serialized_example(self) -> bytes:
        return self._record.serialize()

    def set(self, example: Any) -> Self:
        self._record = Record.parse(example.SerializeToString())
        return self

    def reset(self) -> Self:
        self._record = Record()
        return self

    def add_feature(self, key: str, feature: Any) -> Self:
        self._record.put_serialized(key, feature.SerializeToString())
        return self

    def add_feature_dict(self, feature_dict: Mapping[str, Any]) -> Self:
        for key, feature in feature_dict.items():
            self.add_feature(key, feature)
        return self

    def add_bytes_feature(self, key: str, value: bytes | str | Sequence[bytes | str]) -> Self:
        return self._add(features.Bytes(key), as_strings(value))

    def add_ints_feature(self, key: str, value: ArrayLike) -> Self:
        return self._add(features.Ints(key), value)

    def add_floats_feature(self, key: str, value: ArrayLike) -> Self:
        return self._add(features.Floats(key), value)

    def add_image_matrix_feature(
        self,
        image_matrix: ArrayLike,
        image_format: str = "PNG",
        image_source_id: bytes | str | int | None = None,
        feature_prefix: str | None = None,
        label: int | Sequence[int] | None = None,
    ) -> Self:
        encoded = _encode_picture(image_matrix, image_format)
        return self._add_image(encoded, image_source_id, feature_prefix, label)

    def add_encoded_image_feature(
        self,
        encoded_image: bytes,
        image_format: str | None = None,
        height: int | None = None,
        width: int | None = None,
        num_channels: int | None = None,
        image_source_id: bytes | str | int | None = None,
        feature_prefix: str | None = None,
        label: int | Sequence[int] | None = None,
    ) -> Self:
        format = images.format_named(image_format) if image_format else None
        if format == "raw":
            if not (height and width and num_channels) or len(encoded_image) % (height * width * num_channels):
                raise InputError("a RAW image needs a height, width and num_channels that fit its length")
            encoded = Encoded(encoded_image, format, (height, width), num_channels, "")
        else:
            header = images.read_header(encoded_image)
            found = {"format": header.format, "height": header.size[0], "width": header.size[1]}
            given = (format, height, width, num_channels)
            for (name, actual), claimed in zip((found | {"num_channels": header.channels}).items(), given, strict=True):
                if claimed and claimed != actual:
                    raise InputError(f"the image's {name} is given as {claimed!r}, but its header says {actual!r}")
            encoded = _encode_picture(encoded_image, "BMP" if header.format == "bmp" else None)
        return self._add_image(encoded, image_source_id, feature_prefix, label)

    def add_boxes_feature(
        self,
        xmins: ArrayLike,
        xmaxs: ArrayLike,
        ymins: ArrayLike,
        ymaxs: ArrayLike,
        labels: ArrayLike,
        confidences: ArrayLike | None = None,
        normalized: bool = True,
        feature_prefix: str | None = None,
    ) -> Self:
        sides = {"xmins": xmins, "ymins": ymins, "xmaxs": xmaxs, "ymaxs": ymaxs}
        columns = {name: np.atleast_1d(column) for name, column in sides.items()}
        common_length(columns, {})
        xyxy = np.stack(list(columns.values()), axis=1).astype(np.float64)
        check_corners(xyxy)
        objects = values.Instances(
            within_image(xyxy, UNIT_SIZE) if normalized else xyxy,
            np.atleast_1d(labels),
            scores=None if confidences is None else np.atleast_1d(confidences),
            size=UNIT_SIZE,
        )
        return self._add(features.Objects.of(objects, normalized=normalized, prefix=feature_prefix or ""), objects)

    def add_instance_mask_matrices_feature(
        self, instance_mask_matrices: ArrayLike, feature_prefix: str | None = None
    ) -> Self:
        return self._add_masks(np.asarray(instance_mask_matrices), None, feature_prefix)

    def add_encoded_instance_masks_feature(
        self,
        encoded_instance_masks: Sequence[bytes],
        mask_areas: ArrayLike | None = None,
        feature_prefix: str | None = None,
    ) -> Self:
        return self._add_masks(as_strings(encoded_instance_masks).ravel(), mask_areas, feature_prefix)

    def add_semantic_mask_matrix_feature(
        self,
        mask_matrix: ArrayLike,
        mask_format: str = "PNG",
        visualization_mask_matrix: ArrayLike | None = None,
        visualization_mask_format: str = "PNG",
        feature_prefix: str | None = None,
    ) -> Self:
        self._add_labels(prefixed(feature_prefix, _SEMANTIC), mask_matrix, mask_format)
        return self._add_visualization(visualization_mask_matrix, visualization_mask_format, feature_prefix)

    def add_encoded_semantic_mask_feature(
        self,
        encoded_mask: bytes,
        mask_format: str = "PNG",
        encoded_visualization_mask: bytes | None = None,
        visualization_mask_format: str = "PNG",
        feature_prefix: str | None = None,
    ) -> Self:
        self._add_labels(prefixed(feature_prefix, _SEMANTIC), encoded_mask, mask_format)
        return self._add_visualization(encoded_visualization_mask, visualization_mask_format, feature_prefix)

    def add_panoptic_mask_matrix_feature(
        self,
        panoptic_category_mask_matrix: ArrayLike,
        panoptic_instance_mask_matrix: ArrayLike,
        panoptic_category_mask_format: str = "PNG",
        panoptic_instance_mask_format: str = "PNG",
        feature_prefix: str | None = None,
    ) -> Self:
        maps = values.Panoptic.of(panoptic_category_mask_matrix, panoptic_instance_mask_matrix)
        stem = prefixed(feature_prefix, _PANOPTIC)
        self._add_labels(f"{stem}/category", maps.category.array, panoptic_category_mask_format)
        return self._add_labels(f"{stem}/instance", maps.instance.array, panoptic_instance_mask_format)

    def add_encoded_panoptic_mask_feature(
        self,
        encoded_panoptic_category_mask: bytes,
        encoded_panoptic_instance_mask: bytes,
        panoptic_category_mask_format: str = "PNG",
        panoptic_instance_mask_format: str = "PNG",
        feature_prefix: str | None = None,
    ) -> Self:
        stem = prefixed(feature_prefix, _PANOPTIC)
        self._add_labels(f"{stem}/category", encoded_panoptic_category_mask, panoptic_category_mask_format)
        return self._add_labels(f"{stem}/instance", encoded_panoptic_instance_mask, panoptic_instance_mask_format)

    def _add(self, spec: features.Spec, value: Any) -> Self:
        self._record.update(features.Schema([spec]).encode({spec.name: value}).serialize())
        return self

    def _add_file(self, stem: str, data: bytes, format: str) -> Self:
        return self.add_bytes_feature(f"{stem}/encoded", data).add_bytes_feature(f"{stem}/format", format)

    def _add_image(self, encoded: Encoded, source_id: Any, prefix: str | None, label: Any) -> Self:
        stem = prefixed(prefix, "image")
        if source_id is None or source_id in (b"", ""):
            # By this name it is OpenSSL's, which is three times as fast as hashlib.blake2s.
            source_id = int.from_bytes(hashlib.new("blake2s256", encoded.data).digest()) % _ID_MODULUS
        if label is not None:
            self.add_ints_feature(f"{stem}/class/label", label)
        for name, number in zip(("height", "width", "channels"), (*encoded.size, encoded.channels), strict=True):
            self.add_ints_feature(f"{stem}/{name}", number)
        self._add(features.SourceId(prefix=prefix or ""), source_id)
        return self._add_file(stem, encoded.data, encoded.format.upper())

    def _add_masks(self, masks: Any, areas: ArrayLike | None, prefix: str | None) -> Self:
        bitmaps = [Bitmap(mask) for mask in masks]
        size = bitmaps[0].size if bitmaps else UNIT_SIZE
        objects = values.Instances(masks=bitmaps, areas=None if areas is None else np.atleast_1d(areas), size=size)
        return self._add(features.InstanceMasks(prefix=prefix or ""), objects)

    def _add_labels(self, stem: str, mask: Any, format_name: str) -> Self:
        format = images.format_named(format_name)
        if format == "jpeg":
            raise InputError("JPEG would change the ids of a label map. Use PNG.")
        if format == "raw" and isinstance(mask, bytes):
            return self._add_file(stem, mask, format_name)
        if format != "png":
            labels = values.LabelMap(mask)
            ids = labels.array if format == "raw" else labels.narrowed()
            return self._add_file(stem, images.encode(ids[..., None], format), format_name)
        encoded = LabelRaster(stem).encode(mask, Context())
        if encoded.dtype != "uint8":
            self.add_ints_feature(f"{stem}/bit_depth", 8 * np.dtype(encoded.dtype).itemsize)
        return self._add_file(stem, encoded.data, format_name if encoded.format == "png" else "RAW")

    def _add_visualization(self, picture: Any, format_name: str, prefix: str | None) -> Self:
        if picture is None:
            return self
        is_raw = isinstance(picture, bytes) and images.format_named(format_name) == "raw"
        data = picture if is_raw else _encode_picture(picture, format_name).data
        return self._add_file(prefixed(prefix, f"{_SEMANTIC}/visualization"), data, format_name)


def _encode_picture(picture: Any, format_name: str | None) -> Encoded:
    layout = Picture("image", format=images.format_named(format_name) if format_name else None)
    # Wrapped here, the picture stays in its stored frame, as in Model Garden.
    return layout.encode(values.Image(picture), Context())
