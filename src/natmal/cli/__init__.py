"""The command line: parse, call one public function, print. Heavy imports stay inside the commands."""

import contextlib
import gc
import io
import os
import signal
import sys
from collections import defaultdict
from typing import Any, NoReturn

from natmal.errors import InputError, NatmalError

_OBJECTS_BETWEEN_COLLECTIONS = 100_000


def _exit_now(status: int, message: str = "") -> NoReturn:
    """Exit without waiting: a thread may still be compiling a kernel."""
    if message:
        with contextlib.suppress(OSError):  # the disk that is full may hold standard error too
            print(f"natmal: {message}", file=sys.stderr, flush=True)
    os._exit(status)


class _Stopped(BaseException):
    """A signal, as an exception that Typer lets through, so that drafts and workers are cleaned up."""


def _stop(number: int, _: object) -> None:
    raise _Stopped(number)


class _ClosedOutput(io.RawIOBase):
    """Stands for a closed standard output, which is an error only for a command that prints."""

    def writable(self) -> bool:
        return True

    def write(self, data: object) -> int:
        raise OSError("standard output is closed")


def _prepare_streams() -> None:
    """Make every write to standard output whole or an error, whatever the streams were opened as."""
    for descriptor, stream in enumerate((sys.stdin, sys.stdout, sys.stderr)):
        if stream is None:  # closed; the next file to be opened would otherwise take its place
            os.dup2(os.open(os.devnull, os.O_RDONLY if descriptor < 2 else os.O_WRONLY), descriptor)
    if sys.stderr is None:
        sys.stderr = open(2, "w", encoding="utf-8", closefd=False)  # noqa: SIM115
    if sys.stdout is None:
        sys.stdout = io.TextIOWrapper(io.BufferedWriter(_ClosedOutput()), "utf-8")
    elif isinstance(raw := sys.stdout.buffer, io.RawIOBase):
        # With PYTHONUNBUFFERED, a write to a full disk is cut short in silence. A buffer tries again, and fails.
        sys.stdout = io.TextIOWrapper(io.BufferedWriter(raw), sys.stdout.encoding, line_buffering=True)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Pipes get UTF-8 whatever the locale; a terminal keeps its own encoding.
        sys.stdout.reconfigure(encoding=None if sys.stdout.isatty() else "utf-8", errors="backslashreplace")


def _refuse_repeated_options(command: Any, arguments: list[str]) -> None:
    """Typer would keep only the last value of an option that takes one."""
    while arguments and arguments[0] in getattr(command, "commands", ()):
        command, arguments = command.commands[arguments[0]], arguments[1:]
    options = [each for each in command.params if each.param_type_name == "option" and not each.is_flag]
    option_of = {flag: option for option in options for flag in option.opts}
    values = defaultdict(set)
    remaining = iter(arguments)
    for argument in remaining:
        if argument == "--":
            break
        flag, equals, value = argument.partition("=")
        if option := option_of.get(flag):
            values[option].add(value if equals else next(remaining, ""))
            if len(values[option]) > 1 and not option.multiple:
                raise InputError(f"{option.opts[0]} is given twice, and takes one value")


def _tune_allocator(arguments: list[str]) -> None:
    """The library leaves the allocator alone, but this process is ours. Word vectors gain nothing from it."""
    if arguments[:1] == ["train"] and arguments[1:2] != ["vectors"]:
        from natmal._support.memory import keep_freed_memory

        keep_freed_memory()


def _run() -> None:
    from typer.main import get_command

    from natmal.cli.commands import app

    command = get_command(app)
    _refuse_repeated_options(command, sys.argv[1:])
    _tune_allocator(sys.argv[1:])
    command(prog_name="natmal")


def main() -> None:
    """Run the command that the arguments name. An error that users can put right is one line, with no traceback."""
    # Imports and rows make many objects and little garbage. Looking for it is a fifth of a short command's time.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, _stop)
    _prepare_streams()
    try:
        try:
            _run()
        finally:
            gc.freeze()  # or Python looks again as it exits
            sys.stdout.flush()
    except _Stopped as stopped:
        _exit_now(128 + stopped.args[0], "stopped")
    except BrokenPipeError:
        _exit_now(141)
    except MemoryError:
        _exit_now(1, "error: out of memory")
    except (NatmalError, OSError) as error:
        if isinstance(error, OSError) and error.filename:
            _exit_now(1, f"error: {error.filename}: {error.strerror}")
        _exit_now(1, f"error: {error}")
