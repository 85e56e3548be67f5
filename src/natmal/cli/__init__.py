"""The command line: parse, call one public function, print. Heavy imports stay inside the commands."""

import gc
import os
import signal
import sys
from typing import NoReturn

from natmal.errors import NatmalError

_OBJECTS_BETWEEN_COLLECTIONS = 100_000


def _leave(status: int, message: str = "") -> NoReturn:
    """At once: a thread may still be compiling a kernel, and Python would wait for it."""
    if message:
        print(f"natmal: {message}", file=sys.stderr, flush=True)
    os._exit(status)


class _Stopped(BaseException):
    """A signal, as an exception that Typer lets through, so that drafts and workers are cleaned up."""


def _stop(number: int, _: object) -> None:
    raise _Stopped(number)


def main() -> None:
    # Imports and rows make many objects and little garbage. Looking for it is a fifth of a short command's time.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, _stop)
    # Pipes get UTF-8 whatever the locale; a terminal keeps its own encoding.
    sys.stdout.reconfigure(encoding=None if sys.stdout.isatty() else "utf-8", errors="backslashreplace")  # type: ignore[union-attr]
    try:
        try:
            from natmal.cli.commands import app

            app(prog_name="natmal")
        finally:
            gc.freeze()  # or Python looks again as it exits
            sys.stdout.flush()
    except _Stopped as stopped:
        _leave(128 + stopped.args[0], "stopped")
    except BrokenPipeError:
        _leave(141)
    except MemoryError:
        _leave(1, "error: out of memory")
    except (NatmalError, OSError) as error:
        named = isinstance(error, OSError) and error.filename
        _leave(1, f"error: {error.filename}: {error.strerror}" if named else f"error: {error}")  # type: ignore[union-attr]
