"""`pixrec verify`."""

from absl import flags

from pixrec.cli.command import Command, one_path, reading_flags

FLAGS = reading_flags(parallel=True)
flags.DEFINE_bool("decode", False, "Decode every image, mask and map as well.", FLAGS)


def _run(arguments: list[str]) -> int:
    path = one_path(FLAGS, arguments)

    from pixrec import reports

    verdict = reports.verify(path, split=FLAGS.split, decode=FLAGS.decode, workers=FLAGS.workers)
    print(verdict)
    return 0 if verdict else 1


COMMAND = Command(
    "verify PATH [FLAGS]",
    """
    Checks framing, checksums, counts, indexes and ids, and that each record is consistent. If anything is wrong,
    it names the shard, the record and the cause, and exits with status 1.

    Examples:
      pixrec verify records
      pixrec verify gs://bucket/coco --split=val --decode
    """,
    FLAGS,
    _run,
)
