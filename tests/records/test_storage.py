import pytest
from fsspec.implementations.memory import MemoryFileSystem

import pixrec
from pixrec.records import remote_store, storage
from tests import object_stores, support
from tests.support import shapes_source


def check_store(root):
    names = ["a [1]*.txt", "sub/b.txt", "sub/deeper/ü c"]
    for name in names:
        storage.write(f"{root}/{name}", name.encode())
    with pytest.raises(ZeroDivisionError), storage.create(f"{root}/partial") as file:  # noqa: PT012
        file.write(b"half")
        raise ZeroDivisionError

    assert storage.walk(root) == names
    assert storage.list_folder(root) == (["sub"], [names[0]])
    assert (storage.is_folder(f"{root}/sub"), storage.is_file(f"{root}/sub")) == (True, False)
    assert (storage.is_folder(f"{root}/absent"), storage.walk(f"{root}/absent")) == (False, [])
    assert storage.read_range(f"{root}/sub/b.txt", 4, 3) == b"b.t"
    with storage.open_file(f"{root}/sub/b.txt") as file:
        assert (file.read(3), file.read()) == (b"sub", b"/b.txt")
    paths = [f"{root}/{name}" for name in (*names, "absent")]
    few, many = storage.stamps(paths), storage.stamps(paths * 10)
    assert [stamp and stamp[0] for stamp in few] == [10, 9, 15, None]
    assert many == few * 10

    storage.move([(paths[0], f"{root}/new/moved"), (paths[3], f"{root}/never")])
    storage.remove(paths[1:])
    assert object_stores.contents(root) == {"new/moved": names[0].encode()}
    with pytest.raises(pixrec.InputError, match="there is no file"):
        storage.read(paths[0])


def test_local_disk(tmp_path):
    check_store(str(tmp_path))


@pytest.mark.slow
def test_bucket(bucket):
    check_store(bucket)


def test_links_are_followed_but_not_in_circles(tmp_path):
    support.write(tmp_path / "elsewhere/a", "a")
    (tmp_path / "root").mkdir()
    (tmp_path / "root/link").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "elsewhere/back").symlink_to(tmp_path / "root")
    assert storage.walk(str(tmp_path / "root")) == ["link/a"]


@pytest.mark.parametrize("url", ["s3://key:hunter2@bucket/a", "s3://k:hunter2/x@bucket", "https://h/a?token=hunter2"])
def test_credentials_in_a_url_are_refused_and_not_repeated(url):
    with pytest.raises(pixrec.InputError, match="credentials") as raised:
        storage.absolute(url)
    assert "hunter2" not in str(raised.value)


@pytest.mark.slow
def test_buckets_get_the_same_dataset_as_a_disk(bucket, shapes, tmp_path):
    object_stores.upload(shapes / "val", f"{bucket}/in/val")
    object_stores.upload(shapes / "annotations", f"{bucket}/in/annotations")
    pixrec.convert(shapes_source(shapes, "val"), tmp_path, num_shards=3)
    flags = [f"--input={bucket}/in/annotations/instances_val.json", f"--images={bucket}/in/val", "--num_shards=3"]

    first = support.run_pixrec("convert", *flags, f"--output={bucket}/out")
    written = object_stores.contents(f"{bucket}/out")
    assert support.without_manifest(written) == support.without_manifest(support.contents(tmp_path))
    assert "test-secret" not in first.stdout + first.stderr + written["manifest.json"].decode()
    assert pixrec.open(f"{bucket}/out")[7]["filename"] == pixrec.open(tmp_path)[7]["filename"]

    source = shapes_source(f"{bucket}/in", "val")
    assert pixrec.convert(source, f"{bucket}/out", num_shards=3).unchanged == ("val",)
    storage.write(f"{bucket}/in/val/0100.jpg", storage.read(f"{bucket}/in/val/0100.jpg") + b"\0")
    with pytest.raises(pixrec.DatasetError, match="changed input"):
        pixrec.convert(source, f"{bucket}/out", num_shards=3)
    pixrec.convert(source, f"{bucket}/out", overwrite=True)
    assert storage.list_folder(f"{bucket}/out")[1].count("val-00000-of-00003.tfrecord") == 0


@pytest.mark.parametrize(("failures", "error"), [(2, ConnectionResetError), (99, TimeoutError), (99, PermissionError)])
def test_storage_errors_are_retried_and_never_skipped(shapes, tmp_path, monkeypatch, failures, error):
    root = f"memory://{tmp_path.name}"
    object_stores.upload(shapes, root)
    cat_file, attempts = MemoryFileSystem.cat_file, []

    def flaky(self, path, *args, **kwargs):
        if path.endswith("0100.jpg"):
            attempts.append(path)
            if len(attempts) <= failures:
                raise error("try later")
        return cat_file(self, path, *args, **kwargs)

    monkeypatch.setattr(MemoryFileSystem, "cat_file", flaky)
    monkeypatch.setattr(remote_store, "RETRY_PAUSES", (0, 0, 0))
    if failures == 2:
        pixrec.convert(shapes_source(root, "val"), tmp_path, on_error="skip")
        assert len(pixrec.open(tmp_path)) == 24
    else:
        with pytest.raises(pixrec.StorageError, match=r"0100\.jpg.*try later"):
            pixrec.convert(shapes_source(root, "val"), tmp_path, on_error="skip")
        assert not (tmp_path / "manifest.json").exists()
