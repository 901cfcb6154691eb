"""Everything that happens to a sample between loading and encoding, in order."""

import dataclasses

from pixrec.datasets import classes, derivation, profiles, repair
from pixrec.datasets.settings import Settings
from pixrec.features.selection import without_masks
from pixrec.formats import Listing, Scanner


def prepare(listing: Listing, settings: Settings, existing: classes.Classes, scanner: Scanner) -> Listing:
    borrows_masks = not settings.masks and bool({"boxes", "semantic"} & set(settings.derive))
    if borrows_masks:
        listing = derivation.reading_masks(listing)
    if "boxes" in settings.derive:
        listing = derivation.with_boxes(listing)
    if images_of := repair.object_features(listing.schema):
        listing = listing.then(repair.Repair(images_of, settings.clear_crowd))
    listing = classes.assign(listing, existing, scanner)
    if "semantic" in settings.derive:
        listing = derivation.with_semantic(listing)
    if borrows_masks:
        listing = listing.then(derivation.without_masks)
    if not settings.masks:
        listing = dataclasses.replace(listing, schema=without_masks(listing.schema))
    listing = profiles.before_transform(listing, settings.profile)
    if settings.transform is not None:
        from pixrec.datasets import transforming

        listing = transforming.apply(listing, settings.transform, settings.seed)
    if "presence" in settings.derive:  # After the transform, which may crop objects away.
        listing = derivation.with_presence(listing)
    if settings.profile != "default":
        listing = profiles.apply(listing, settings.profile)
    return listing
