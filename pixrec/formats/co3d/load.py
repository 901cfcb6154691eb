"""Makes a sample of a frame's annotations and files."""

import dataclasses
import math
from typing import Any, cast

import msgspec
import numpy as np

from pixrec.codecs.header import Size, check_size, describe_size
from pixrec.errors import InputError, about
from pixrec.formats.co3d.annotations import FrameEntry, SequenceEntry
from pixrec.formats.source import Item, Loader
from pixrec.values import Camera, Depth, Frame, Image, Matte, PointCloud, Sample, Warp
from pixrec.values.camera import NdcFormat

# A black JPEG takes about a byte for 64 pixels. Any file far larger than that need not be decoded to tell.
_BLACK_PIXELS_PER_BYTE, _HEADER_BYTES = 16, 4096


class Job(msgspec.Struct, gc=False):
    """The data of a frame's item."""

    frame: FrameEntry
    sequence: SequenceEntry
    subset: str
    blobs: tuple[str, ...]
    """What each of the item's files is."""
    cloud_id: int | None


@dataclasses.dataclass(frozen=True)
class Load:
    blobs: frozenset[str]
    max_points: int | None
    seed: int

    def __call__(self, item: Item, loader: Loader) -> Sample:
        if not isinstance(job := item.data, Job):
            cloud = PointCloud.from_ply(item.files[0])
            if self.max_points and len(cloud) > self.max_points:
                loader.note("noted", "point cloud thinned to max_points", f"from {len(cloud):,}")
                cloud = cloud.subsampled(self.max_points, self.seed)
            return Sample(point_cloud=cloud)

        files, entry = dict(zip(job.blobs, item.files, strict=True)), job.frame
        image, stated = None, entry.image.size
        if "images" in files:
            # Cameras were fitted to the pixels as stored.
            loader.exif = "ignore" if loader.exif == "auto" else loader.exif
            image, stated = loader.image(files["images"], stated)
        size = image.size if image else stated
        check_size(size)
        matte = _matte(files["masks"], size, loader) if "masks" in files else None
        is_withheld = image is not None and _is_black(image)
        if matte is None and image and image.header and image.header.channels in (2, 4):
            matte = Matte(image.array[..., -1], exact=image.array.dtype == np.uint8)
        if matte is None and "masks" in self.blobs:
            loader.note("noted", "frame with no mask")
        is_empty = not matte.array.any() if matte else entry.mask is not None and entry.mask.mass == 0
        if is_withheld or is_empty:
            kind = "withheld frame, whose image is black" if is_withheld else "frame with an empty mask"
            loader.note("noted", kind, "flagged in its record")

        onto_image = Warp.resize(stated, size)
        camera = _camera(entry, stated)
        return Sample(
            image=image,
            frame=_frame(job, onto_image, is_withheld, is_empty),
            camera=camera if camera is None or stated == size else camera.warp(onto_image),
            matte=matte,
            point_cloud_id=job.cloud_id,
            **self._depth(entry, files, loader),
        )

    def _depth(self, entry: FrameEntry, files: dict[str, str], loader: Loader) -> dict[str, Any]:
        if "depths" not in files or entry.depth is None:
            return {}
        factor = entry.depth.scale_adjustment
        if factor is None or not 1e-30 < factor < 1e30:
            loader.note("noted", "depth with no usable scale_adjustment, left out", str(factor))
            return {}
        depth = Depth(files["depths"], scale=1 / factor, half=True)
        if "depth_masks" not in self.blobs:
            return {"depth": depth}
        if "depth_masks" not in files:
            return {"depth": depth, "depth_mask": Matte(depth.valid)}
        stored = Matte(files["depth_masks"], exact=True)
        stored.check()
        return {"depth": depth, "depth_mask": Matte(stored.array > 0)}


def _matte(path: str, size: Size, loader: Loader) -> Matte:
    matte = Matte(path)
    matte.check()
    if matte.size == size:
        return matte
    sizes = f"the mask is {describe_size(matte.size)}, but the image is {describe_size(size)}"
    if loader.on_size_mismatch != "rescale":
        raise InputError(f"{path}: {sizes}. Pass --on_size_mismatch=rescale if one of them was resized.")
    loader.note("repaired", "mask rescaled to the image", sizes)
    return matte.warp(Warp.resize(matte.size, size))


def _is_black(image: Image) -> bool:
    if len(image.data or b"") > _HEADER_BYTES + math.prod(image.size) // _BLACK_PIXELS_PER_BYTE:
        return False
    return not image.array[..., : 3 if image.array.shape[2] > 2 else 1].any()


def _camera(entry: FrameEntry, size: Size) -> Camera | None:
    if (view := entry.viewpoint) is None:
        return None
    numbers = (np.array(each, np.float64) for each in (view.focal_length, view.principal_point, view.R, view.T))
    format = cast(NdcFormat, (view.intrinsics_format or "ndc_norm_image_bounds").lower())
    with about("viewpoint"):
        return Camera.from_pytorch3d(*numbers, size=size, format=format)


def _frame(job: Job, onto_image: Warp, is_withheld: bool, is_empty: bool) -> Frame:
    entry, cloud = job.frame, job.sequence.point_cloud
    box = None
    if entry.mask and (xywh := entry.mask.bounding_box_xywh) and all(map(math.isfinite, xywh)) and min(xywh[2:]) > 0:
        box = tuple(onto_image.boxes((*xywh[:2], xywh[0] + xywh[2], xywh[1] + xywh[3])).tolist())
    paths = {
        "depth_path": entry.depth and entry.depth.path,
        "mask_path": entry.mask and entry.mask.path,
        "point_cloud_path": cloud and cloud.path,
    }
    return Frame(
        geometry=Warp.identity(onto_image.size),
        sequence=entry.sequence_name,
        category=job.sequence.category,
        number=entry.frame_number,
        timestamp=entry.frame_timestamp,
        type=job.subset or str((entry.meta or {}).get("frame_type") or ""),
        camera_quality=job.sequence.viewpoint_quality_score,
        point_cloud_quality=cloud.quality_score if cloud else None,
        box=box,
        is_withheld=is_withheld,
        is_empty=is_empty,
        meta={name: path for name, path in paths.items() if path} | (entry.meta or {}),
    )
