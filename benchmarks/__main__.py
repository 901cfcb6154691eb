"""Times every feature beside its peer, and prints a Markdown table."""

import compileall
import importlib
import os
import pathlib
import pkgutil
import tempfile

from absl import app, flags

import pixrec
from benchmarks import harness, suites

SUITES = [module.name for module in pkgutil.iter_modules(suites.__path__)]
PEERS = {"model_garden": "tf-models-official", "datumaro": "datumaro and tensorflow"}

FLAGS = flags.FLAGS
flags.DEFINE_list("suites", SUITES, "The suites to run.")
flags.DEFINE_string("data", os.environ.get("PIXREC_TEST_DATA", "../shared/data"), "The real sample datasets.")
flags.DEFINE_string("work", os.path.join(tempfile.gettempdir(), "pixrec-benchmarks"), "Keeps generated inputs.")
flags.DEFINE_float("scale", 1.0, "Multiplies the size of every input.")
flags.DEFINE_integer("repeats", 3, "Runs of each quick measurement, of which the median counts.")
for peer, packages in PEERS.items():
    flags.DEFINE_string(f"{peer}_python", os.environ.get(f"PIXREC_{peer.upper()}_PYTHON"), f"A Python with {packages}.")


def main(_: list[str]) -> None:
    pythons = {peer: FLAGS[f"{peer}_python"].value for peer in PEERS}
    data, work = (pathlib.Path(path).resolve() for path in (FLAGS.data, FLAGS.work))
    bench = harness.Bench(data, work, FLAGS.scale, FLAGS.repeats, pythons)
    # As pip does when it installs. Otherwise a checkout may be compiled anew in every timed process.
    compileall.compile_dir(pathlib.Path(pixrec.__file__).parent, quiet=1)
    for name in FLAGS.suites:
        print(f"\n### {name}\n\n{harness.HEADING}", flush=True)
        try:
            for row in importlib.import_module(f"benchmarks.suites.{name}").run(bench):
                print(harness.table_line(row), flush=True)
        except harness.UnavailableError as error:
            print(f"\nNot run to the end: {error}.")


app.run(main)
