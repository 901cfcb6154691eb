"""Fixtures for all tests."""

import os
import pathlib

import hypothesis
import pytest

# Several libraries look for cloud metadata servers unless they are told not to.
os.environ.update(NO_GCE_CHECK="true", AWS_EC2_METADATA_DISABLED="true", TF_CPP_MIN_LOG_LEVEL="2")

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
hypothesis.settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of real sample datasets, which are not part of the repository."""
    folder = pathlib.Path(os.environ.get("PIXREC_TEST_DATA") or pathlib.Path(__file__).parents[2] / "shared" / "data")
    if not (folder / "coco_tiny").is_dir():
        pytest.skip("the real sample datasets are absent; set PIXREC_TEST_DATA to their folder")
    return folder


@pytest.fixture(scope="session")
def tf():
    return pytest.importorskip("tensorflow")


@pytest.fixture(scope="session")
def model_garden_python():
    """Model Garden pins its own TensorFlow, so it lives in a venv of its own."""
    if not (python := os.environ.get("PIXREC_MODEL_GARDEN_PYTHON")):
        pytest.skip("set PIXREC_MODEL_GARDEN_PYTHON to a Python that has tf-models-official")
    return python


@pytest.fixture(scope="session")
def shapes(tmp_path_factory):
    """The demo dataset, in COCO's layout. Do not change it."""
    from pixrec.formats import demo

    folder = tmp_path_factory.mktemp("shapes")
    demo.draw_shapes(folder)
    return folder


@pytest.fixture(scope="session")
def _object_stores(tmp_path_factory):
    from tests import object_stores

    with object_stores.running(tmp_path_factory.mktemp("stores")):
        yield


@pytest.fixture(params=["s3", "gs"])
def bucket(request, _object_stores):
    """An empty folder in each kind of emulated bucket."""
    return f"{request.param}://bucket/{os.urandom(4).hex()}"
