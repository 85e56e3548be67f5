"""Lines of text to vectors and labels, by the rules of a classifier that fastText trained."""

import numpy as np
from numba import types

from natmal._support.arrays import Array
from natmal.kernels.jit import helper, kernel
from natmal.kernels.search.heap import offer, pop_lowest
from natmal.kernels.simd import LANES, Emitter, Index, Matrix, Row, Variable, Vector, vectorised
from natmal.kernels.text.ngrams import hash_span, write_ngrams
from natmal.kernels.vectors.buckets import row_of_bucket
from natmal.kernels.vectors.fetching import prefetch_rows

_NEWLINE, _OPEN, _CLOSE = b"\n<>"
_SEPARATORS = np.uint64(sum(1 << byte for byte in b" \t\n\r\v\f\0"))
_END_OF_LINE, _LABEL_PREFIX = np.frombuffer(b"</s>", np.uint8), np.frombuffer(b"__label__", np.uint8)
_WORD_NGRAM_FACTOR = np.uint64(116049371)
_SMOOTHING = np.float32(1e-5)  # fastText adds this to a probability before it takes the logarithm
_SIGMOID_LIMIT, _SIGMOID_STEP = 8, 1 / 32  # its sigmoid is a table


@helper
def _is_separator(byte: np.uint8) -> bool:
    return byte <= 32 and (_SEPARATORS >> np.uint64(byte)) & np.uint64(1) != 0


@helper
def _starts_with(text: bytes, begin: int, end: int, prefix: Array) -> bool:
    length = 0
    while length < len(prefix) and begin + length < end and text[begin + length] == prefix[length]:
        length += 1
    return length == len(prefix)


@kernel
def index_entries(entries: Array, starts: Array, slots: Array) -> None:
    """Fill a zeroed, open-addressed table with each entry's (hash, number + 1). Its length is a power of two."""
    for number in range(len(starts) - 1):
        code = hash_span(entries, starts[number], starts[number + 1])
        slot = code & (len(slots) - 1)
        while slots[slot, 1]:
            slot = (slot + 1) & (len(slots) - 1)
        slots[slot, 0], slots[slot, 1] = code, number + 1


@helper
def _find_entry(text: bytes, begin: int, end: int, code: int, entries: Array, starts: Array, slots: Array) -> int:
    slot = code & (len(slots) - 1)
    while slots[slot, 1]:
        if slots[slot, 0] == code:
            number = np.int64(slots[slot, 1]) - 1
            entry = entries[starts[number] : starts[number + 1]]
            if len(entry) == end - begin and _starts_with(text, begin, end, entry):
                return number
        slot = (slot + 1) & (len(slots) - 1)
    return -1


@helper
def write_token_ngrams(
    text: bytes, begin: int, end: int, min_n: int, max_n: int, bucket: int, bracketed: Array, out: Array, at: int
) -> int:
    """As ``write_ngrams``, for a token that has no brackets yet. It is copied to ``bracketed``."""
    length = end - begin
    bracketed[0], bracketed[length + 1] = _OPEN, _CLOSE
    for place in range(length):
        bracketed[place + 1] = text[begin + place]
    return write_ngrams(bracketed, 0, length + 2, min_n, max_n, bucket, out, at)


@helper
def write_word_ngrams(hashes: Array, longest: int, bucket: int, out: Array, at: int) -> int:
    """``hashes`` is signed: fastText extends each word's 32 bits with their sign."""
    for first in range(len(hashes)):
        state = np.uint64(np.int64(hashes[first]))
        for last in range(first + 1, min(first + longest, len(hashes))):
            state = state * _WORD_NGRAM_FACTOR + np.uint64(np.int64(hashes[last]))
            out[at] = state % np.uint64(bucket)
            at += 1
    return at


@vectorised()
def _mean_of_rows(emit: Emitter, out: Matrix, at: Index, table: Matrix, rows: Row, count: Index, share: Vector) -> None:
    for column, lanes in emit.slices(table.width):
        total = Variable(emit.zeros(lanes))
        for place in emit.loop(0, count):
            total.set(total.get() + table[rows.index(place)].load(column, lanes))
        out[at].store(column, total.get() * share.pick([0] * lanes))


@kernel
def embed_lines(
    text: bytes,
    settings: Array,
    entries: Array,
    starts: Array,
    slots: Array,
    buckets: Array,
    bucket_rows: Array,
    directory: Array,
    table: Array,
    longest_line: int,
    scratch: Array,
    out: Array,
    sizes: Array,
) -> None:
    """``out[i]`` becomes the mean of line i's rows: its words', their character n-grams' and its word n-grams'.

    Each line ends with a newline, and what follows a ``</s>`` on it is skipped. ``sizes`` gets its number of rows.
    ``settings`` is (words, min_n, max_n, bucket, word_ngrams, shift, pruned); a shift of -1 means a row for every
    bucket. A bucket without a row counts as zeros, or is left out if the table is pruned.
    ``scratch`` has four runs of ``longest_line + 2`` items, and then room for all of a line's n-grams.
    """
    words, min_n, max_n, bucket = settings[0], settings[1], settings[2], settings[3]
    word_ngrams, shift, pruned = settings[4], settings[5], settings[6]
    run = longest_line + 2
    bracketed, hashes, own_rows, rows = scratch[:run], scratch[run:], scratch[2 * run :], scratch[3 * run :]
    at = 0
    for line in range(len(sizes)):
        tokens = known = ngrams = 0
        ended = False
        while text[at] != _NEWLINE:
            if ended or _is_separator(text[at]):
                at += 1
                continue
            begin = at
            while not _is_separator(text[np.uint64(at)]):
                at += 1
            code = hash_span(text, begin, at)
            number = _find_entry(text, begin, at, code, entries, starts, slots)
            if number >= words or (number < 0 and _starts_with(text, begin, at, _LABEL_PREFIX)):
                continue
            hashes[tokens], own_rows[known] = code, number
            tokens += 1
            known += number >= 0
            ended = at - begin == len(_END_OF_LINE) and _starts_with(text, begin, at, _END_OF_LINE)
            if bucket and max_n and not ended:
                ngrams = write_token_ngrams(text, begin, at, min_n, max_n, bucket, bracketed, rows, ngrams)
        at += 1
        if bucket:
            ngrams = write_word_ngrams(hashes[:tokens], word_ngrams, bucket, rows, ngrams)

        size = 0
        for place in range(ngrams):
            row = (
                words + rows[place] if shift < 0 else row_of_bucket(rows[place], buckets, bucket_rows, directory, shift)
            )
            rows[size] = row
            size += row >= 0
        for place in range(known):
            rows[size] = own_rows[place]
            size += 1
        prefetch_rows(table, rows, 0, size)
        _mean_of_rows(out, line, table, rows, size, np.float32(1 / max(size if pruned else ngrams + known, 1)))
        sizes[line] = size


@vectorised(types.float32)
def _dot(emit: Emitter, left: Matrix, left_row: Index, right: Matrix, right_row: Index) -> object:
    total = Variable(emit.zeros())
    first_column: Index | int = 0
    for lanes in (LANES, 4, 1):
        for column in emit.loop(first_column, left.width.round_down(lanes), lanes):
            pieces = (row.load(column, lanes).padded(LANES) for row in (left[left_row], right[right_row]))
            total.add_product(*pieces)
        first_column = left.width.round_down(lanes)
    return total.get().total()


@helper
def _table_sigmoid(logit: float) -> float:
    if abs(logit) > _SIGMOID_LIMIT:
        return np.float32(logit > 0)
    return np.float32(1 / (1 + np.exp(-np.floor(logit / _SIGMOID_STEP) * _SIGMOID_STEP)))


@helper
def _flat_probabilities(outputs: Array, hidden: Array, line: int, softmax: bool, exact: bool, out: Array) -> None:
    highest = np.float32(-np.inf)
    for label in range(len(outputs)):
        logit = _dot(outputs, label, hidden, line)
        highest = max(highest, logit)
        if softmax:
            out[label] = logit
        else:
            out[label] = 1 / (1 + np.exp(-logit)) if exact else _table_sigmoid(logit)
    if softmax:
        total = np.float32(0)
        for label in range(len(outputs)):
            out[label] = np.exp(out[label] - highest)
            total += out[label]
        for label in range(len(outputs)):
            out[label] /= total


@kernel
def best_labels(
    hidden: Array,
    sizes: Array,
    outputs: Array,
    children: Array,
    softmax: bool,
    exact: bool,
    k: int,
    threshold: float,
    labels: Array,
    scores: Array,
) -> int:
    """Write each line's ``k`` likeliest labels that reach the threshold, and their probabilities, end to end.

    ``sizes`` comes in as ``embed_lines`` left it, and goes out as the number of each line's labels; the total is
    returned. With a tree, ``children[2 * node + side]`` is a node or ``~label``; otherwise ``children`` is empty.
    ``labels`` and ``scores`` hold ``k`` items for each line, one more, and then one for each label as working space.
    Unless ``exact``, the probabilities have fastText's smoothing and its table of sigmoids.
    """
    stack_nodes, stack_scores = labels[len(hidden) * k + 1 :], scores[len(hidden) * k + 1 :]
    smoothing = np.float32(0) if exact else _SMOOTHING
    least = np.float32(threshold) + smoothing
    written = 0
    for line in range(len(hidden)):
        # The stack holds the leaves and inner nodes that are still to be visited, the next one last.
        if not sizes[line]:
            depth = 0
        elif len(children):
            stack_nodes[0], stack_scores[0], depth = 0, 1, 1
        else:
            depth = len(outputs)
            _flat_probabilities(outputs, hidden, line, softmax, exact, stack_scores[:depth][::-1])
            for label in range(depth):
                stack_nodes[depth - 1 - label] = ~label
                stack_scores[label] += smoothing

        heap_scores, heap_labels, size = scores[written:], labels[written:], 0
        while depth:
            depth -= 1
            node, score = stack_nodes[depth], stack_scores[depth]
            if score < least or (size == k and score < heap_scores[0]):
                continue
            if node >= 0:
                right = 1 / (1 + np.exp(-_dot(outputs, node, hidden, line)))
                stack_nodes[depth], stack_scores[depth] = children[2 * node + 1], score * (right + smoothing)
                stack_nodes[depth + 1], stack_scores[depth + 1] = children[2 * node], score * (1 - right + smoothing)
                depth += 2
                continue
            size = offer(heap_scores, heap_labels, size, k, score, ~node)
        for unsorted in range(size, 1, -1):
            pop_lowest(heap_scores, heap_labels, unsorted)
        sizes[line] = size
        written += size
    return written
