"""Files that trainers need beside the shards."""

from pixrec.datasets.manifest import Manifest


def render(manifest: Manifest) -> dict[str, bytes]:
    """The content of each file, by its path in the dataset's folder."""
    classes = manifest.classes.get("objects")
    if not classes:
        return {}
    entries = [f'item {{\n  id: {each.id}\n  name: "{_escaped(each.name)}"\n}}\n' for each in classes]
    return {"label_map.pbtxt": "".join(entries).encode()}


def _escaped(name: str) -> str:
    from google.protobuf import text_encoding

    return text_encoding.CEscape(name, as_utf8=True)
