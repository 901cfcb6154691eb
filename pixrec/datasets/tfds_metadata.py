"""The files with which `tfds.builder_from_directory` reads the shards. Features are named by their keys."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from pixrec.datasets.manifest import Manifest
from pixrec.features import layouts
from pixrec.features.layouts.rasters import WIDE_LABEL_MAP
from pixrec.formats import Class

_DTYPES = {"bytes_list": "string", "float_list": "float32", "int64_list": "int64"}
_MOST_NAMES = 1_000_000

_Node = dict[str, Any]


def render(manifest: Manifest) -> dict[str, bytes]:
    """Nothing for compressed shards, which TFDS cannot read."""
    splits = manifest.splits
    if any(split.compression != "none" for split in splits.values()):
        return {}
    info = {
        "name": "pixrec",
        "version": "1.0.0",
        "fileFormat": "tfrecord",
        "splits": [
            {
                "name": name,
                "shardLengths": [shard.records for shard in split.shards],
                "numBytes": sum(shard.bytes for shard in split.shards),
                "filepathTemplate": "{SPLIT}-{SHARD_X_OF_Y}.{FILEFORMAT}",
            }
            for name, split in splits.items()
        ],
    }
    schema, everywhere = manifest.schema_of(), _in_every_record(manifest)
    has_wide_maps = any(tally.kind == WIDE_LABEL_MAP for split in splits.values() for tally in split.repairs)
    nodes: dict[str, _Node] = {}
    files = {}
    for name, fields in schema.layouts.items():
        for field, layout in fields.items():
            is_scalar = isinstance(layout, layouts.Array) and layout.shape == ()
            is_single = name in everywhere and (len(fields) == 1 or not is_scalar) and field != "visualization"
            nodes |= dict(_nodes(layout, is_single, has_wide_maps))
            is_label = isinstance(layout, layouts.Array) and layout.key.endswith("class/label")
            if is_label and (names := _class_names(manifest.classes.get(name, ()))):
                label = _node("class_label_feature.ClassLabel", classLabel={"numClasses": len(names)})
                nodes[layout.key] = label if is_single and is_scalar else _sequence(label)
                files[f"{layout.key.replace('/', '.')}.labels.txt"] = "".join(f"{each}\n" for each in names)
    features = _node("features_dict.FeaturesDict", featuresDict={"features": nodes})
    files |= {"dataset_info.json": json.dumps(info, indent=2), "features.json": json.dumps(features, indent=2)}
    return {name: text.encode(errors="replace") for name, text in files.items()}


def _in_every_record(manifest: Manifest) -> set[str]:
    """TFDS fails on a record that lacks a single value, so the other features are lists of none or one."""
    names = set(manifest.schema)
    for split in manifest.splits.values():
        names &= set(manifest.schema if split.schema is None else split.schema) - set(split.partial)
    return names


def _nodes(layout: layouts.AnyLayout, is_single: bool, has_wide_maps: bool) -> Iterator[tuple[str, _Node]]:
    kinds = layout.keys()
    if isinstance(layout, layouts.MaskList):
        yield layout.key, _sequence(_image(1))
    elif isinstance(layout, layouts.RasterLayout):
        is_picture = isinstance(layout, layouts.Picture) and layout.format != "raw"
        is_bytewide = isinstance(layout, layouts.LabelRaster) and not layout.raw and not has_wide_maps
        encoded = f"{layout.key}/encoded"
        if is_picture or is_bytewide:
            image = _image(3 if is_picture else 1)
            yield encoded, image if is_single else _sequence(image)
        else:  # The format varies by record, and TFDS would decode some of them to the wrong values.
            yield encoded, _tensor("string", is_single)
        is_described = isinstance(layout, layouts.Picture) and layout.described
        for name in ("height", "width") if is_described else ():
            yield f"{layout.key}/{name}", _tensor("int64", is_single)
        for name in () if is_picture or is_bytewide else ("format", "dtype", "height", "width", "scale"):
            if (key := f"{layout.key}/{name}") in kinds:
                yield key, _tensor(_DTYPES[kinds[key]], False)
    else:
        is_scalar = isinstance(layout, layouts.Array) and layout.shape == ()
        yield from ((key, _tensor(_DTYPES[kind], is_single and is_scalar)) for key, kind in kinds.items())


def _class_names(classes: Sequence[Class]) -> list[str]:
    """A distinct line for each id from 0, as TFDS requires; none if the ids do not allow that."""
    by_id = {each.id: " ".join(each.name.split()) for each in classes}
    if not by_id or min(by_id) < 0 or max(by_id) >= _MOST_NAMES:
        return []
    names: dict[str, None] = {}
    for number in range(max(by_id) + 1):
        name = by_id.get(number) or "unused"
        while name in names or name == "unused":
            name += f"_{number}"
        names[name] = None
    return list(names)


def _node(class_name: str, **content: Any) -> _Node:
    return {"pythonClassName": f"tensorflow_datasets.core.features.{class_name}", **content}


def _tensor(dtype: str, is_scalar: bool) -> _Node:
    shape = {"dimensions": [] if is_scalar else [-1]}
    return _node("tensor_feature.Tensor", tensor={"shape": shape, "dtype": dtype, "encoding": "none"})


def _image(channels: int) -> _Node:
    return _node("image_feature.Image", image={"shape": {"dimensions": [-1, -1, channels]}, "dtype": "uint8"})


def _sequence(feature: _Node) -> _Node:
    return _node("sequence_feature.Sequence", sequence={"feature": feature, "length": -1})
