"""The `pixrec` program: picks the command, and turns errors into messages."""

import gc
import importlib
import logging
import os
import signal
import sys
import warnings
from collections.abc import Sequence
from typing import NoReturn

from pixrec.cli.command import Command, UsageError
from pixrec.errors import PixrecError
from pixrec.terminal import printable
from pixrec.version import VERSION

# Each is a module of this package that has a COMMAND.
_COMMANDS = {
    "convert": "Write a dataset as sharded TFRecords.",
    "inspect": "Show the splits, schema and classes of TFRecords, or one record.",
    "verify": "Check that TFRecords are whole and consistent.",
    "preview": "Draw a contact sheet of samples with their annotations.",
    "report": "Write a page on class balance, sizes, leaks and duplicates.",
    "export": "Write TFRecords back as a COCO dataset.",
    "demo": "Draw a small dataset, convert it, and preview and report on it.",
}
_FAILURE, _BAD_USAGE, _SIGNAL_BASE = 1, 2, 128


class _Stopped(KeyboardInterrupt):
    """SIGTERM, which ends a run the way Ctrl-C does."""


def main(arguments: Sequence[str]) -> int:
    """Runs one command line and returns its exit status."""
    name, rest = (arguments[0], arguments[1:]) if arguments else ("--help", ())
    if name == "help" and rest:
        name, rest = rest[0], ["--help"]
    if name in ("-h", "--help", "help"):
        print(_overview())
        return 0
    if name == "--version":
        print(f"pixrec {VERSION}")
        return 0
    if name not in _COMMANDS:
        print(f"pixrec: there is no command {name!r}.\n\n{_overview()}", file=sys.stderr)
        return _BAD_USAGE
    command: Command = importlib.import_module(f"pixrec.cli.{name}").COMMAND
    if {"-h", "--help", "--helpfull", "--helpshort"} & set(rest):
        print(command.help())
        return 0
    try:
        return command.run(command.parse(rest))
    except UsageError as error:
        print(f"pixrec {name}: {error}\nSee pixrec {name} --help.", file=sys.stderr)
        return _BAD_USAGE
    except PixrecError as error:
        print(f"pixrec {name}: {printable(str(error))}", file=sys.stderr)
        return _FAILURE
    except KeyboardInterrupt as stop:
        advice = " Finished shards are kept: run the same command again to go on." if name == "convert" else ""
        print(f"pixrec {name}: stopped.{advice}", file=sys.stderr)
        return _SIGNAL_BASE + (signal.SIGTERM if isinstance(stop, _Stopped) else signal.SIGINT)


def run() -> NoReturn:
    """The entry point. Only this sets up what belongs to the whole process."""
    # Work is spread over processes, and starting BLAS's threads would only slow NumPy's import.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    warnings.filterwarnings("ignore", module="PIL")
    log = logging.getLogger("pixrec")
    log.addHandler(_Printer())
    log.setLevel(logging.INFO)
    log.propagate = False
    signal.signal(signal.SIGTERM, _stop)
    try:
        status = main(sys.argv[1:])
        sys.stdout.flush()
    except BrokenPipeError:  # As after `| head`.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        status = _FAILURE
    gc.freeze()  # Spares the interpreter a last search for garbage.
    sys.exit(status)


class _Printer(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print(
            printable(record.getMessage()), file=sys.stderr if record.levelno > logging.INFO else sys.stdout, flush=True
        )


def _stop(*_: object) -> NoReturn:
    raise _Stopped


def _overview() -> str:
    commands = [f"  {name:<9}{purpose}" for name, purpose in _COMMANDS.items()]
    return "\n".join(
        [
            "Usage: pixrec COMMAND [FLAGS]",
            "",
            "Commands:",
            *commands,
            "",
            "pixrec COMMAND --help shows its flags and examples.",
        ]
    )
