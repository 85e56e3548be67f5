"""The command line: parse, call one public function, print. Heavy imports stay inside the commands."""

import os
import signal
import sys
from typing import Annotated, NoReturn

import typer

from natmal import __version__
from natmal.cli import convert, demo, inspect, predict, query, tasks, train
from natmal.errors import NatmalError

app = typer.Typer(
    help="Word vectors and text models from raw text, Korean first. Start with: natmal demo",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for trainer in (tasks.classifier, tasks.tagger, tasks.seq2seq, tasks.lm, tasks.images):
    train.app.command()(trainer)
app.add_typer(train.app, name="train")
for command in (
    demo.demo,
    predict.predict,
    predict.generate,
    query.similar,
    query.analogy,
    inspect.info,
    inspect.explore,
    convert.export,
    convert.compress,
    convert.tokenize,
):
    app.command()(command)
app.command("eval")(inspect.evaluate)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"natmal {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    pass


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
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, _stop)
    # Pipes get UTF-8 whatever the locale; a terminal keeps its own encoding.
    sys.stdout.reconfigure(encoding=None if sys.stdout.isatty() else "utf-8", errors="backslashreplace")  # type: ignore[union-attr]
    try:
        try:
            app(prog_name="natmal")
        finally:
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
