"""Finding the rows of hash buckets."""

from natmal._support.arrays import Array
from natmal.kernels.jit import kernel


@kernel
def find_rows(wanted: Array, buckets: Array, rows: Array, directory: Array, shift: int) -> None:
    """Replace each wanted bucket by its row, or by -1.

    ``buckets`` is sorted, and those whose high bits are h start at ``directory[h]``.
    """
    for i in range(len(wanted)):
        bucket, row = wanted[i], -1
        for at in range(directory[bucket >> shift], directory[(bucket >> shift) + 1]):
            row = rows[at] if buckets[at] == bucket else row
        wanted[i] = row
