"""The pool, when something fails."""

import subprocess
import sys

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
    time.sleep(60)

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
    command = [sys.executable, "-c", CUT_SHORT, start, ending, tmp_path / "stalled"]
    run = subprocess.run(command, env=support.python_environment(), capture_output=True, text=True, timeout=30)
    assert (error in run.stdout, run.stderr) == (True, "")
