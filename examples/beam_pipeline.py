"""A Beam pipeline that cuts every object out of a detection dataset, to make a classification dataset.

    python examples/beam_pipeline.py --input=records --output=crops

Add `-- --runner=...` and Beam's other flags to run it on a cluster.
"""

from collections.abc import Iterator

import apache_beam as beam
from absl import app, flags

import pixrec
from pixrec import beam_jobs

INPUT = flags.DEFINE_string("input", None, "A detection dataset.", required=True)
OUTPUT = flags.DEFINE_string("output", None, "The folder to write.", required=True)
SPLIT = flags.DEFINE_string("split", "train", "The split to read and to write.")


def crops(sample: pixrec.Sample, labels: dict[int, int]) -> Iterator[pixrec.ExampleBuilder]:
    objects = sample["objects"]
    for box, class_id in zip(objects.boxes.round().astype(int), objects.labels, strict=True):
        left, top, right, bottom = box
        if right > left and bottom > top:
            crop = sample["image"].array[top:bottom, left:right]
            yield pixrec.ExampleBuilder().add_image(crop, format="jpeg", label=labels[class_id])


def main(arguments: list[str]) -> None:
    read = beam_jobs.ReadDataset(INPUT.value, SPLIT.value, features=["image", "objects"])
    labels = {each.id: label for label, each in enumerate(read.classes["objects"])}
    classes = [pixrec.formats.Class(labels[each.id], each.name) for each in read.classes["objects"]]
    write = beam_jobs.WriteDataset(OUTPUT.value, SPLIT.value, classes={"label": classes})
    with beam_jobs.make_pipeline(arguments[1:]) as pipeline:
        _ = pipeline | read | beam.FlatMap(crops, labels) | write
    print(f"Wrote {len(pixrec.open(OUTPUT.value, SPLIT.value))} crops to {OUTPUT.value}.")


if __name__ == "__main__":
    app.run(main)
