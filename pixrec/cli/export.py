"""`pixrec export`."""

from absl import flags

from pixrec.cli.command import Command, UsageError, one_path, reading_flags

FLAGS = reading_flags(parallel=True)
flags.DEFINE_enum("format", "coco", ["coco"], "What to write.", FLAGS, case_sensitive=False)
flags.DEFINE_string("output", None, "The folder to write.", FLAGS)
flags.DEFINE_bool("overwrite", False, "Replace files of the same names.", FLAGS)


def _run(arguments: list[str]) -> int:
    path = one_path(FLAGS, arguments)
    if not FLAGS.output:
        raise UsageError("--output is required.")

    from pixrec import reports

    options = {name: getattr(FLAGS, name) for name in ("format", "split", "overwrite", "workers")}
    print(reports.export(path, FLAGS.output, **options))
    return 0


COMMAND = Command(
    "export PATH --output=DIR [FLAGS]",
    """
    Writes DIR/annotations/instances_SPLIT.json and the images in DIR/SPLIT, with the records' ids and sizes.

    Examples:
      pixrec export records --format=coco --output=coco
      pixrec export gs://bucket/coco --split=val --output=for-evaluation
    """,
    FLAGS,
    _run,
)
