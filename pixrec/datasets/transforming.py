"""A transform as a step of a conversion."""

import dataclasses
from typing import Any

from pixrec import features, transforms, values
from pixrec.errors import InputError
from pixrec.formats import Listing, Loader
from pixrec.transforms import config
from pixrec.transforms.base import Steps
from pixrec.values import Instances, Sample
from pixrec.values.raster import Raster

_AT_READ_TIME = "Use it when reading instead, as in pixrec.open(..., transform=...)."
_UNMIXABLE = (
    features.SemanticMask,
    features.PanopticMask,
    features.ClassLabel,
    features.Depth,
    features.Matte,
    features.Camera,
    features.Frame,
)


def apply(listing: Listing, transform: Steps, seed: int) -> Listing:
    """The listing with the transform as its next step. Raises InputError if the result could not be written."""
    composed = transforms.Compose(transform)
    schema = listing.schema
    for step in composed.walk():
        if isinstance(step, transforms.Normalize):
            if any(isinstance(spec, features.Image) and spec.format != "raw" for spec in schema.values()):
                raise step.refuse(f"it gives float pixels, which JPEG and PNG cannot hold. {_AT_READ_TIME[:-1]}")
        elif isinstance(step, transforms.ImageOnly):
            raise step.refuse(f"the records' annotations would not fit their images. {_AT_READ_TIME[:-1]}")
        elif isinstance(step, transforms.Mixup):
            step.check_partners()
            schema = _with_scores(schema)
    return listing.then(_Transforming(composed, seed, listing.schema), schema=schema)


def describe(transform: Steps) -> list[Any]:
    """The transform as the manifest records it, which is also how a YAML file gives it."""
    return config.to_data(transform)


def _with_scores(schema: features.Schema) -> features.Schema:
    for name, spec in schema.items():
        if isinstance(spec, _UNMIXABLE) or (isinstance(spec, features.Objects) and spec.masks):
            hint = "Pass masks=False." if isinstance(spec, features.Objects) else _AT_READ_TIME
            raise InputError(f"Mixup: records cannot hold a blend of {name!r}, only of images and boxes. {hint}")
    return schema.replace(
        {
            name: dataclasses.replace(spec, scores=True)
            for name, spec in schema.items()
            if isinstance(spec, features.Objects)
        }
    )


@dataclasses.dataclass(frozen=True)
class _Transforming:
    transform: transforms.Compose
    seed: int
    schema: features.Schema

    def __call__(self, sample: Sample, loader: Loader) -> Sample:
        sample = sample.replace({name: _typed(self.schema.get(name), value) for name, value in sample.items()})
        result = transforms.apply(self.transform, sample, self.seed)
        for name, before in sample.items():
            after = result.get(name)
            if isinstance(before, Raster) and after is not before and before.header and before.header.format == "png":
                before.check()  # Pillow decodes without looking at the checksums.
            if isinstance(before, Instances) and isinstance(after, Instances) and len(after) < len(before):
                # Not "dropped": many of those fail a run as a sign of wrong input, and these were asked for.
                for detail in _lost(before, after):
                    loader.note("noted", "object removed by the transform", detail)
        return result


def _typed(spec: features.Spec | None, value: Any) -> Any:
    """A source may give a path or an array wherever its spec says what that is."""
    if hasattr(value, "warp"):
        return value
    if isinstance(spec, features.Image):
        return values.Image(value).upright()
    if isinstance(spec, features.SemanticMask):
        return values.LabelMap(value, ignore=spec.ignore)
    if isinstance(spec, features.PanopticMask):
        return values.Panoptic.of(*value)
    if isinstance(spec, features.Matte):
        return values.Matte(value)
    return values.Depth(value) if isinstance(spec, features.Depth) else value


def _lost(before: Instances, after: Instances) -> list[str]:
    """A line for each object that is gone, with its id where ids tell them apart."""
    count = len(before) - len(after)
    if before.ids is not None and after.ids is not None:
        kept = set(map(str, after.ids))
        if len(named := [before.describe(row) for row, id_ in enumerate(before.ids) if str(id_) not in kept]) == count:
            return named
    return [f"one of {len(before)} objects"] * count
