"""Lists the frames and the point clouds of a CO3D dataset."""

import collections
import hashlib
from collections.abc import Iterable, Iterator
from typing import Any

from pixrec import features
from pixrec.errors import InputError
from pixrec.formats import splits
from pixrec.formats.base import Format, Inputs
from pixrec.formats.co3d import database, layout
from pixrec.formats.co3d.annotations import FrameEntry, SequenceEntry, SetList
from pixrec.formats.co3d.layout import Root
from pixrec.formats.co3d.load import Job, Load
from pixrec.formats.files import Folder
from pixrec.formats.source import Item, Listing, Scanner
from pixrec.records import storage

BLOBS = ("images", "masks", "depths", "depth_masks", "point_clouds")


class Co3d(Format):
    """Frames with cameras, from .jgz or SQLite annotations. See `Format` for the other arguments.

    The input is the dataset's root, one category's folder or an annotation file. `images` names the root, if
    the annotations are elsewhere.

    Args:
        set_list: Its subsets become the splits. A name such as "fewview_dev", a file, or "none".
        load: Which files to store: some of `BLOBS`, "all" or "none". By default all but the point clouds.
        max_points: Stores the point clouds, with at most this many points each.
        seed: Decides which points those are.
    """

    def __init__(
        self,
        *paths: Any,
        set_list: storage.PathLike | None = None,
        load: str | Iterable[str] = BLOBS[:-1],
        max_points: int | None = None,
        seed: int = 0,
        **arguments: Any,
    ) -> None:
        super().__init__(*paths, **arguments)
        if self.labels or self.classes:
            raise InputError(f"--{'labels' if self.labels else 'classes'} does not apply to the format co3d.")
        names = {name.strip().lower() for name in (load.split(",") if isinstance(load, str) else load)}
        if unknown := sorted(names - {*BLOBS, "all", "none", ""}):
            raise InputError(f"--load holds {unknown[0]!r}, but takes all, none or some of {', '.join(BLOBS)}.")
        if max_points is not None and max_points < 1:
            raise InputError(f"--max_points is {max_points}, but must be at least 1.")
        blobs = {name for name in BLOBS if name in names or "all" in names}
        if "depth_masks" in blobs and "depths" not in blobs:
            raise InputError("--load holds depth_masks, which need depths too.")
        self.set_list = None if set_list is None else str(set_list)
        self.load = Load(frozenset(blobs | {"point_clouds"} if max_points else blobs), max_points, seed)

    @staticmethod
    def evidence(folder: Folder) -> list[str]:
        named = [file for file in folder.ending(".jgz", ".json", ".gz") if layout.FRAMES_FILE.search(file)]
        return named or [
            file for file in folder.ending(*database.SUFFIXES) if b"frame_annots" in folder.head(file, 1 << 16)
        ]

    def listing(self, inputs: Inputs, scanner: Scanner) -> Listing:
        files = layout.annotation_files(self.input)
        set_lists = layout.set_lists(files, self.set_list)
        by_subset: dict[str, list[Item]] = collections.defaultdict(list)
        clouds: dict[Any, Item] = {}
        left_out = [(file, "it has no such set list") for file in files if set_lists and file not in set_lists]
        unmatched: dict[str, SetList] = {path: layout.read_set_list(path) for path in set(set_lists.values())}
        for file in set_lists or files:
            frames, sequences = layout.read_annotations(file)
            root, known = (
                Root.of(self.images or inputs.root.root, frames),
                {each.sequence_name: each for each in sequences},
            )
            subsets = _take_listed(frames, unmatched[set_lists[file]]) if set_lists else {"": frames}
            used = {id(frame) for its_frames in subsets.values() for frame in its_frames}
            unlisted = collections.Counter(frame.sequence_name for frame in frames if id(frame) not in used)
            left_out += [(name, f"{count:,} frames") for name, count in unlisted.items()]
            names = dict.fromkeys(frame.sequence_name for frame in frames if id(frame) in used)
            its_clouds = {name: cloud for name in names if name in known and (cloud := self._cloud(known[name], root))}
            clouds |= {cloud.id: cloud for cloud in its_clouds.values()}
            for subset, its_frames in subsets.items():
                by_subset[subset] += self._items(its_frames, subset, known, its_clouds, root)
        for path, subsets_left in sorted(unmatched.items()):
            for subset, entries in subsets_left.items():
                problem = f"{path} lists it, but no annotation file describes it."
                by_subset[subset] += [
                    Item(image or f"{name}/{number}", problem=problem) for name, number, image in entries
                ]

        named: dict[str, list[Item]] = collections.defaultdict(list)
        for subset, its_items in by_subset.items():
            named[splits.as_split_name(subset) or splits.DEFAULT_SPLIT] += its_items
        items = splits.chosen({name: _distinct(its) for name, its in named.items() if its}, self.split)
        first = next(iter(items), splits.DEFAULT_SPLIT)
        for name, detail in left_out:
            scanner.note(first, "noted", "frames that the set list does not have, left out", name, detail)
        schema = self._schema([item.data for its in items.values() for item in its if item.data])
        if clouds and "point_clouds" in self.load.blobs:
            # All of the set list's, so that converting one split and later another writes the same ones.
            items[features.CLOUD_SPLIT] = list(clouds.values())
            schema += [features.PointCloudId(), features.PointCloud()]
        elif clouds and self.load.blobs:
            scanner.note(
                first, "noted", "point clouds left out; pass --load=all or --max_points", f"{len(clouds):,} files"
            )
        return Listing(features.Schema(schema), items, self.load, description="CO3D frames", cloud_of=_cloud_of)

    def _cloud(self, sequence: SequenceEntry, root: Root) -> Item | None:
        if not (sequence.point_cloud and (path := sequence.point_cloud.path)):
            return None
        key, problem, files = layout.plain_path(path), "", []
        try:
            files.append(root.resolve(path))
        except InputError as error:
            problem = str(error)
        # Frames find their cloud by this id, so it must stay unique when sets of records are merged.
        sizes = [stamp and stamp[0] for stamp in storage.stamps(files)] if "point_clouds" in self.load.blobs else []
        identity = repr((key, sizes, self.load.max_points, self.load.seed)).encode()
        cloud_id = int.from_bytes(hashlib.sha256(identity).digest()[:8]) >> 1
        return Item(key, tuple(files), id=cloud_id, problem=problem)

    def _items(
        self,
        frames: list[FrameEntry],
        subset: str,
        known: dict[str, SequenceEntry],
        clouds: dict[str, Item],
        root: Root,
    ) -> Iterator[Item]:
        for frame in sorted(
            frames, key=lambda each: (each.sequence_name, each.frame_timestamp or 0, each.frame_number)
        ):
            name, depth = frame.sequence_name, frame.depth
            key = layout.plain_path(frame.image.path or f"{name}/{frame.frame_number}")
            paths = {
                "images": frame.image.path,
                "masks": frame.mask and frame.mask.path,
                "depths": depth and depth.path,
                "depth_masks": depth.mask_path if depth and depth.path else None,
            }
            try:
                if name not in known:
                    raise InputError(f"its sequence {name!r} is not in the sequence annotations.")
                if "images" in self.load.blobs and not frame.image.path:
                    raise InputError("it has no image path. Leave images out of --load.")
                files = {blob: root.resolve(path) for blob, path in paths.items() if path and blob in self.load.blobs}
            except InputError as error:
                yield Item(key, problem=str(error))
                continue
            cloud_id: Any = clouds[name].id if name in clouds and "point_clouds" in self.load.blobs else None
            yield Item(key, tuple(files.values()), Job(frame, known[name], subset, tuple(files), cloud_id))

    def _schema(self, jobs: list[Job]) -> list[features.Spec]:
        blobs, has_depth = self.load.blobs, any("depths" in job.blobs for job in jobs)
        # Any image but a JPEG may have an alpha channel.
        may_have_matte = any(
            "masks" in job.blobs
            or ("images" in blobs and not str(job.frame.image.path).lower().endswith((".jpg", ".jpeg")))
            for job in jobs
        )
        wanted = {
            features.Image(): "images" in blobs,
            features.Frame(): True,
            features.Camera(): any(job.frame.viewpoint for job in jobs),
            features.Matte(): may_have_matte,
            features.Depth(): has_depth,
            features.DepthMask(): has_depth and "depth_masks" in blobs,
        }
        return [spec for spec, is_wanted in wanted.items() if is_wanted]


def _cloud_of(item: Item) -> int | None:
    return item.data.cloud_id if isinstance(item.data, Job) else None


def _take_listed(frames: list[FrameEntry], set_list: SetList) -> dict[str, list[FrameEntry]]:
    """The frames of each subset. Their entries leave `set_list`, so that those which no file has remain."""
    by_number = {(frame.sequence_name, frame.frame_number): frame for frame in frames}
    by_path = {(frame.sequence_name, layout.plain_path(frame.image.path or "")): frame for frame in frames}
    subsets = {}
    for subset, entries in set_list.items():
        found = [
            (path and by_path.get((name, layout.plain_path(path)))) or by_number.get((name, number))
            for name, number, path in entries
        ]
        subsets[subset] = list({id(frame): frame for frame in found if frame}.values())
        set_list[subset] = [entry for entry, frame in zip(entries, found, strict=True) if not frame]
    return subsets


def _distinct(items: list[Item]) -> list[Item]:
    seen: collections.Counter[str] = collections.Counter()
    for item in items:
        seen[item.key] += 1
        if seen[item.key] > 1:
            item.key, item.problem = f"{item.key}#{seen[item.key]}", "another frame's annotation has the same image."
    return items
