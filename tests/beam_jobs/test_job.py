import dataclasses
import os
import shutil
import signal
import textwrap

import pytest
from apache_beam.options.pipeline_options import PipelineOptions

import pixrec
from pixrec.beam_jobs import job, metrics, parcels
from tests import support
from tests.support import shapes_source


@pytest.mark.parametrize(
    "options",
    [
        ["--runner=FnApiRunner", "--direct_num_workers=2"],
        PipelineOptions([], runner="DirectRunner", direct_runner_bundle_repeat=1),
    ],
    ids=["parallel", "every step twice"],
)
def test_beam_writes_what_the_pool_writes(shapes, from_the_pool, tmp_path, options):
    summary = pixrec.convert(shapes_source(shapes), tmp_path, num_shards=8, workers=1, pipeline_options=options)
    assert summary.manifest.splits["train"].records == 96
    assert support.contents(tmp_path) == from_the_pool


def test_graph_is_one_line_that_holds_no_items_and_counts_are_metrics(shapes, tmp_path, monkeypatch):
    seen = {}

    def execute(pipeline, runner):
        seen["graph"], seen["result"] = pipeline.to_runner_api(), pipeline.run()
        return True

    monkeypatch.setattr(job, "_execute", execute)
    pixrec.convert(shapes_source(shapes), tmp_path, num_shards=3, workers=1, pipeline_options=["--runner=FnApiRunner"])

    steps = [step for step in seen["graph"].components.transforms.values() if step.spec.urn and not step.subtransforms]
    steps = [step for step in steps if {*step.inputs.values()} != {*step.outputs.values()}]
    inputs = [collection for step in steps for collection in step.inputs.values()]
    assert len(inputs) == len(set(inputs)) == len(steps) - 1
    assert b"0001.jpg" not in seen["graph"].SerializeToString()
    counters = {each.key.metric.name: each.result for each in seen["result"].metrics().query()["counters"]}
    assert (counters["shards"], counters["records"]) == (3, 96)


def test_bad_samples_are_listed_as_on_the_pool(shapes, tmp_path):
    copy = shutil.copytree(shapes, tmp_path / "in")
    support.write(copy / "val/0100.jpg", b"")
    with pytest.raises(pixrec.ConversionError, match=r"(?s)^1 of 24 .*0100\.jpg.*leave them out\.$"):
        pixrec.convert(shapes_source(copy, "val"), tmp_path / "out", pipeline_options=["--runner=FnApiRunner"])
    assert not list((tmp_path / "out").glob("*.tfrecord"))


def test_ctrl_c_in_beams_own_code_stops_the_workers_before_their_drafts_are_cleared(shapes, tmp_path, monkeypatch):
    class Interrupts:
        """Stands in for a receipt, which Beam pickles between two steps."""

        def __reduce__(self):
            raise KeyboardInterrupt

    monkeypatch.setattr(metrics, "report", lambda _: Interrupts())
    workers_at_each_clearing = support.watch_clearings(monkeypatch)
    with pytest.raises(KeyboardInterrupt):
        pixrec.convert(
            shapes_source(shapes), tmp_path, num_shards=8, workers=2, pipeline_options=["--runner=FnApiRunner"]
        )
    assert workers_at_each_clearing[-1] == []
    assert not list(tmp_path.rglob("*.tmp"))


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--runner=FnApiRunner", "--numshards=3"], "--numshards is a flag of neither"),
        (["--runner=FnApiRunner", "--direct_num_workers=many"], "a value that it cannot take"),
        pytest.param(["--runner=Nonesuch"], "Nonesuch", marks=pytest.mark.slow),  # Builds a wheel.
        (["--runner=DataflowRunner"], "cannot reach the local path"),
    ],
)
def test_bad_options(shapes, tmp_path, flags, message):
    with pytest.raises(pixrec.InputError, match=message):
        pixrec.convert(shapes_source(shapes), tmp_path, pipeline_options=flags)
    assert support.contents(tmp_path) == {}


def test_changed_parcel_is_not_unpickled(tmp_path):
    ticket = parcels.send(str(tmp_path), "plan")
    (tmp_path / os.path.basename(ticket.path)).write_bytes(b"cos\nabort\n(tR.")
    with pytest.raises(pixrec.DatasetError, match="was changed"):
        parcels.collect(ticket)


def test_parcel_carries_a_script_and_its_neighbours_to_a_fresh_interpreter(tmp_path):
    support.write(tmp_path / "project/neighbour.py", "def double(x):\n    return 2 * x\n")
    script = """
        import math, sys, neighbour
        from pixrec.beam_jobs import parcels
        def mapper(x):
            return neighbour.double(math.isqrt(x))
        with parcels.including_users_modules():
            print(parcels.send(sys.argv[1], mapper).path, end="")
    """
    path = support.run_python(support.write(tmp_path / "project/main.py", textwrap.dedent(script)), tmp_path).stdout
    assert support.run_python("-c", f"import pickle; print(pickle.load(open({path!r}, 'rb'))(16))").stdout == "8\n"


@dataclasses.dataclass
class KillsOneWorker:
    """Wraps a source. The first process to load one particular image dies."""

    source: object
    marker: str

    def scan(self, scanner):
        listing = self.source.scan(scanner)
        return listing.then(self.step)

    def step(self, sample, loader):
        if sample.key == "0050.jpg" and not os.path.exists(self.marker):
            open(self.marker, "w").close()
            os.kill(os.getpid(), signal.SIGKILL)
        return sample


@pytest.mark.slow
def test_dask_writes_what_the_pool_writes(shapes, from_the_pool, dask_flags, tmp_path):
    pixrec.convert(shapes_source(shapes), tmp_path, num_shards=8, pipeline_options=dask_flags)
    assert support.contents(tmp_path) == from_the_pool


@pytest.mark.slow
def test_dask_survives_a_killed_worker(shapes, from_the_pool, dask_flags, tmp_path):
    source = KillsOneWorker(shapes_source(shapes), str(tmp_path / "killed"))
    pixrec.convert(source, tmp_path / "out", num_shards=8, pipeline_options=dask_flags)
    assert (tmp_path / "killed").exists()
    assert support.without_manifest(support.contents(tmp_path / "out")) == support.without_manifest(from_the_pool)
