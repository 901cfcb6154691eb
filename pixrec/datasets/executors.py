"""Ways to wait for and end the standard process pool and loky's that never hang. They need both pools' internals."""

from concurrent.futures import BrokenExecutor, Future, wait
from typing import Any

_PATIENCE_SECONDS = 1.0


def result[R](future: Future[R], executor: Any) -> R:
    """Both pools miss the death of a worker that was sending a result: they wait for the rest of it."""
    while not wait([future], timeout=_PATIENCE_SECONDS).done:
        if any(process.exitcode for process in list(executor._processes.values())):
            raise BrokenExecutor
    return future.result()


def kill_workers(executor: Any) -> list[int]:
    """Returns their process ids. The pools' own ways hang when one is halfway through sending a result."""
    # With our end closed too, the pool's read of that result ends when the workers do.
    executor._result_queue._writer.close()
    processes = dict(executor._processes)
    for process in processes.values():
        process.terminate()
    return list(processes)


def shut_down(executor: Any) -> None:
    """Also ends the thread that sends tasks. loky leaves it running, and may then warn of a leak at exit."""
    tasks = executor._call_queue
    executor.shutdown()
    tasks._reader.close()
    if tasks._thread is not None:
        tasks._thread.join(_PATIENCE_SECONDS)
