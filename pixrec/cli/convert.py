"""`pixrec convert`."""

import dataclasses

from absl import flags

from pixrec.cli import sources
from pixrec.cli.command import Command, UsageError, refuse_extras

FLAGS = flags.FlagValues()
flags.DEFINE_string("output", None, "The folder to write. It may hold other splits of the same dataset.", FLAGS)
sources.define_flags(FLAGS)
flags.DEFINE_list("keep_classes", None, "Write only these classes, numbered in this order: cat,dog.", FLAGS)
flags.DEFINE_list("drop_classes", None, "Leave these classes out.", FLAGS)
flags.DEFINE_list("rename_classes", None, "Rename classes, or merge them: car:vehicle,bus:vehicle.", FLAGS)
flags.DEFINE_list("split_fractions", None, "Divide the only split, or else train: train:0.8,val:0.2.", FLAGS)
flags.DEFINE_integer("limit", None, "Write at most this many images of each split, for a trial.", flag_values=FLAGS)
flags.DEFINE_list(
    "derive",
    None,
    "Make from other annotations: boxes (around masks), semantic (masks from panoptic or instance labels), "
    "presence (the classes in each image, as image labels).",
    FLAGS,
)
flags.DEFINE_bool("masks", True, "Write instance masks where the source has them.", FLAGS)
flags.DEFINE_integer("num_shards", None, "Shards for each split. By default about 100 MB each.", flag_values=FLAGS)
flags.DEFINE_integer("seed", 0, "Decides the shuffle.", flag_values=FLAGS)
flags.DEFINE_enum("compression", "none", ["none", "gzip"], "Compresses each shard as a whole.", FLAGS)
flags.DEFINE_enum(
    "on_error", "fail", ["fail", "skip"], "Whether unreadable samples fail the run or are left out.", FLAGS
)
flags.DEFINE_enum("verify", "scan", ["scan", "decode"], "Check each image's structure, or decode every one.", FLAGS)
flags.DEFINE_enum(
    "exif",
    "auto",
    ["auto", "apply", "ignore"],
    "Whether annotations refer to a photo as viewers turn it (apply) or as it is stored (ignore). auto goes "
    "by the size in the annotations, and applies where that cannot tell.",
    FLAGS,
)
flags.DEFINE_enum(
    "on_size_mismatch",
    "fail",
    ["fail", "rescale", "keep"],
    "If an image's size is not the one in its annotations: fail the sample, rescale the annotations, or keep "
    "their coordinates.",
    FLAGS,
)
flags.DEFINE_bool("clear_crowd", False, "Write is_crowd as 0 for every object.", FLAGS)
flags.DEFINE_enum(
    "profile",
    "default",
    ["default", "panoptic_deeplab", "panoptic_maskrcnn", "deeplab2"],
    "Write what one of these trainers needs, which differs from what all the others read.",
    FLAGS,
)
flags.DEFINE_string("transform", None, "A YAML file of transforms to apply to every sample.", FLAGS)
flags.DEFINE_integer("max_side", None, "Shrink images whose longer side is above this.", 1, flag_values=FLAGS)
flags.DEFINE_integer("jpeg_quality", None, "For JPEGs whose pixels changed; 95 unless given.", flag_values=FLAGS)
flags.DEFINE_integer("max_example_bytes", None, "Refuse a larger example; 1 GiB unless given.", flag_values=FLAGS)
flags.DEFINE_bool("overwrite", False, "Replace what the folder holds, if that is something else.", FLAGS)
flags.DEFINE_integer("workers", None, "Local processes. By default, one for each core.", flag_values=FLAGS)
flags.DEFINE_string(
    "runner",
    None,
    "Run as a Beam job, on FnApiRunner, DaskRunner, DataflowRunner or another. Beam's own flags pass through.",
    FLAGS,
)


def _run(extras: list[str]) -> int:
    if FLAGS.runner is None:
        refuse_extras(FLAGS, extras)
    for name in ("input", "output"):
        if not FLAGS[name].value:
            raise UsageError(f"--{name} is required.")

    import pixrec

    names = [field.name for field in dataclasses.fields(pixrec.Settings)]
    settings = {name: FLAGS[name].value for name in names if name in FLAGS and FLAGS[name].value is not None}
    for name, kind in (("rename_classes", str), ("split_fractions", float)):
        if name in settings:
            settings[name] = sources.pairs(FLAGS, name, str, kind)
    if FLAGS.transform or FLAGS.max_side:
        from pixrec.transforms import config

        settings["transform"] = config.from_flags(FLAGS.transform, FLAGS.max_side)
    summary = pixrec.convert(
        sources.from_flags(FLAGS),
        FLAGS.output,
        workers=FLAGS.workers,
        pipeline_options=None if FLAGS.runner is None else [f"--runner={FLAGS.runner}", *extras],
        overwrite=FLAGS.overwrite,
        **settings,
    )
    print(summary)
    return 0


COMMAND = Command(
    "convert --input=PATH --output=DIR [FLAGS]",
    """
    Writes a dataset as shuffled TFRecord shards, and then manifest.json. Run it again to resume.

    Examples:
      pixrec convert --input=my_export --output=records
      pixrec convert --input=photos --labels=masks --output=records --split_fractions=train:0.8,val:0.2
      pixrec convert --input=coco --output=trial --keep_classes=person,dog --limit=100
      pixrec convert --input=instances_val2017.json --images=val2017 --output=records --nomasks
      pixrec convert --flagfile=coco.flags --runner=FnApiRunner --direct_num_workers=4
    """,
    FLAGS,
    _run,
)
