"""Files that trainers need beside the shards."""

from pixrec.datasets import pbtxt
from pixrec.datasets.manifest import Manifest


def render(manifest: Manifest) -> dict[str, bytes]:
    """The content of each file, by its path in the dataset's folder."""
    classes = manifest.classes.get("objects")
    return {pbtxt.FILE_NAME: pbtxt.render(classes)} if classes else {}
