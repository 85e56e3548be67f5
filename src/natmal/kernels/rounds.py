"""Threads that work through many short rounds together, inside one kernel call.

A round has some parts, which may run at once, and then a closing step. Rounds of a tenth of a millisecond are too short
to hand out from Python. So a thread claims whichever parts are still free, the one that finishes the last part closes
the round, and the others wait for that. No part belongs to a thread: one that is late, or that the system has put
aside, is not waited for, and one thread alone can do everything.
"""

import ctypes
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from natmal._support.arrays import Array
from natmal.kernels.jit import helper

ENDED = -1

# Rows of the board. Each is two cache lines wide, since processors fetch lines in pairs.
_ROUND, _FINISHED_PARTS, _YIELD_ADDRESS, _CLAIMS = range(4)
_ROW_WIDTH = 16

if sys.platform == "win32":
    _yield = ctypes.windll.kernel32.SwitchToThread
else:
    _yield = ctypes.CDLL(None).sched_yield


def new_board(parts: int) -> Array:
    """What the threads share. The first round is number 1."""
    board = np.zeros((_CLAIMS + parts, _ROW_WIDTH), np.int64)
    board[_ROUND, 0] = 1
    board[_YIELD_ADDRESS, 0] = ctypes.cast(_yield, ctypes.c_void_p).value
    return board


def _atomic(operation: str) -> Callable[[Array, int], int]:
    """A function that applies one of LLVM's ``atomicrmw`` operations to ``row[0]``, and gives the value before."""

    @intrinsic
    def apply(_: Any, row: types.Array, value: types.Integer) -> tuple[Any, Callable[..., ir.Value]]:
        def generate(context: Any, builder: ir.IRBuilder, _: Any, values: Any) -> ir.Value:
            address = context.make_array(row)(context, builder, values[0]).data
            return builder.atomic_rmw(operation, address, values[1], "acq_rel")

        return types.int64(row, types.int64), generate

    return apply


_fetch_add, _fetch_max, _exchange = map(_atomic, ("add", "max", "xchg"))


@intrinsic
def _load(_: Any, row: types.Array) -> tuple[Any, Callable[..., ir.Value]]:
    def generate(context: Any, builder: ir.IRBuilder, _: Any, values: Any) -> ir.Value:
        return builder.load_atomic(context.make_array(row)(context, builder, values[0]).data, "acquire", align=8)

    return types.int64(row), generate


@intrinsic
def _call(_: Any, address: types.Integer) -> tuple[Any, Callable[..., ir.Value]]:
    def generate(context: Any, builder: ir.IRBuilder, _: Any, values: Any) -> ir.Value:
        return builder.call(builder.inttoptr(values[0], ir.FunctionType(ir.IntType(32), []).as_pointer()), [])

    return types.int32(address), generate


@helper
def next_round(board: Array, last_round: int) -> int:
    """Wait for a round after ``last_round``, and give its number or ``ENDED``. Other threads may use the core."""
    while _load(board[_ROUND]) == last_round:
        _call(board[_YIELD_ADDRESS, 0])
    return _load(board[_ROUND])


@helper
def claim(board: Array, number: int, part: int) -> bool:
    """Whether this thread is the first to ask for a part of this round, and so must do it."""
    claims = board[_CLAIMS + part]
    return _load(claims) < number and _fetch_max(claims, number) < number


@helper
def finish(board: Array, number: int) -> bool:
    """Report a part as done. True if it was the round's last, so that this thread must ``close`` the round."""
    parts = len(board) - _CLAIMS
    return _fetch_add(board[_FINISHED_PARTS], 1) + 1 == number * parts


@helper
def close(board: Array, number: int, is_last: bool) -> None:
    _exchange(board[_ROUND], ENDED if is_last else number + 1)
