"""Datasets for the tests of reports."""

import shutil

import pytest

import pixrec


@pytest.fixture(scope="session")
def records(shapes, tmp_path_factory):
    """The demo dataset in three shards a split. Do not change it."""
    folder = tmp_path_factory.mktemp("records")
    for split in ("train", "val"):
        source = pixrec.formats.Coco(shapes / f"annotations/instances_{split}.json", shapes / split)
        pixrec.convert(source, folder, num_shards=3, workers=1)
    return folder


@pytest.fixture
def copy(records, tmp_path):
    return shutil.copytree(records, tmp_path / "copy")
