"""The likeliest labels of lines, under fastText's model. ``Classifier`` and ``natmal.fasttext`` both use it."""

from collections.abc import Sequence

import numpy as np

from natmal._support.arrays import Array, owners, starts_of
from natmal.formats.fasttext_files import HIERARCHICAL, SOFTMAX
from natmal.vectors.line_vectors import LineEmbedder
from natmal.vectors.subword_store import SubwordStore
from natmal.vocab.subwords import END_OF_LINE, encoded
from natmal.vocab.tree import Tree

_LINE_END = f" {END_OF_LINE}\n"
_USUAL_LONGEST_LINE = 1 << 14  # bytes
_Buffers = tuple[Array, Array, Array, Array, Array]


def _children(label_counts: Array) -> Array:
    """The Huffman tree from the top: item ``2 * node + side`` is an inner node, or ``~label``."""
    tree = Tree.huffman(label_counts)
    children = np.zeros(2 * len(tree.nodes), np.int32)
    children[tree.nodes[1:]] = np.arange(1, len(tree.nodes))
    children[tree.leaves] = ~np.arange(len(tree.leaves))
    return children


class Scorer:
    """Any number of threads may share one. The outputs of a tree are in natmal's order, from the root.

    ``label_names`` are what ``predict_one`` gives. A line's tokens that are among them are skipped.
    """

    def __init__(
        self,
        store: SubwordStore,
        outputs: Array,
        label_counts: Array,
        loss: int,
        word_ngrams: int,
        label_names: Sequence[str] = (),
    ) -> None:
        from natmal.kernels.linear.fasttext_lines import best_labels

        self._made_from = store, outputs, label_counts, loss, word_ngrams, label_names
        self.embedder = LineEmbedder(store, word_ngrams, label_names)
        self._best_labels, self._label_count = best_labels, len(outputs)
        self._name_of, self._encoding = label_names.__getitem__, store.layout.ngrams.encoding
        is_tree = loss == HIERARCHICAL and len(outputs) > 1
        children = _children(label_counts) if is_tree else np.zeros(0, np.int32)
        self._softmax = loss in (SOFTMAX, HIERARCHICAL)
        self._output_layer = np.require(outputs, np.float32, ["C", "A"]), children, self._softmax
        self._idle_buffers: list[_Buffers] = []

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return type(self), self._made_from  # the buffers hold pieces of the last line

    def predict(
        self, lines: Sequence[str], k: int, threshold: float, line_end: str = END_OF_LINE, exact: bool = False
    ) -> tuple[Array, Array, Array]:
        """The number of each line's labels, and those labels and their probabilities end to end.

        fastText adds a little to each probability, and reads its sigmoid from a table. ``exact`` does neither.
        """
        hidden, sizes = self.embedder.embed(lines, line_end)
        room = len(lines) * k + 1 + self._label_count
        labels, scores = np.empty(room, np.int32), np.empty(room, np.float64 if exact else np.float32)
        count = self._best_labels(hidden, sizes, *self._output_layer, exact, k, threshold, labels, scores)
        return sizes, labels[:count], scores[:count]

    def probabilities(self, lines: Sequence[str]) -> Array:
        """Those of every label. They are even for a line of which the model knows nothing."""
        sizes, labels, scores = self.predict(lines, self._label_count, 0.0, exact=True)
        table = np.full((len(lines), self._label_count), 1 / self._label_count if self._softmax else 0.5)
        table[owners(starts_of(sizes)), labels] = scores
        return table

    def _new_buffers(self, longest: int) -> _Buffers:
        room = 2 * self._label_count + 1
        return *self.embedder.buffers(1, longest), np.empty(room, np.int32), np.empty(room, np.float32)

    def predict_one(self, line: str, k: int, threshold: float) -> tuple[tuple[str, ...], Array]:
        """The same kernels on buffers that are used again, since making those takes longer than the prediction."""
        text = encoded(line + _LINE_END, self._encoding)
        is_usual = len(text) <= _USUAL_LONGEST_LINE
        longest = _USUAL_LONGEST_LINE if is_usual else len(text)
        try:
            buffers = self._idle_buffers.pop() if is_usual else self._new_buffers(longest)
        except IndexError:
            buffers = self._new_buffers(longest)
        scratch, hidden, sizes, labels, scores = buffers
        self.embedder.kernel(text, *self.embedder.model, longest, scratch, hidden, sizes)
        count = self._best_labels(hidden, sizes, *self._output_layer, False, k, threshold, labels, scores)
        found = tuple(map(self._name_of, labels[:count].tolist())), scores[:count].astype(np.float64)
        if is_usual:
            self._idle_buffers.append(buffers)
        return found
