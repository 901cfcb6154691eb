"""`pixrec preview`."""

from absl import flags

from pixrec.cli.command import Command, one_path, reading_flags

FLAGS = reading_flags()
flags.DEFINE_string("output", "preview.png", "The PNG or JPEG file to write.", FLAGS)
flags.DEFINE_multi_string("class", [], "Only samples that hold this class, by name or id.", flag_values=FLAGS)
flags.DEFINE_multi_string("id", [], "The sample with this source id or file name.", flag_values=FLAGS)
flags.DEFINE_integer("count", 12, "How many samples to draw.", flag_values=FLAGS)
flags.DEFINE_integer("width", 1600, "Of the sheet, in pixels.", flag_values=FLAGS)


def _run(arguments: list[str]) -> int:
    path = one_path(FLAGS, arguments)

    from pixrec import reports

    chosen = {"split": FLAGS.split, "classes": FLAGS["class"].value, "ids": FLAGS.id, "count": FLAGS.count}
    reports.preview(path, FLAGS.output, width=FLAGS.width, **chosen)
    print(f"Wrote {FLAGS.output}.")
    return 0


COMMAND = Command(
    "preview PATH [--output=sheet.png] [FLAGS]",
    """
    Draws a contact sheet with boxes, class names, masks, keypoints, label maps and depth.

    Examples:
      pixrec preview records --output=sheet.png
      pixrec preview records --split=val --class=dog --class=cat --count=24
      pixrec preview records --id=139 --id=000000000285.jpg
    """,
    FLAGS,
    _run,
)
