"""Small labelled datasets whose right values can be read off the page."""

import dataclasses

import numpy as np

from pixrec import features, values
from pixrec.formats import Class, Item, Listing
from tests import support

SIZE = (32, 32)
JPEG = support.encode(support.noise(*SIZE))


def enlarged(rows):
    return np.array(rows, np.uint8).repeat(8, axis=0).repeat(8, axis=1)


# Two people, a crowd of people, a car, sky and void.
CATEGORY = enlarged([[1, 1, 1, 1], [3, 3, 0, 0], [95, 95, 95, 95], [95, 95, 92, 92]])
INSTANCE = enlarged([[1, 3, 3, 4], [2, 2, 0, 0], [0, 0, 0, 0], [0, 0, 0, 0]])
CLASSES = [
    Class(1, "person", is_thing=True),
    Class(3, "car", is_thing=True),
    Class(92, "banner", is_thing=False),
    Class(95, "sky", is_thing=False),
]
BOXES = [[0, 0, 8, 8], [0, 8, 16, 16], [8, 0, 24, 8], [24, 0, 32, 8]]


@dataclasses.dataclass
class Scenes:
    """Two equal samples with every kind of label. With `bare`, the second has only its image."""

    bare: bool = False
    classes: list = dataclasses.field(default_factory=lambda: CLASSES)

    def scan(self, scanner):
        specs = [features.Image(), features.Objects(masks=True, is_crowd=True), features.PanopticMask()]
        schema = features.Schema([*specs, features.SemanticMask(), features.ClassLabel(), features.Depth()])
        classes = {"objects": CLASSES[:2], "panoptic": self.classes, "label": [Class(0, "day"), Class(1, "night")]}
        items = [Item("a.jpg", id=1), Item("b.jpg", id=2, data=self.bare)]
        return Listing(schema, {"train": items}, _load, classes)


def _load(item, loader):
    if item.data:
        return values.Sample(image=values.Image(JPEG))
    masks = np.arange(1, 5)[:, None, None] == INSTANCE
    return values.Sample(
        image=values.Image(JPEG),
        objects=values.Instances(BOXES, [1, 3, 1, 1], size=SIZE, masks=masks, is_crowd=[0, 0, 1, 0]),
        panoptic=values.Panoptic.of(CATEGORY, INSTANCE),
        semantic=values.LabelMap(CATEGORY),
        depth=values.Depth(CATEGORY.astype(np.uint16), scale=10),
        label=1,
    )
