"""`pixrec report`."""

from absl import flags

from pixrec.cli.command import Command, one_path, reading_flags

FLAGS = reading_flags(parallel=True)
flags.DEFINE_string("output", "report.html", "The page to write.", FLAGS)


def _run(arguments: list[str]) -> int:
    path = one_path(FLAGS, arguments)

    from pixrec import reports

    print(reports.report(path, FLAGS.output, split=FLAGS.split, workers=FLAGS.workers))
    return 0


COMMAND = Command(
    "report PATH [--output=report.html] [FLAGS]",
    """
    Writes one page that works offline: class balance, sizes, a gallery, and findings such as images that leak
    between splits, duplicates, missing classes and masks that disagree with their boxes.

    Examples:
      pixrec report records --output=report.html
      pixrec report 'old/*.record'
    """,
    FLAGS,
    _run,
)
