"""Records as other people's scripts write them, and small datasets of any values."""

import dataclasses

import pixrec
from pixrec.formats import Item, Listing
from pixrec.records import tfrecord
from pixrec.records.example import Record
from tests import support

_KINDS = {bytes: "bytes_list", float: "float_list", int: "int64_list"}


def example(number=1, **changes):
    """One cat on a 40 x 60 image. In the names of the changes, __ stands for a slash below image/."""
    features = {
        "encoded": [support.encode(support.noise(40, 60, seed=number))],
        "height": [40],
        "width": [60],
        "source_id": [b"%d" % number],
        "filename": [b"%d.jpg" % number],
        "object__bbox__xmin": [0.25],
        "object__bbox__ymin": [0.25],
        "object__bbox__xmax": [0.75],
        "object__bbox__ymax": [0.5],
        "object__class__label": [1],
        "object__class__text": [b"cat"],
    }
    return {f"image/{key.replace('__', '/')}": values for key, values in (features | changes).items() if values}


def write(path, examples, compression="none"):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        writer = tfrecord.Writer(file, compression)
        for features in examples:
            record = Record()
            for key, values in features.items():
                record.add(key, _KINDS[type(values[0])], values)
            writer.write(record.serialize())
        writer.finish()
    return path


@dataclasses.dataclass
class Samples:
    """A source of samples that are in memory."""

    specs: list
    samples: list
    classes: dict = dataclasses.field(default_factory=dict)

    def scan(self, scanner):
        items = [Item(f"{number}.png", data=number) for number in range(len(self.samples))]
        samples = self.samples
        return Listing(pixrec.Schema(self.specs), {"train": items}, lambda item, _: samples[item.data], self.classes)
