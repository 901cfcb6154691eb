"""The flags that say what to convert."""

import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from absl import flags

from pixrec.cli.command import UsageError

if TYPE_CHECKING:
    from pixrec.formats import Source

_RECORD_FILE = re.compile(
    r"\.(tfrecords?|records?|tfrec)(-[\d?*]+-of-[\d?*]+|[-*?]*\*)?(\.gz)?$|-\d{5}-of-\d{5}$", re.I
)
_CLASS_FILE = re.compile(r"[/\\]|\.(txt|names|labels|pbtxt|csv|json|ya?ml)$", re.IGNORECASE)
_FRAME_FLAGS = ("depth", "depth_scale", "intrinsics", "poses", "set_list", "load", "max_points")
_BESIDE_RECORDS = (".pbtxt", ".txt", ".md", ".idx")


def define_flags(own: flags.FlagValues) -> None:
    flags.DEFINE_string("input", None, "The dataset's folder, its annotation file, or TFRecords.", own)
    flags.DEFINE_string(
        "format",
        None,
        "coco, voc, yolo, csv, labelme, cvat, cityscapes, co3d, rgbd, masks, folder or tfrecord. "
        "By default, found from the files.",
        own,
    )
    flags.DEFINE_string("images", None, "The folder of the images, if they are not in or below the input's.", own)
    flags.DEFINE_string("labels", None, "The annotation file, or the folder of labels or masks, if apart.", own)
    flags.DEFINE_string("split", None, "Picks one of several splits, or names the only one.", own)
    flags.DEFINE_string("classes", None, "A file of class names or mask colours, or the names: cat,dog.", own)
    flags.DEFINE_bool("one_based", False, "voc: pixels count from 1, so take 1 off xmin and ymin.", own)
    flags.DEFINE_string("image_sets", None, "voc: the folder in ImageSets that lists the splits, if not Main.", own)
    flags.DEFINE_enum("mask_channel", None, ["red", "green", "blue"], "masks: the channel that holds the ids.", own)
    flags.DEFINE_list("mask_values", None, "masks: ids to replace, as in 255:1.", own)
    flags.DEFINE_string("depth", None, "rgbd: the folder of the depth maps.", own)
    flags.DEFINE_float("depth_scale", None, "rgbd: stored units per metre, such as 1000, 256 or 5000.", flag_values=own)
    flags.DEFINE_string("intrinsics", None, "rgbd: fx,fy,cx,cy, or a text or JSON file with them or with K.", own)
    flags.DEFINE_string("poses", None, "rgbd: a trajectory file, or a folder with a pose file for each frame.", own)
    flags.DEFINE_string("set_list", None, "co3d: the set list whose subsets are the splits: a name or a file.", own)
    flags.DEFINE_string(
        "load", None, "co3d: all, none, or some of images,masks,depths,depth_masks (the default) and point_clouds.", own
    )
    flags.DEFINE_integer("max_points", None, "co3d: store the point clouds, thinned to this.", 1, flag_values=own)


def pairs(own: flags.FlagValues, name: str, key: Callable[[str], Any], value: Callable[[str], Any]) -> dict[Any, Any]:
    """A flag such as a:1,b:2 as a dict."""
    found = {}
    for entry in own[name].value or ():
        try:
            left, right = entry.rsplit(":", 1) if ":" in entry else entry.split("=")
            if not left.strip() or not right.strip() or key(left.strip()) in found:
                raise ValueError(entry)
            found[key(left.strip())] = value(right.strip())
        except ValueError:
            raise UsageError(f"--{name} holds {entry!r}, but takes distinct pairs. {own[name].help}") from None
    return found


def from_flags(own: flags.FlagValues) -> Source:
    from pixrec import formats

    options = {name: own[name].value for name in ("one_based", "image_sets", "mask_channel") if own[name].value}
    if own.mask_values:
        options["mask_values"] = pairs(own, "mask_values", int, int)
    options |= {name: own[name].value for name in ("images", "labels", "classes") if own[name].value}
    options |= {name: own[name].value for name in _FRAME_FLAGS if own[name].value is not None}
    format = own.format and own.format.lower()
    if format == "tfrecord" or (not format and _holds_records(own.input)):
        if options:
            raise UsageError(f"--{next(iter(options))} does not apply to TFRecords.")
        from pixrec.datasets.record_source import Records

        return Records(own.input, split=own.split)
    if own.classes and ("," in own.classes or not _CLASS_FILE.search(own.classes)):
        options["classes"] = [name.strip() for name in own.classes.split(",")]
    if own.max_points:
        options["seed"] = own.seed
    return formats.detect(own.input, format=format, split=own.split, **options)


def _holds_records(path: str) -> bool:
    """Whether the input is a TFRecord file or glob, pixrec's own output, or a folder with no other dataset in it."""
    from pixrec.records import storage

    path = storage.absolute(path)
    if not storage.is_folder(path):
        return bool(_RECORD_FILE.search(path)) or ("*" in path and not storage.is_file(path))
    found, pending = False, [path]
    while pending:
        folders, files = storage.list_folder(folder := pending.pop())
        has_records = any(map(_RECORD_FILE.search, files))
        if has_records and {"manifest.json", "dataset_info.json"} & set(files) and folder == path:
            return True
        if "manifest.json" in files and "index" in folders:  # An earlier output.
            continue
        if any("." in file[1:] and not (file.endswith(_BESIDE_RECORDS) or _RECORD_FILE.search(file)) for file in files):
            return False
        found = found or has_records
        pending += [storage.join(folder, name) for name in folders if not name.startswith(".")]
    return found
