"""A ray-traced ball seen from several sides, in CO3D's layout. It uses PyTorch3D's conventions, not our code."""

import contextlib
import gzip
import json
import sqlite3

import numpy as np
import PIL.Image

CENTRE, RADIUS = np.array([0.3, -0.2, 0.1]), 0.8
SCALE_ADJUSTMENT = 1.7


def colour_of(points):
    return 128 + 110 * (points - CENTRE) / RADIUS


def viewpoint(angle, size, format):
    forward = np.array([np.sin(angle), 0.3, np.cos(angle)]) / np.hypot(1, 0.3)
    left = np.cross([0, 1, 0], forward)
    left /= np.linalg.norm(left)
    rotation = np.column_stack([left, np.cross(forward, left), forward])
    per_axis = min(size) / np.array(size[::-1]) if format != "ndc_isotropic" else 1
    return {
        "R": rotation.tolist(),
        "T": [0.1, -0.2, 4.0],
        "focal_length": (np.array([2.0, 2.1]) * per_axis).tolist(),
        "principal_point": (np.array([0.1, -0.05]) * per_axis).tolist(),
        "intrinsics_format": format,
    }


def render(angle, size):
    """The picture, the matte and the depth."""
    view = viewpoint(angle, size, "ndc_isotropic")
    pixels = np.stack(np.meshgrid(np.arange(size[1]), np.arange(size[0])), axis=-1) + 0.5
    ndc = (np.array(size[::-1]) / 2 - pixels) / (min(size) / 2)
    rays = np.dstack([(ndc - view["principal_point"]) / view["focal_length"], np.ones(size)]) @ np.transpose(view["R"])
    origin = -np.array(view["T"]) @ np.transpose(view["R"])
    a, b = (rays**2).sum(axis=-1), rays @ (origin - CENTRE)
    discriminant = b**2 - a * (((origin - CENTRE) ** 2).sum() - RADIUS**2)
    hit = discriminant > 0
    depth = np.where(hit, (-b - np.sqrt(np.abs(discriminant))) / a, 0)
    picture = np.where(hit[..., None], colour_of(origin + rays * depth[..., None]), 40)
    return picture.round().astype(np.uint8), np.where(hit, 240, 0).astype(np.uint8), depth


def save(path, pixels):
    path.parent.mkdir(parents=True, exist_ok=True)
    PIL.Image.fromarray(pixels).save(path, quality=95)


def cloud(count, seed):
    directions = np.random.default_rng(seed).normal(size=(count, 3))
    points = CENTRE + RADIUS * directions / np.linalg.norm(directions, axis=1, keepdims=True)
    return points.astype("<f4"), colour_of(points).astype(np.uint8)


def ply(points, colours):
    properties = [*(f"float {axis}" for axis in "xyz"), *(f"uchar {name}" for name in ("red", "green", "blue"))]
    header = ["ply", "format binary_little_endian 1.0", f"element vertex {len(points)}"]
    header += [*(f"property {each}" for each in properties), "end_header\n"]
    return "\n".join(header).encode() + np.hstack([points.view(np.uint8), colours]).tobytes()


def scene(root, *, sequences=2, views=4, size=(90, 120), format="ndc_isotropic"):
    """Writes the files, and returns the annotations of the frames and of the sequences."""
    frames, entries = [], []
    for index in range(sequences):
        name, folder = f"seq{index}", f"ball/seq{index}"
        for number in range(views):
            picture, matte, depth = render(index + 0.9 * number, size)
            paths = {kind: f"{folder}/{kind}/frame{number + 1:06d}.png" for kind in ("masks", "depths", "depth_masks")}
            save(root / (image := f"{folder}/images/frame{number + 1:06d}.jpg"), picture)
            save(root / paths["masks"], matte)
            save(root / paths["depths"], (depth / SCALE_ADJUSTMENT).astype(np.float16).view(np.uint16))
            save(root / paths["depth_masks"], (depth > 0) & (depth < 3.8))
            frames.append(
                {
                    "sequence_name": name,
                    "frame_number": number,
                    "frame_timestamp": 1700000000.123456 + number / 30,
                    "image": {"path": image, "size": list(size)},
                    "mask": {"path": paths["masks"], "mass": int((matte > 0).sum())},
                    "depth": {
                        "path": paths["depths"],
                        "scale_adjustment": SCALE_ADJUSTMENT,
                        "mask_path": paths["depth_masks"],
                    },
                    "viewpoint": viewpoint(index + 0.9 * number, size, format),
                }
            )
        (root / folder / "pointcloud.ply").write_bytes(ply(*cloud(200 + index, index)))
        point_cloud = {"path": f"{folder}/pointcloud.ply", "quality_score": 0.25}
        entries.append(
            {"sequence_name": name, "category": "ball", "point_cloud": point_cloud, "viewpoint_quality_score": 1.5}
        )
    return frames, entries


def set_list(frames):
    """Each sequence's last frame is for testing."""
    last = max(frame["frame_number"] for frame in frames)
    triples = [[each["sequence_name"], each["frame_number"], each["image"]["path"]] for each in frames]
    return {
        "train": [each for each in triples if each[1] < last],
        "test": [each for each in triples if each[1] == last],
    }


def write_jgz(root, frames, sequences, **set_lists):
    for name, content in (("frame", frames), ("sequence", sequences)):
        (root / "ball" / f"{name}_annotations.jgz").write_bytes(gzip.compress(json.dumps(content).encode()))
    (root / "ball/set_lists").mkdir(exist_ok=True)
    for name, content in set_lists.items():
        (root / f"ball/set_lists/set_lists_{name}.json").write_text(json.dumps(content))


def write_sqlite(root, frames, sequences, subsets):
    def flat(entry):
        for name, value in entry.items():
            for part, each in value.items() if isinstance(value, dict) else [("", value)]:
                packed = np.array(each, "i4" if part == "size" else "f4").tobytes() if isinstance(each, list) else each
                yield f"_{name}_{part}" if part else name, packed

    listed = [
        {"sequence_name": name, "frame_number": number, "_image_path": path, "subset": subset}
        for subset, triples in subsets.items()
        for name, number, path in triples
    ]
    tables = [
        ("metadata", "frame_annots", frames),
        ("metadata", "sequence_annots", sequences),
        ("set_lists", "set_lists", listed),
    ]
    for file, table, entries in tables:
        rows = [dict(flat(entry)) for entry in entries]
        with contextlib.closing(sqlite3.connect(root / f"{file}.sqlite")) as connection, connection:
            connection.execute(f"CREATE TABLE {table} ({', '.join(rows[0])})")
            connection.executemany(f"INSERT INTO {table} VALUES (:{', :'.join(rows[0])})", rows)
