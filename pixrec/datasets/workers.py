"""The local process pool."""

import collections
import contextlib
import functools
import multiprocessing
import os
import pickle
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, Future, ProcessPoolExecutor
from typing import Any, Self

import cloudpickle
import numpy as np

from pixrec.datasets import executors
from pixrec.errors import ConversionError, InputError
from pixrec.records.remote_store import remove_spools

# These run threads of their own, whose locks a forked child would inherit and wait on for ever.
_FORK_UNSAFE = frozenset({"tensorflow", "torch", "jax", "grpc", "cv2", "pyarrow"})
_CHUNK = 256


def _submit_ahead[T, R](submit: Callable[[T], Future[R]], values: Iterable[T], ahead: int) -> Iterator[Future[R]]:
    """The futures in order, with a bounded number under way. loky's `map` silently ignores `buffersize`."""
    pending: collections.deque[Future[R]] = collections.deque()
    for value in values:
        pending.append(submit(value))
        if len(pending) >= ahead:
            yield pending.popleft()
    while pending:
        yield pending.popleft()


def keep_freed_memory() -> None:
    """Stops glibc from handing each image's buffers back to the kernel, which can double the time of a run.

    It keeps up to twice the size of the largest block that was ever freed, if that is below 32 MiB.
    """
    np.empty(30 << 20, np.uint8)


class Workers:
    """Runs functions on every core, or on `count` of them. No process outlives the `with` block or its parent."""

    def __init__(self, count: int | None = None) -> None:
        if count is not None and count < 1:
            raise InputError(f"workers is {count}, but must be at least 1.")
        # A daemon, such as a data loader's worker, may not have children.
        self._count = 1 if multiprocessing.current_process().daemon else count or os.process_cpu_count() or 1
        self._executor: Executor | None = None

    def __enter__(self) -> Self:
        keep_freed_memory()
        if self._count > 1 and _can_fork():
            # Forking now is nearly free, and leaves the workers without a copy of the listing.
            context = multiprocessing.get_context("fork")
            self._start(ProcessPoolExecutor(self._count, context, _start_worker, (os.getpid(),)))
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        self._stop(at_once=error_type is not None)

    def each[T, R](self, function: Callable[[T], R], tasks: Sequence[T]) -> Iterator[R]:
        """Maps over long tasks, in order. If one fails, the others are stopped before its error is raised."""
        if self._count == 1 or len(tasks) <= 1:
            yield from map(function, tasks)
            return
        executor = self._executor or self._spawn()
        futures = _submit_ahead(
            lambda task: executor.submit(_call, cloudpickle.dumps((function, task))), tasks, 4 * self._count
        )
        try:
            with self.stopping_on_error():
                for future in futures:
                    yield executors.result(future, executor)
        except BrokenExecutor:
            raise ConversionError(
                "A worker process died, most likely killed for lack of memory. Finished shards are kept: "
                "run the same command again, with fewer --workers if it happens again."
            ) from None

    def map[T, R](self, function: Callable[[T], R], values: Sequence[T]) -> Iterator[R]:
        """Maps over many quick calls, in order."""
        chunks = [values[start : start + _CHUNK] for start in range(0, len(values), _CHUNK)]
        for results in self.each(functools.partial(_map_chunk, function), chunks):
            yield from results

    @contextlib.contextmanager
    def stopping_on_error(self) -> Iterator[None]:
        """No worker is left running by the time that an error leaves the block."""
        try:
            yield
        except Exception, KeyboardInterrupt:
            self._stop(at_once=True)
            raise

    def _stop(self, *, at_once: bool) -> None:
        executor, self._executor = self._executor, None
        if executor is not None:
            killed = executors.kill_workers(executor) if at_once else []
            executors.shut_down(executor)
            for pid in killed:
                remove_spools(pid)

    def _spawn(self) -> Executor:
        # Unlike multiprocessing's spawn, loky neither runs the user's script again nor needs one.
        import loky

        return self._start(loky.ProcessPoolExecutor(self._count, initializer=_start_worker, initargs=(os.getpid(),)))

    def _start(self, executor: Executor) -> Executor:
        self._executor = executor
        # A worker that got a signal before it had its own handlers would print a traceback.
        _hold_signals(held=True)
        try:
            executor.submit(int)
        finally:
            _hold_signals(held=False)
        return executor


def _hold_signals(*, held: bool) -> None:
    """A new process inherits the hold."""
    if sys.platform != "win32":
        signal.pthread_sigmask(signal.SIG_BLOCK if held else signal.SIG_UNBLOCK, (signal.SIGINT, signal.SIGTERM))


def _can_fork() -> bool:
    return sys.platform == "linux" and threading.active_count() == 1 and _FORK_UNSAFE.isdisjoint(sys.modules)


def _start_worker(parent: int) -> None:
    def exit_with_parent() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    keep_freed_memory()
    # Ctrl-C reaches the whole process group. The parent alone answers it.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    _hold_signals(held=False)
    threading.Thread(target=exit_with_parent, daemon=True).start()


def _call(pickled: bytes) -> Any:
    function, task = pickle.loads(pickled)
    return function(task)


def _map_chunk[T, R](function: Callable[[T], R], values: Sequence[T]) -> list[R]:
    return [function(value) for value in values]
