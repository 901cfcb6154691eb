"""As much of Dataflow as runs without the service."""

import importlib.metadata
import json
import os
import subprocess
import sys

import pytest

import pixrec
from tests import object_stores, support

pytestmark = [pytest.mark.slow, pytest.mark.parametrize("bucket", ["gs"], indirect=True)]

DATAFLOW = [
    "--runner=DataflowRunner",
    "--project=demo",
    "--region=us-central1",
    "--no_auth",
    "--sdk_location=container",
]
# What a worker does: it takes the job's steps from the staged graph, and runs them.
WORKER = """
import sys
import apache_beam as beam
from apache_beam.portability.api import beam_runner_api_pb2
from apache_beam.runners.portability.fn_api_runner import FnApiRunner
from apache_beam.transforms import environments
import pixrec
assert pixrec.__file__.startswith(sys.prefix), pixrec.__file__
graph = beam_runner_api_pb2.Pipeline.FromString(open(sys.argv[1], "rb").read())
for environment in graph.components.environments.values():
    environment.CopyFrom(environments.EmbeddedPythonEnvironment().to_runner_api(None))
FnApiRunner().run_via_runner_api(graph, beam.options.pipeline_options.PipelineOptions([]))
"""


@pytest.fixture
def flags(shapes, bucket):
    try:
        importlib.metadata.version("pixrec")
    except importlib.metadata.PackageNotFoundError:
        pytest.skip("pixrec is not installed, so it has no metadata to make a wheel from")
    object_stores.upload(shapes / "val", f"{bucket}/val")
    object_stores.upload(shapes / "annotations", bucket)
    return [f"--input={bucket}/instances_val.json", f"--output={bucket}/out", "--num_shards=2", *DATAFLOW]


def test_dry_run_writes_nothing(flags, bucket, shapes):
    dry_run = [*flags, "--temp_location=gs://bucket/tmp", "--dry_run=true"]
    assert "valid, but has not been run" in support.run_pixrec("convert", *dry_run, f"--images={bucket}/val").stdout
    refused = support.run_pixrec("convert", *dry_run, f"--images={shapes}/val", check=False)
    assert "cannot reach the local path" in refused.stderr
    assert object_stores.contents(f"{bucket}/out") == {}


def test_staged_template_runs_in_a_clean_venv(flags, bucket, shapes, tmp_path):
    local = [f"--{name}_location={tmp_path}/{name}" for name in ("temp", "staging", "template")]
    support.run_pixrec("convert", *flags, f"--images={bucket}/val", "--dataflow_endpoint=http://localhost:9", *local)
    (wheel,), (graph,) = tmp_path.glob("staging/**/pixrec-*.whl"), tmp_path.glob("staging/**/pipeline.pb")
    pools = json.loads((tmp_path / "template").read_text())["environment"]
    assert wheel.name in json.dumps(pools)

    # The venv stands for Beam's container, so it gets Beam and what was staged, and nothing else.
    python, beam = tmp_path / "venv/bin/python", f"apache-beam=={importlib.metadata.version('apache-beam')}"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv"], check=True)
    subprocess.run([sys.executable, "-m", "uv", "pip", "install", "-q", f"--python={python}", beam, wheel], check=True)
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    for _ in range(2):
        subprocess.run([python, "-c", WORKER, graph], check=True, cwd=tmp_path, env=environment)

    pixrec.convert(support.shapes_source(shapes, "val"), tmp_path / "pool", num_shards=2)
    written = object_stores.contents(f"{bucket}/out")
    assert support.without_manifest(written) == support.without_manifest(support.contents(tmp_path / "pool"))
    assert len(pixrec.open(f"{bucket}/out")) == 24
