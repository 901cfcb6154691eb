"""`pixrec demo`."""

import os
import shlex

from absl import flags

from pixrec.cli.command import Command, refuse_extras

FLAGS = flags.FlagValues()
flags.DEFINE_string(
    "output", "pixrec-demo", "The folder for the drawn dataset, its records, the preview and the report.", FLAGS
)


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

    sheet, page = (os.path.join(FLAGS.output, name) for name in ("preview.png", "report.html"))
    pixrec.reports.preview(records, sheet)
    pixrec.reports.report(records, page)
    print(
        f"\nOpen these:\n  {sheet}  the records, with their boxes and masks\n"
        f"  {page}  class balance, sizes, leaks and duplicates\n"
        "\nTry next:\n"
        f"  pixrec inspect {shlex.quote(records)}\n"
        f"  pixrec verify {shlex.quote(records)}\n"
        "  pixrec convert --input=YOUR_DATASET --output=records"
    )
    return 0


COMMAND = Command(
    "demo [--output=DIR]",
    "Draws a small COCO dataset, converts it, reads it back, and writes a preview and a report.",
    FLAGS,
    _run,
)
