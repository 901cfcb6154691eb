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
    return "".join(each if each.isprintable() and each not in '"\\' else _octal(each) for each in name)


def _octal(character: str) -> str:
    return "".join(f"\\{byte:03o}" for byte in character.encode(errors="replace"))
