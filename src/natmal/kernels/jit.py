"""How kernels are compiled and cached."""

import contextlib
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

# Numba keys its cache on a kernel's own file only, and would miss a change to a helper in another
# file or to bounds checking. The function's name is part of the key, so both go into the name.
_SOURCES = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
_REVISION = f"{zlib.crc32(_SOURCES + bytes([bool(numba.config.BOUNDSCHECK)])):08x}"

# Without the runtime there is no allocation, and no atomic reference count on every array passed.
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}


class _LeanCache(FunctionCache):
    def load_overload(self, sig: Any, target_context: Any) -> Any:
        """Numba would first import all that it needs to compile, and SciPy's BLAS: half a second and 60 MB.

        Kernels that use neither its runtime nor BLAS can be loaded without.
        """
        with contextlib.suppress(OSError):
            return self._load_overload(sig, target_context)


def kernel(function: Function) -> Function:
    """An entry point: compiled on first use, cached on disk, and run without the GIL."""
    function.__qualname__ += f"_{_REVISION}"
    compiled = numba.njit(**_OPTIONS)(function)
    with contextlib.suppress(RuntimeError):  # no folder is writable: compile in each process
        compiled._cache = _LeanCache(function)
    return cast(Function, compiled)


def helper(function: Function) -> Function:
    """A piece of a kernel, inlined into its callers and not callable from Python."""
    return cast(Function, numba.njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(function))


def also_in_kernels(function: Callable[..., Any]) -> None:
    """Let kernels call a function that stays plain Python for everyone else."""
    register_jitable(forceinline=True, _nrt=False)(function)
