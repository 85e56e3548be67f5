"""How much memory is free, and giving some back."""

import ctypes
import sys
from pathlib import Path

from natmal.errors import TrainingError


def _free_memory() -> int:
    """Within a container's limit, if there is one. Its cached files would be given up, and count as free."""
    import psutil

    free, group = psutil.virtual_memory().available + psutil.swap_memory().free, Path("/sys/fs/cgroup")
    try:
        used = dict(map(str.split, (group / "memory.stat").read_text().splitlines()))["anon"]
        return min(free, int((group / "memory.max").read_text()) - int(used))
    except (KeyError, OSError, ValueError):  # no such file, or "max"
        return free


def check_memory(size: int, what: str, advice: str = "Lower the vector size or raise min_count") -> None:
    free = _free_memory()
    if size > free:
        raise TrainingError(f"{what} needs {size / 1e9:,.1f} GB of memory, and {free / 1e9:,.1f} GB is free. {advice}")


def return_freed_memory() -> None:
    """glibc keeps what reading freed, tens of megabytes, while the matrices get new pages."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)
