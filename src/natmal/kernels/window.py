"""The words inside the sliding window, held in a thread's own memory.

A word's vector is composed from its bag of rows when it enters the window, is trained in place
while it stays, and hands its total change back to those rows when it leaves. A word that takes part
in ten updates thus touches the shared matrix twice, however many n-grams it has. When each word
is simply its own unfrozen row, ``space.live`` is the shared matrix and none of this is done.

Threads share the matrices without locks (Hogwild). Two of them may add to one number at once and
lose one addition; that is rare, and costs less than the noise that SGD has anyway.
"""

from natmal._support.arrays import Array
from natmal.kernels.fetching import prefetch_item, prefetch_rows
from natmal.kernels.jit import helper
from natmal.kernels.records import Bags, Workspace
from natmal.kernels.rows import copy_row, mix, spread
from natmal.kernels.simd import LANES, Emitter, Index, Row, vectorised


@helper
def admit(position: int, inputs: tuple[Array, Array], bags: Bags, space: Workspace) -> None:
    word, coming = space.word_at[position], space.word_at[position + 2]
    prefetch_item(bags.rows, bags.starts[space.word_at[position + 6]])
    prefetch_rows(inputs, bags.rows, bags.starts[coming], bags.starts[coming + 1])
    if space.users[word] == 0:
        space.free[0] += 1
        slot = space.slot_of_word[word] = space.free[space.free[0]]
        mix(space.live, slot, inputs, bags.rows, bags.weights, bags.starts[word], bags.starts[word + 1])
        copy_row(space.entered, space.live, slot)
    space.users[word] += 1
    space.slot_at[position], space.size_at[position] = space.slot_of_word[word], bags.sizes[word]


@helper
def release(position: int, inputs: Array, bags: Bags, space: Workspace) -> None:
    word, slot = space.word_at[position], space.slot_at[position]
    space.users[word] -= 1
    if space.users[word] == 0:
        start, stop = bags.starts[word], bags.starts[word + 1]
        spread(inputs, bags.rows, bags.freedom, start, stop, space.live, space.entered, slot)
        space.free[space.free[0]] = slot
        space.free[0] -= 1


@vectorised()
def copy_around(emit: Emitter, out: Row, start: Index, values: Row, first: Index, last: Index, gap: Index) -> None:
    """Copy ``values[first : last + 1]``, all but ``values[gap]``, to ``out`` from ``start`` on."""
    for at in emit.loop(first, last, LANES):
        before, after = values.bits().load(at), values.bits().load(at + 1)
        out.bits().store(start + at - first, emit.first_lanes(before, gap - at, after))
