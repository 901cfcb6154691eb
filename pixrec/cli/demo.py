"""`pixrec demo`."""

import os
import shlex

from absl import flags

from pixrec.cli.command import Command, refuse_extras

FLAGS = flags.FlagValues()
flags.DEFINE_string("output", "pixrec-demo", "The folder for the drawn dataset and its records.", FLAGS)


def _run(extras: list[str]) -> int:
    refuse_extras(FLAGS, extras)

    import pixrec
    from pixrec.formats import demo

    shapes, records = (os.path.join(FLAGS.output, name) for name in ("shapes", "records"))
    demo.draw_shapes(shapes)
    print(f"Drew a COCO dataset of shapes in {shapes}.")
    for split in demo.SPLITS:
        source = pixrec.formats.Coco(f"{shapes}/annotations/instances_{split}.json", f"{shapes}/{split}")
        print(pixrec.convert(source, records))

    sample = pixrec.open(records, "train")[0]
    objects = sample["objects"]
    print(f"\nThe first record is {sample['filename']}, of shape {sample['image'].array.shape}:")
    for name, box, mask in zip(objects.texts, objects.boxes, objects.masks, strict=True):
        print(f"  {name:<9}box {box.round().astype(int).tolist()}, mask of {mask.sum()} pixels")
    print(
        "\nTry next:\n"
        f"  python -c {shlex.quote(f'import pixrec; print(pixrec.open({records!r}, {chr(34)}val{chr(34)})[0])')}\n"
        "  pixrec convert --input=instances_train.json --images=YOUR_IMAGES --output=records"
    )
    return 0


COMMAND = Command(
    "demo [--output=DIR]",
    "Draws a small COCO dataset, converts it, reads it back and says what to try next.",
    FLAGS,
    _run,
)
