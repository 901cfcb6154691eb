"""Real processes, ended in every way."""

import functools
import os
import random
import resource
import signal
import subprocess
import sys
import time

import psutil
import pytest

from tests import support

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def flags(tmp_path_factory):
    """A conversion that takes a second or two."""
    folder = tmp_path_factory.mktemp("input")
    image = support.encode(support.noise(400, 400))
    files = {f"{number}.jpg": image for number in range(1, 601)}
    support.write_coco(folder, [{"bbox": [0, 0, 9, 9]}], images=[{}] * 600, files=files, size=(400, 400))
    return [f"--input={folder}/instances_train.json", f"--images={folder}/images", "--verify=decode", "--num_shards=24"]


def start(flags, output, *more, **options):
    command = [sys.executable, "-m", "pixrec", "convert", *flags, f"--output={output}", *more]
    pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen(command, env=support.python_environment(), start_new_session=True, **pipes, **options)


def wait_for_a_shard(process, output):
    while not list(output.glob(".pixrec/staged/*/*.receipt")):
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.005)
    return psutil.Process(process.pid).children(recursive=True)


def check_all_exit(processes):
    _, alive = psutil.wait_procs(processes, timeout=5)
    assert [each for each in alive if each.status() != psutil.STATUS_ZOMBIE] == []


@pytest.fixture(scope="module")
def undisturbed(flags, tmp_path_factory):
    output = tmp_path_factory.mktemp("undisturbed")
    started = time.monotonic()
    support.run_pixrec("convert", *flags, f"--output={output}")
    return support.contents(output), time.monotonic() - started


@pytest.mark.parametrize("seed", range(4))
def test_sigkill_at_a_random_moment(flags, undisturbed, tmp_path, seed):
    expected, seconds = undisturbed
    with start(flags, tmp_path) as process:
        time.sleep(random.Random(seed).uniform(0.2, 1) * seconds)
        os.killpg(process.pid, signal.SIGKILL)
    assert support.contents(tmp_path, "**/*train-*").items() <= expected.items()
    support.run_pixrec("convert", *flags, f"--output={tmp_path}")
    assert support.contents(tmp_path) == expected


@pytest.mark.parametrize("runner", [[], ["--runner=FnApiRunner", "--direct_num_workers=2"]], ids=["pool", "beam"])
@pytest.mark.parametrize(
    ("victim", "signal_number", "status", "message"),
    [
        ("group", signal.SIGINT, 130, "run the same command again"),
        ("parent", signal.SIGTERM, 143, "run the same command again"),
        ("parent", signal.SIGKILL, -9, ""),
        ("worker", signal.SIGKILL, 1, "A worker process died"),
    ],
)
def test_signal_ends_the_run_with_no_orphan(flags, tmp_path, runner, victim, signal_number, status, message):
    # A shell's background job ignores SIGINT, and so would whatever it starts.
    as_in_a_terminal = functools.partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with start(flags, tmp_path, "--workers=2", *runner, preexec_fn=as_in_a_terminal) as process:
        children = wait_for_a_shard(process, tmp_path)
        worker = max(children, key=lambda child: child.cpu_times().user)
        os.kill({"group": -process.pid, "parent": process.pid, "worker": worker.pid}[victim], signal_number)
        _, errors = process.communicate(timeout=20)
    assert (process.returncode, message in errors, "Traceback" in errors) == (status, True, False), errors
    check_all_exit(children)
    assert not list(tmp_path.glob("*.tfrecord"))
    if status > 0:
        assert not list(tmp_path.rglob("*.tmp"))


def test_full_disk_is_no_bad_sample(flags, undisturbed, tmp_path):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))

    with start(flags, tmp_path, "--on_error=skip", preexec_fn=limit_file_size) as process:
        _, errors = process.communicate(timeout=20)
    assert (process.returncode, "Cannot write" in errors, "Traceback" in errors) == (1, True, False), errors
    assert support.contents(tmp_path) == {}
