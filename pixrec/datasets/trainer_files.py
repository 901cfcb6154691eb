"""Files that trainers need beside the shards."""

from pixrec.datasets import tfds_metadata
from pixrec.datasets.manifest import Manifest
from pixrec.formats import pbtxt


def render(manifest: Manifest) -> dict[str, bytes]:
    """The content of each file, by its path in the dataset's folder."""
    files = tfds_metadata.render(manifest)
    if classes := manifest.classes.get("objects"):
        files[pbtxt.FILE_NAME] = pbtxt.render(classes)
    return files
