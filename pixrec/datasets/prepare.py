"""Everything that happens to a sample between loading and encoding, in order."""

import dataclasses

from pixrec import features
from pixrec.datasets import classes, repair
from pixrec.datasets.settings import Settings
from pixrec.formats import Listing, Scanner


def prepare(listing: Listing, settings: Settings, existing: classes.Classes, scanner: Scanner) -> Listing:
    listing = _with_repairs(listing, settings)
    listing = classes.assign(listing, existing, scanner)
    if settings.transform is not None:
        from pixrec.datasets import transforming

        listing = transforming.apply(listing, settings.transform, settings.seed)
    if settings.profile != "default":
        from pixrec.datasets import profiles

        listing = profiles.apply(listing, settings.profile)
    if any(isinstance(spec, features.Objects) and spec.masks for spec in listing.schema.values()):
        listing = listing.then(repair.audit_masks)
    return listing


def _with_repairs(listing: Listing, settings: Settings) -> Listing:
    images_of = repair.object_features(listing.schema)
    if not images_of:
        return listing
    specs = {
        name: dataclasses.replace(spec, masks=spec.masks and settings.masks)
        for name, spec in listing.schema.items()
        if isinstance(spec, features.Objects)
    }
    return listing.then(repair.Repair(images_of, settings.clear_crowd), schema=listing.schema.replace(specs))
