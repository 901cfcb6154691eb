"""The pool, when something fails."""

import pytest

from tests import support

# The second task's worker stalls halfway through sending its result, and may be killed there.
CUT_SHORT = """
import os, signal, struct, sys, time
from multiprocessing.connection import Connection
from pixrec.datasets import workers

start, ending, stalled = sys.argv[1:]

def send_half(connection, _):
    os.write(connection.fileno(), struct.pack("!i", 100) + bytes(50))
    os.mkdir(stalled)
    if ending == "killed":
        os.kill(os.getpid(), signal.SIGKILL)
    time.sleep(120)

def task(number):
    if number == 1:
        while not os.path.exists(stalled + ".go"):
            time.sleep(0.01)
        Connection._send_bytes = send_half

workers._can_fork = lambda: start == "fork"
try:
    with workers.Workers(2) as pool:
        for _ in pool.each(task, [0, 1]):
            os.mkdir(stalled + ".go")
            while not os.path.exists(stalled):
                time.sleep(0.01)
            if ending == "interrupted":
                raise KeyboardInterrupt
except BaseException as error:
    print(repr(error))
"""


@pytest.mark.parametrize("start", ["fork", "spawn"])
@pytest.mark.parametrize(("ending", "error"), [("interrupted", "KeyboardInterrupt"), ("killed", "worker process died")])
def test_a_result_that_is_cut_short_does_not_hang_the_run(tmp_path, start, ending, error):
    run = support.run_python("-c", CUT_SHORT, start, ending, tmp_path / "stalled")
    assert (error in run.stdout, run.stderr) == (True, "")


# The run ends while its workers are starting. As on the command line, SIGTERM raises an error.
STOPPED_EARLY = """
import multiprocessing, os, signal, sys, time
from pixrec.datasets import workers

class Interrupts:
    def __reduce__(self):
        time.sleep(0.05)
        for child in multiprocessing.active_children() if sys.argv[2] == "Ctrl-C" else ():
            os.kill(child.pid, signal.SIGINT)
        time.sleep(0.05)
        raise KeyboardInterrupt

signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGTERM, signal.default_int_handler)
os.register_at_fork(after_in_child=lambda: time.sleep(0.5))
workers._can_fork = lambda: sys.argv[1] == "fork"
try:
    with workers.Workers(2) as pool:
        list(pool.each(str, [0, Interrupts()]))
except KeyboardInterrupt:
    print(multiprocessing.active_children())
"""


@pytest.mark.parametrize("start", ["fork", "spawn"])
@pytest.mark.parametrize("ending", ["Ctrl-C", "error"])
def test_workers_that_are_stopped_as_they_start_end_in_silence(start, ending):
    run = support.run_python("-c", STOPPED_EARLY, start, ending)
    assert (run.stdout, run.stderr) == ("[]\n", "")


UPLOADING = """
import os, pathlib, time
from pixrec.datasets.workers import Workers
from pixrec.records import storage

def task(uploads):
    if uploads:
        with storage.create("memory://shard"):
            time.sleep(120)
    while not list(pathlib.Path(os.environ["TMPDIR"]).rglob("upload")):
        time.sleep(0.01)
    raise ValueError("the first task failed")

with Workers(2) as pool:
    list(pool.each(task, [False, True]))
"""


def test_a_stopped_worker_leaves_no_shard_in_the_temporary_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    assert "the first task failed" in support.run_python("-c", UPLOADING, check=False).stderr
    assert list(tmp_path.iterdir()) == []


# The tasks that wait are too large for the pipe to the workers.
BACKED_UP = """
import sys, threading, time
from pixrec.datasets import workers

workers._can_fork = lambda: sys.argv[1] == "fork"
try:
    with workers.Workers(2) as pool:
        list(pool.each(lambda task: time.sleep(task[0]), [(-1, b""), *[(120, bytes(1 << 20))] * 6]))
except ValueError:
    print([thread.name for thread in threading.enumerate()])
"""


@pytest.mark.parametrize("start", ["fork", "spawn"])
def test_no_thread_outlives_a_pool_that_failed(start):
    run = support.run_python("-c", BACKED_UP, start)
    assert (run.stdout, run.stderr) == ("['MainThread']\n", "")
