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
_BESIDE_RECORDS = (".pbtxt", ".txt", ".md", ".idx")


def define_flags(own: flags.FlagValues) -> None:
    flags.DEFINE_string("input", None, "The dataset's folder, its annotation file, or TFRecords.", own)
    flags.DEFINE_string(
        "format",
        None,
        "coco, voc, yolo, csv, labelme, cvat, cityscapes, masks, folder or tfrecord. By default, found from the files.",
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


def from_flags(own: flags.FlagValues) -> "Source":
    from pixrec import formats

    options = {name: own[name].value for name in ("one_based", "image_sets", "mask_channel") if own[name].value}
    if own.mask_values:
        options["mask_values"] = pairs(own, "mask_values", int, int)
    options |= {name: own[name].value for name in ("images", "labels", "classes") if own[name].value}
    format = own.format and own.format.lower()
    if format == "tfrecord" or (not format and _holds_records(own.input)):
        if options:
            raise UsageError(f"--{next(iter(options))} does not apply to TFRecords.")
        from pixrec.datasets.record_source import Records

        return Records(own.input, split=own.split)
    if own.classes and ("," in own.classes or not _CLASS_FILE.search(own.classes)):
        options["classes"] = [name.strip() for name in own.classes.split(",")]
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
        if any("." in file[1:] and not (file.endswith(_BESIDE_RECORDS) or _RECORD_FILE.search(file)) for file in files):
            return False
        found = found or has_records
        pending += [storage.join(folder, name) for name in folders if not name.startswith(".")]
    return found
