"""Tokenising on several cores.

The morpheme engines hold the GIL, so this takes processes. They are plain subprocesses that speak over
pipes: unlike ``multiprocessing``, that never runs the user's script again, and a worker ends by itself
when its parent dies.
"""

import contextlib
import itertools
import json
import os
import queue
import signal
import subprocess
import sys
from collections.abc import Iterable, Iterator
from typing import IO, Self

from natmal._support.parallel import ordered_map
from natmal.errors import TrainingError
from natmal.text.registry import make_tokenizer
from natmal.text.tokenizer import Tokenizer

_PIECE = 1 << 17  # bytes for one worker at a time: a fraction of a second, so that all finish together


def _send(pipe: IO[bytes], message: bytes) -> None:
    pipe.write(len(message).to_bytes(8, "little") + message)
    pipe.flush()


def _receive(pipe: IO[bytes]) -> bytes:
    header = pipe.read(8)
    size = int.from_bytes(header, "little")
    message = pipe.read(size)
    if len(header) < 8 or len(message) < size:
        raise EOFError
    return message


def _serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides when to stop
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever an engine prints must not land among the replies
    with contextlib.suppress(EOFError, BrokenPipeError):
        spec = json.loads(_receive(sys.stdin.buffer))
        tokenizer = make_tokenizer(spec.pop("name"), **spec)
        while True:
            _send(replies, tokenizer.cut_block(_receive(sys.stdin.buffer)))
    os._exit(0)


def _pieces(block: bytes) -> Iterator[bytes]:
    start = 0
    while start < len(block):
        stop = block.find(b"\n", start + _PIECE) + 1 or len(block)
        yield block[start:stop]
        start = stop


class BlockCutter:
    """Applies ``Tokenizer.cut_block``, on other processes once there is enough text to repay their start."""

    def __init__(self, tokenizer: Tokenizer, workers: int) -> None:
        self._tokenizer = tokenizer
        self._workers = workers if tokenizer.slow and sys.executable else 1
        self._processes: list[subprocess.Popen[bytes]] = []
        self._idle: queue.SimpleQueue[subprocess.Popen[bytes]] = queue.SimpleQueue()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for process in self._processes:
            process.kill()
        for process in self._processes:
            with contextlib.suppress(OSError), process:  # closes its pipes, and reaps it
                pass

    def _start(self) -> subprocess.Popen[bytes]:
        program = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import _serve; _serve()"
        process = subprocess.Popen(
            [sys.executable, "-c", program, *map(str, sys.path)], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        self._processes.append(process)
        assert process.stdin
        _send(process.stdin, json.dumps(self._tokenizer.spec()).encode())
        return process

    def _cut_elsewhere(self, job: tuple[bytes, bool]) -> tuple[bytes, bool]:
        process = self._idle.get()
        try:
            assert process.stdin and process.stdout
            _send(process.stdin, job[0])
            return _receive(process.stdout), job[1]
        except (EOFError, OSError) as error:
            raise TrainingError(f"A {self._tokenizer.name} worker process ended unexpectedly") from error
        finally:
            self._idle.put(process)

    def _jobs(self, blocks: Iterable[bytes]) -> Iterator[tuple[bytes, bool]]:
        """Pieces of the blocks, and whether each is its block's last."""
        for block in blocks:
            pieces = list(_pieces(block)) or [b""]
            for number, piece in enumerate(pieces, 1):
                if len(self._processes) < self._workers:
                    self._idle.put(self._start())
                yield piece, number == len(pieces)

    def cut(self, blocks: Iterable[bytes]) -> Iterator[bytes]:
        """One block of tokens for each block of text, in order."""
        blocks, done = iter(blocks), 0
        for block in blocks:
            done += len(block)
            if self._workers > 1 and done > 2 * _PIECE:
                yield from self._cut_in_parallel(itertools.chain([block], blocks))
            else:
                yield self._tokenizer.cut_block(block)

    def _cut_in_parallel(self, blocks: Iterable[bytes]) -> Iterator[bytes]:
        parts = []
        for part, last in ordered_map(self._cut_elsewhere, self._jobs(blocks), self._workers):
            parts.append(part)
            if last:
                yield b"".join(parts)
                parts.clear()
