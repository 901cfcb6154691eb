"""Running again, replacing, and sharing a folder."""

import errno
import functools
import itertools
import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

import pixrec
from pixrec.datasets import claims, fingerprint
from pixrec.records import storage
from tests import support
from tests.support import shapes_source


class Killed(BaseException):
    pass


@pytest.fixture
def copy(shapes, tmp_path):
    return shutil.copytree(shapes, tmp_path / "in")


def convert(shapes, output, split="val", **settings):
    return pixrec.convert(shapes_source(shapes, split), output, **{"num_shards": 3, "workers": 1} | settings)


def test_finished_dataset_is_left_alone(shapes, tmp_path):
    convert(shapes, tmp_path)
    times = {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*") if path.is_file()}
    summary = convert(shapes, tmp_path, overwrite=True)
    assert (summary.written, summary.unchanged) == ((), ("val",))
    assert {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*") if path.is_file()} == times


def test_only_the_shard_of_a_mended_image_is_written_again(copy, tmp_path):
    image = copy / "val/0100.jpg"
    good = image.read_bytes()
    image.write_bytes(good[:900])
    with pytest.raises(pixrec.ConversionError):
        convert(copy, tmp_path / "out")
    staged = {path.stat().st_mtime_ns for path in (tmp_path / "out").rglob("*.records")}
    with pytest.raises(pixrec.DatasetError, match=r"unfinished.*Run the same conversion again"):
        pixrec.open(tmp_path / "out")

    image.write_bytes(good)
    convert(copy, tmp_path / "out")
    convert(copy, tmp_path / "fresh")
    assert len(staged & {path.stat().st_mtime_ns for path in (tmp_path / "out").glob("*.tfrecord")}) == 2
    assert support.contents(tmp_path / "out") == support.contents(tmp_path / "fresh")


@pytest.mark.parametrize(
    ("change", "message"),
    [("image", "changed input"), ("annotation", "changed input"), ("name", "changed input"), ("seed", "seed was 0")],
)
def test_changes_are_refused_until_overwrite(copy, tmp_path, change, message):
    output, annotations = tmp_path / "out", copy / "annotations/instances_val.json"
    convert(copy, output)
    convert(copy, output, "train")
    support.write(output / "notes.txt", "mine")
    before = support.contents(output)
    if change == "image":
        support.write(copy / "val/0100.jpg", (copy / "val/0100.jpg").read_bytes() + b"\0")
    old, new = {"annotation": ('"iscrowd": 0', '"iscrowd": 1'), "name": ("disc", "circle")}.get(change, ("", ""))
    annotations.write_text(annotations.read_text().replace(old, new, 1))
    settings = {"seed": int(change == "seed")}

    with pytest.raises(pixrec.DatasetError, match=f"{message}.*--overwrite"):
        convert(copy, output, **settings)
    assert support.contents(output) == before

    convert(copy, output, overwrite=True, num_shards=2, **settings)
    after = support.contents(output)
    assert sorted(name for name in after if name.startswith("val")) == [
        f"val-0000{n}-of-00002.tfrecord" for n in (0, 1)
    ]
    assert all(after[name] == before[name] for name in before if "train-" in name or name == "notes.txt")


def test_unrelated_dataset_is_refused_and_then_replaced_whole(shapes, tmp_path):
    convert(shapes, tmp_path / "out")
    cats = support.write_coco(tmp_path, [{"bbox": [0, 0, 5, 5]}])
    with pytest.raises(pixrec.DatasetError, match="different dataset"):
        pixrec.convert(cats, tmp_path / "out")
    pixrec.convert(cats, tmp_path / "out", overwrite=True)
    pixrec.convert(cats, tmp_path / "fresh")
    assert support.contents(tmp_path / "out") == support.contents(tmp_path / "fresh")


def test_old_dataset_stays_readable_when_its_replacement_fails(copy, tmp_path):
    convert(copy, tmp_path / "out")
    support.write(copy / "val/0100.jpg", b"")
    with pytest.raises(pixrec.ConversionError):
        convert(copy, tmp_path / "out", overwrite=True)
    assert len(list(pixrec.open(tmp_path / "out"))) == 24


@pytest.mark.parametrize("name", ["val-00000-of-00032.tfrecord", "label_map.pbtxt", "manifest.json"])
def test_other_peoples_files_are_never_touched(shapes, tmp_path, name):
    support.write(tmp_path / name, "theirs")
    with pytest.raises(pixrec.DatasetError, match=name):
        convert(shapes, tmp_path, overwrite=True)
    assert support.contents(tmp_path) == {name: b"theirs"}


def test_manifest_cannot_make_us_delete_outside_the_folder(shapes, tmp_path):
    convert(shapes, tmp_path / "out")
    victim, manifest = support.write(tmp_path / "victim", "keep"), tmp_path / "out/manifest.json"
    manifest.write_text(manifest.read_text().replace("val-00000-of-00003.tfrecord", "../victim"))
    with pytest.raises(pixrec.DatasetError, match="damaged"):
        convert(shapes, tmp_path / "out", overwrite=True, seed=1)
    assert victim.exists()


@pytest.mark.parametrize("damage", ["delete", "truncate", "flip"])
def test_damaged_shard_is_written_again(shapes, tmp_path, damage):
    convert(shapes, tmp_path)
    before, shard = support.contents(tmp_path), tmp_path / "val-00001-of-00003.tfrecord"
    shard.write_bytes({"flip": b"?"}.get(damage, b"") + shard.read_bytes()[1:])
    if damage == "delete":
        shard.unlink()
    convert(shapes, tmp_path, overwrite=damage == "flip")
    assert support.contents(tmp_path) == before


@pytest.mark.parametrize("num_shards", [1, 2])
def test_replacement_that_dies_at_any_step_is_old_or_new_or_refused_and_then_finishes(
    tmp_path, monkeypatch, num_shards
):
    """Death is every file operation failing from some point on, so that no clean-up can run either."""
    source = support.write_coco(tmp_path, [{"bbox": [0, 0, 5, 5]}], images=[{}] * 4, size=(8, 8))
    replace = functools.partial(pixrec.convert, source, workers=1, overwrite=True, seed=3, num_shards=num_shards)
    pixrec.convert(source, tmp_path / "old", workers=1, num_shards=2)
    replace(tmp_path / "new")
    orders = [[each["filename"] for each in pixrec.open(tmp_path / name)] for name in ("old", "new")]
    assert orders[0] != orders[1]
    monkeypatch.setattr(claims._Claim, "is_abandoned", lambda claim: claim.pid == -1)
    monkeypatch.setattr(os, "fsync", lambda _: None)

    for steps in itertools.count():
        output = shutil.copytree(tmp_path / "old", tmp_path / f"died-{steps}")
        budget = iter(range(steps))

        def mortal(function, *args, budget=budget):
            if next(budget, None) is None:
                raise Killed
            return function(*args)

        with monkeypatch.context() as patch:
            patch.setattr(claims._Claim, "is_abandoned", lambda _: False)
            patch.setattr(os, "getpid", lambda: -1)
            for name in ("replace", "remove"):
                patch.setattr(os, name, functools.partial(mortal, getattr(os, name)))
            try:
                replace(output)
                break
            except Killed:
                pass
        try:
            assert [each["filename"] for each in pixrec.open(output)] in orders
        except pixrec.DatasetError as error:
            assert "unfinished" in str(error)  # noqa: PT017
        replace(output)
        assert support.contents(output) == support.contents(tmp_path / "new")
    assert steps > 20


@pytest.mark.parametrize("workers", [1, 2])
def test_every_file_is_on_disk_before_it_gets_its_name(shapes, tmp_path, monkeypatch, workers):
    synced, named, replace = set(), set(), os.replace

    def checked_replace(source, target):
        assert os.stat(source).st_ino in synced
        named.add(target)
        replace(source, target)

    monkeypatch.setattr(os, "fsync", lambda descriptor: synced.add(os.fstat(descriptor).st_ino))
    monkeypatch.setattr(os, "replace", checked_replace)
    convert(shapes, tmp_path, workers=workers)
    assert {str(path) for path in tmp_path.rglob("*") if path.is_file()} <= named


@pytest.mark.parametrize(
    ("fault", "raised", "message"),
    [
        (OSError(errno.ENOSPC, "No space left on device"), pixrec.StorageError, "No space left"),
        (KeyboardInterrupt(), KeyboardInterrupt, None),
    ],
    ids=["full disk", "Ctrl-C"],
)
def test_a_sync_that_fails_stops_the_workers_and_then_clears_their_drafts(
    shapes, tmp_path, monkeypatch, fault, raised, message
):
    def fail_on_shards(descriptor):
        if os.fstat(descriptor).st_size > 10_000:
            raise fault

    monkeypatch.setattr(os, "fsync", fail_on_shards)
    workers_at_each_clearing = support.watch_clearings(monkeypatch)
    with pytest.raises(raised, match=message):
        convert(shapes, tmp_path, workers=2)
    assert workers_at_each_clearing[-1] == []
    assert not support.contents(tmp_path)


def test_a_claim_that_another_run_sweeps_away_half_written_is_written_again(tmp_path, monkeypatch):
    settle, swept = storage.Drafts.settle, []

    def sweep_first(drafts):
        if not swept:
            swept.extend(tmp_path.rglob("*.tmp"))
            swept[0].unlink()
        settle(drafts)

    monkeypatch.setattr(storage.Drafts, "settle", sweep_first)
    with claims.claim(str(tmp_path), ["train"]):
        assert len(list(tmp_path.rglob("*.json"))) == 1


def test_runs_into_one_folder_keep_each_others_splits(shapes, tmp_path):
    def run(name):
        source = pixrec.formats.Coco(shapes / "annotations/instances_val.json", shapes / "val", split=name)
        return pixrec.convert(source, tmp_path, workers=1, num_shards=2).written

    with ThreadPoolExecutor(6) as threads:
        written = list(threads.map(run, "abcdaa"))
    assert sorted(written) == [(), (), ("a",), ("b",), ("c",), ("d",)]
    assert [len(list(pixrec.open(tmp_path, name))) for name in "abcd"] == [24] * 4


def test_claim_from_a_silent_machine_expires(shapes, tmp_path, monkeypatch):
    monkeypatch.setattr(claims, "EXPIRY_SECONDS", 0.5)
    storage.write(f"{tmp_path}/.pixrec/claims/other.json", b'{"parts": ["val"], "host": "elsewhere", "pid": 1}')
    assert convert(shapes, tmp_path).seconds > 0.5
    assert not (tmp_path / ".pixrec").exists()


def test_fingerprint_follows_a_scripts_code_and_parameters():
    script = "FACTOR = {}\nclass Step:\n  def __call__(self, x): return helper(x)\ndef helper(x): return x {} FACTOR"

    def of(factor, operator):
        namespace = {"__name__": "__main__"}
        exec(script.format(factor, operator), namespace)
        return fingerprint.of_code(namespace["Step"]())

    assert of(2, "*") == of(2, "*")
    assert len({of(2, "*"), of(3, "*"), of(2, "+")}) == 3
