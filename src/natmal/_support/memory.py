"""How much memory is free, and giving some back."""

import ctypes
import sys
from pathlib import Path

from natmal.errors import TrainingError

_CONTROL_GROUP = Path("/sys/fs/cgroup")


def _free_memory() -> int:
    """Within a container's limit, if there is one. Its cached files would be given up, and count as free."""
    import psutil

    free = psutil.virtual_memory().available + psutil.swap_memory().free
    try:
        limit = int((_CONTROL_GROUP / "memory.max").read_text())
        usage = dict(line.split() for line in (_CONTROL_GROUP / "memory.stat").read_text().splitlines())
        return min(free, limit - int(usage["anon"]))
    except (KeyError, OSError, ValueError):  # no such file, or "max"
        return free


def check_memory(size: int, what: str, advice: str = "Lower the vector size or raise min_count") -> None:
    """Refuse ``what`` if it needs more bytes than are free."""
    free = _free_memory()
    if size > free:
        raise TrainingError(f"{what} needs {size / 1e9:,.1f} GB of memory, and {free / 1e9:,.1f} GB is free. {advice}")


def return_freed_memory() -> None:
    """glibc keeps what reading freed, tens of megabytes, while the matrices get new pages."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)
