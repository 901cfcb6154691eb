"""PLY files, read by trimesh."""

import io
import re

import numpy as np

from pixrec.codecs.header import Array
from pixrec.errors import InputError

_VERTEX_COUNT = re.compile(rb"element\s+vertex\s+(\d{1,18})\s")


def decode(data: bytes) -> tuple[Array, Array | None]:
    """The vertices, and their RGB colours if they have any."""
    from trimesh.exchange import ply

    data = data.removeprefix(b"\xef\xbb\xbf")
    header, end, _ = data[: 1 << 16].partition(b"end_header")
    if not end or header[:3].lower() != b"ply" or not (stated := _VERTEX_COUNT.search(header)):
        raise InputError(f"not a PLY file with vertices; it begins with {data[:24]!r}")
    if not (count := int(stated[1])):
        return np.zeros((0, 3), np.float32), None
    try:
        # A header may name a texture file, which must not be opened.
        found = ply.load_ply(io.BytesIO(data), fix_texture=False, skip_materials=True)  # type: ignore[no-untyped-call, unused-ignore]
        points, colours = np.asarray(found["vertices"], np.float64), found.get("vertex_colors")
    except Exception as error:  # trimesh raises whatever its parsing runs into.
        raise InputError(f"the PLY file is cut short or damaged ({error})") from None
    if len(points) != count:
        raise InputError(f"the PLY file is cut short: it has {len(points):,} of its {count:,} points")
    return points, None if colours is None else np.asarray(colours)[:, :3]
