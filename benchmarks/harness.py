"""Measures whole processes and single calls, and lays the results out as a table."""

import contextlib
import dataclasses
import os
import pathlib
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterable, Sequence

import psutil

PEERS = pathlib.Path(__file__).parent / "peers"
"""Scripts that run in a peer's own venv."""
_SECONDS_PREFIX = "seconds="


class UnavailableError(Exception):
    """A suite lacks a peer or a dataset. The message says how to supply it."""


@dataclasses.dataclass(frozen=True)
class Timing:
    seconds: float
    largest_process: int | None = None
    """Peak resident bytes."""
    all_processes: int | None = None
    """Peak resident bytes, summed. Pages that processes share count for each."""
    reported_seconds: float | None = None
    """What the process printed as "seconds=...": its time after its imports."""
    output_bytes: int = 0

    def after_imports(self) -> Timing:
        assert self.reported_seconds is not None
        return dataclasses.replace(self, seconds=self.reported_seconds)


@dataclasses.dataclass(frozen=True)
class Row:
    work: str
    interface: str
    ours: Timing
    peer_name: str = ""
    peer: Timing | None = None
    target: float | None = None
    """The least ratio of the peer's time to ours that is aimed for. Below 1, the peer is a limit."""
    remark: str = ""


@dataclasses.dataclass(frozen=True)
class Bench:
    """What a suite is handed."""

    data: pathlib.Path
    """The real sample datasets."""
    work: pathlib.Path
    """Generated inputs stay here between runs."""
    scale: float
    repeats: int
    pythons: dict[str, str | None]

    def count(self, full: int) -> int:
        return max(20, round(full * self.scale))

    def python(self, peer: str) -> str:
        if not (python := self.pythons.get(peer)):
            raise UnavailableError(f"pass --{peer}_python")
        return python

    def generated(self, name: str, make: Callable[[pathlib.Path], object]) -> pathlib.Path:
        """The folder `name`, which `make` fills the first time."""
        folder = self.work / name
        if not folder.exists():
            draft = self.work / f"{name}.draft"
            shutil.rmtree(draft, ignore_errors=True)
            draft.mkdir(parents=True)
            make(draft)
            draft.rename(folder)
        return folder

    @property
    def output(self) -> pathlib.Path:
        """Emptied before each timed process."""
        return self.work / "output"

    def process(self, *command: object, repeats: int | None = None) -> Timing:
        """The median run of a command, from its start to its exit, with a warm page cache."""
        timings = []
        for _ in range(repeats or self.repeats):
            shutil.rmtree(self.output, ignore_errors=True)
            os.sync()
            _warm(self._inputs_of(command))
            timing = _time_process([str(part) for part in command])
            timings.append(dataclasses.replace(timing, output_bytes=_folder_bytes(self.output)))
        return _median(timings)

    def in_turn(self, *measurements: Callable[[Bench], Timing]) -> list[Timing]:
        """The median of each, over rounds in which each runs once, so that a machine's slow spells hit them alike."""
        once = dataclasses.replace(self, repeats=1)
        rounds = [[measure(once) for measure in measurements] for _ in range(self.repeats)]
        return [_median(timings) for timings in zip(*rounds, strict=True)]

    def _inputs_of(self, command: Sequence[object]) -> set[pathlib.Path]:
        found = (re.search(rf"{re.escape(str(self.work))}/[^/]+", str(part)) for part in command)
        return {pathlib.Path(match[0]) for match in found if match}

    def pixrec(self, *arguments: object, repeats: int | None = None) -> Timing:
        return self.process(sys.executable, "-m", "pixrec", *arguments, repeats=repeats)

    def call(self, function: Callable[[], object], per: int = 1) -> Timing:
        """The median time of a call in this process, after one to warm up, divided by `per`."""
        function()
        seconds = []
        for _ in range(self.repeats):
            started = time.perf_counter()
            function()
            seconds.append(time.perf_counter() - started)
        return Timing(statistics.median(seconds) / per)


def _median(timings: Sequence[Timing]) -> Timing:
    return sorted(timings, key=lambda timing: timing.seconds)[(len(timings) - 1) // 2]


def _warm(paths: Iterable[pathlib.Path]) -> None:
    """Reads the inputs, which may have left the page cache."""
    for path in paths:
        for file in path.rglob("*") if path.is_dir() else ():
            if file.is_file():
                file.read_bytes()


def _time_process(command: Sequence[str]) -> Timing:
    environment = {**os.environ, "NO_GCE_CHECK": "true", "NO_ALBUMENTATIONS_UPDATE": "1", "TF_CPP_MIN_LOG_LEVEL": "2"}
    peaks, finished = [0, 0], threading.Event()

    def watch(root: psutil.Process) -> None:
        while not finished.wait(0.1):
            with contextlib.suppress(psutil.Error):
                sizes = [each.memory_info().rss for each in (root, *root.children(recursive=True))]
                peaks[:] = max(peaks[0], *sizes), max(peaks[1], sum(sizes))

    with tempfile.TemporaryFile("w+") as log:
        started = time.perf_counter()
        process = subprocess.Popen(command, stdout=log, stderr=log, env=environment)
        threading.Thread(target=watch, args=(psutil.Process(process.pid),), daemon=True).start()
        status = process.wait()
        seconds = time.perf_counter() - started
        finished.set()
        log.seek(0)
        lines = log.read().splitlines()
    if status:
        raise RuntimeError("\n".join([f"{' '.join(command)} failed:", *lines[-30:]]))
    reported = [float(line.removeprefix(_SECONDS_PREFIX)) for line in lines if line.startswith(_SECONDS_PREFIX)]
    return Timing(seconds, peaks[0] or None, peaks[1] or None, reported[-1] if reported else None)


def _folder_bytes(folder: pathlib.Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())


HEADING = (
    "| Work | Interface | pixrec | Peer | Its time | Ratio | Target | Memory (largest / all) | |\n" + "|---" * 9 + "|"
)


def table_line(row: Row) -> str:
    ratio = row.peer.seconds / row.ours.seconds if row.peer else None
    missed = ratio is not None and row.target is not None and ratio < row.target
    cells: Iterable[str] = (
        row.work,
        row.interface,
        _duration(row.ours.seconds),
        row.peer_name,
        _duration(row.peer.seconds) if row.peer else "",
        f"{ratio:.3g}x" if ratio else "",
        f"{row.target:g}x{' (missed)' * missed}" if row.target else "",
        f"{_megabytes(row.ours.largest_process)} / {_megabytes(row.ours.all_processes)} MB"
        if row.ours.largest_process
        else "",
        row.remark,
    )
    return f"| {' | '.join(cells)} |"


def _duration(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 0.1 else f"{seconds * 1000:.3g} ms"


def _megabytes(size: int | None) -> int:
    return round((size or 0) / 1e6)
