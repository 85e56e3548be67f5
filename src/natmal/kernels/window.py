"""The words inside the sliding window, held in a thread's own memory.

A word's vector is composed from its bag of rows when it enters the window, is trained in place
while it stays, and hands its total change back to those rows when it leaves. A word that takes part
in ten updates thus touches the shared matrix twice, however many n-grams it has. When each word
is simply its own unfrozen row, ``space.live`` is the shared matrix and nothing is copied.

Threads share the matrices without locks (Hogwild). Two of them may add to one number at once and
lose one addition; that is rare, and costs less than the noise that SGD has anyway.
"""

import numpy as np

from natmal.arrays import Array
from natmal.kernels.jit import helper
from natmal.kernels.records import Bags, Windows, Workspace
from natmal.kernels.rows import copy_row, mix, prefetch_item, prefetch_rows, spread


@helper
def admit(position: int, words: Array, inputs: tuple[Array, Array], bags: Bags, space: Workspace) -> None:
    word, coming = words[position], min(position + 2, len(words) - 1)
    if len(space.entered) == 0:
        prefetch_rows(inputs, words, coming, coming + 1)
        space.slot_at[position] = word
        return
    prefetch_item(bags.rows, bags.starts[words[min(position + 6, len(words) - 1)]])
    prefetch_rows(inputs, bags.rows, bags.starts[words[coming]], bags.starts[words[coming] + 1])
    if space.users[word] == 0:
        space.free[0] += 1
        slot = space.slot_of_word[word] = space.free[space.free[0]]
        mix(space.live, slot, inputs, bags.rows, bags.weights, bags.starts[word], bags.starts[word + 1])
        copy_row(space.entered, space.live, slot)
    space.users[word] += 1
    space.slot_at[position] = space.slot_of_word[word]


@helper
def release(position: int, words: Array, inputs: Array, bags: Bags, space: Workspace) -> None:
    if len(space.entered) == 0:
        return
    word, slot = words[position], space.slot_at[position]
    space.users[word] -= 1
    if space.users[word] == 0:
        start, stop = bags.starts[word], bags.starts[word + 1]
        spread(inputs, bags.rows, bags.freedom, start, stop, space.live, space.entered, slot)
        space.free[space.free[0]] = slot
        space.free[0] -= 1


@helper
def gather_neighbours(out: Array, start: int, values: Array, position: int, windows: Windows) -> int:
    """Copy the neighbours' ``values`` to ``out`` from ``start`` on; return where they end."""
    first = windows.first[position]
    count = windows.last[position] - first
    for i in range(count):
        out[start + i] = values[first + i + (first + i >= position)]
    return start + count


@helper
def weigh_neighbours(start: int, stop: int, bags: Bags, mean: bool, space: Workspace) -> None:
    """Weights with which CBOW pools ``space.neighbours``, and with which it hands the update back.

    As in word2vec, the mean gives every row the whole update, and the sum divides it among them.
    """
    total = np.float32(0)
    for i in range(start, stop):
        space.shares[i] = bags.sizes[space.neighbours[i]]
        total += space.shares[i]
    share = np.float32(1) / total
    for i in range(start, stop):
        space.shares[i] *= share if mean else np.float32(1)
        space.returns[i] = np.float32(1) if mean else share
