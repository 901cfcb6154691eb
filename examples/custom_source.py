"""Converts a format that pixrec does not know: a text file with a line "NAME LEFT TOP RIGHT BOTTOM CLASS" per box.

    python examples/custom_source.py --boxes=boxes.txt --images=photos --output=records

Add `-- --runner=...` and Beam's other flags to run the same script on a cluster.
"""

import collections
import dataclasses

from absl import app, flags

import pixrec
from pixrec import features, values
from pixrec.formats import Class, Item, Listing, Loader, Scanner
from pixrec.formats.files import Folder
from pixrec.records import storage

BOXES = flags.DEFINE_string("boxes", None, "The text file.", required=True)
IMAGES = flags.DEFINE_string("images", None, "The folder of the images.", required=True)
OUTPUT = flags.DEFINE_string("output", None, "The folder to write.", required=True)


@dataclasses.dataclass
class BoxList:
    boxes: str
    images: str

    def scan(self, scanner: Scanner) -> Listing:
        """Runs once. Items are light: they say where the pixels are."""
        rows = [line.split() for line in storage.read(self.boxes).decode("utf-8-sig").splitlines() if line.strip()]
        ids = {name: number for number, name in enumerate(sorted({row[5] for row in rows}), start=1)}
        by_image = collections.defaultdict(list)
        for name, *corners, class_name in rows:
            by_image[name].append(([float(corner) for corner in corners], ids[class_name]))
        matches = Folder(self.images).match(list(by_image))
        items = [
            Item(name, (match.path,), objects, problem=match.problem)
            for (name, objects), match in zip(by_image.items(), matches, strict=True)
        ]
        return Listing(
            schema=pixrec.Schema([features.Image(), features.Objects()]),
            splits={"train": items},
            load=load,
            classes={"objects": [Class(number, name) for name, number in ids.items()]},
        )


def load(item: Item, loader: Loader) -> pixrec.Sample:
    """Runs on the workers. Checking the image, repairing boxes and naming classes are done for it."""
    image, size = loader.image(item.files[0])
    boxes, labels = zip(*item.data, strict=True)
    return pixrec.Sample(image=image, objects=values.Instances(boxes, labels, size=size))


def main(arguments: list[str]) -> None:
    source = BoxList(storage.absolute(BOXES.value), storage.absolute(IMAGES.value))
    print(pixrec.convert(source, OUTPUT.value, pipeline_options=arguments[1:] or None))


if __name__ == "__main__":
    app.run(main)
