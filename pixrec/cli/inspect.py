"""`pixrec inspect`."""

from absl import flags

from pixrec.cli.command import Command, one_path, reading_flags

FLAGS = reading_flags()
flags.DEFINE_integer("record", None, "Show the record at this position, from 0, in the split.", flag_values=FLAGS)
flags.DEFINE_bool("json", False, "Print JSON, with nothing left out.", FLAGS)


def _run(arguments: list[str]) -> int:
    path = one_path(FLAGS, arguments)

    from pixrec import reports

    found = reports.inspect(path, split=FLAGS.split, record=FLAGS.record)
    print(found.to_json() if FLAGS.json else found)
    return 0


COMMAND = Command(
    "inspect PATH [FLAGS]",
    """
    Shows splits, counts, sizes, schema, classes, repairs and skips; or one record. PATH is a dataset's folder,
    or TFRecords from anywhere: a folder, a file or a quoted glob.

    Examples:
      pixrec inspect records
      pixrec inspect records --split=val --record=17
      pixrec inspect 'old/train-*' --json
    """,
    FLAGS,
    _run,
)
