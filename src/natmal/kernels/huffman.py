"""Building a Huffman tree."""

from natmal._support.arrays import Array
from natmal.kernels.jit import kernel


@kernel
def link_nodes(weights: Array, links: Array) -> None:
    """Set ``links[i] = 2 * parent + side`` for n leaves and then n - 1 inner nodes.

    ``weights`` starts with the leaves' counts in falling order. Inner nodes are made lightest first, and
    a parent is numbered back from the root, 0. Ties break as in fastText, whose files omit the tree.
    """
    leaves = (len(weights) + 1) // 2
    leaf, inner = leaves - 1, leaves
    for node in range(leaves, len(weights)):
        weights[node] = 0
        for side in range(2):
            if leaf >= 0 and (inner == node or weights[leaf] < weights[inner]):
                child, leaf = leaf, leaf - 1
            else:
                child, inner = inner, inner + 1
            weights[node] += weights[child]
            links[child] = 2 * (len(weights) - 1 - node) + side
