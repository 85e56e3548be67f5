"""Cutting an encoded corpus into chunks, and gathering the chunks of a batch."""

import numpy as np
from numba import types

from natmal._support.arrays import Array
from natmal.kernels.jit import kernel
from natmal.kernels.vectors.records import SENTENCE_END

# POSIX's pread(descriptor, address, size, offset) has no position in the file to share, so it needs no lock.
_pread = types.ExternalFunction("pread", types.intp(types.intc, types.uintp, types.uintp, types.int64))


@kernel
def count_and_cut(
    tokens: Array, offset: int, last_end: int, chunk: int, counts: Array, cuts: Array
) -> tuple[int, int, int, int]:
    """Add a block's tokens to ``counts``, and list a cut after each sentence that passes a multiple of ``chunk``.

    The block starts at ``offset`` in the corpus, whose last SENTENCE_END so far is at ``last_end``.
    Returns (cuts, sentences, empty sentences, the new ``last_end``).
    """
    cut_count = sentences = empty = 0
    next_multiple = (max(last_end, 0) // chunk + 1) * chunk
    for i in range(len(tokens)):
        if tokens[i] != SENTENCE_END:
            counts[np.uint32(tokens[i])] += 1
            continue
        end = offset + i
        sentences += 1
        empty += end == last_end + 1
        last_end = end
        if end >= next_multiple:
            cuts[cut_count] = end + 1
            cut_count += 1
            next_multiple = (end // chunk + 1) * chunk
    return cut_count, sentences, empty, last_end


@kernel
def room_for_chunks(cuts: Array, chunks: Array) -> int:
    """The length of some chunks with SENTENCE_END after each. Chunk i runs from ``cuts[i]`` to ``cuts[i + 1]``."""
    length = len(chunks)
    for chunk in chunks:
        length += cuts[chunk + 1] - cuts[chunk]
    return length


@kernel
def copy_chunks(tokens: Array, cuts: Array, chunks: Array, out: Array) -> None:
    """Lay the chunks end to end in ``out``, with SENTENCE_END after each."""
    filled = 0
    for chunk in chunks:
        source, target = tokens[cuts[chunk] : cuts[chunk + 1]], out[filled:]
        for i in range(len(source)):
            target[i] = source[i]
        target[len(source)] = SENTENCE_END
        filled += len(source) + 1


@kernel
def read_chunks(descriptor: int, cuts: Array, chunks: Array, out: Array) -> bool:
    """As ``copy_chunks``, from an open file of tokens. Returns whether all of them could be read."""
    filled = 0
    for chunk in chunks:
        length = cuts[chunk + 1] - cuts[chunk]
        address = np.int64(out.ctypes.data) + filled * out.itemsize
        offset, size, done = cuts[chunk] * out.itemsize, length * out.itemsize, 0
        while done < size:
            count = _pread(descriptor, address + done, size - done, offset + done)
            if count <= 0:
                return False
            done += count
        out[filled + length] = SENTENCE_END
        filled += length + 1
    return True
