"""Running the morpheme kernels: their scratch space, their tables, and the marked text that they read."""

import threading
from collections.abc import Callable, Iterable, Sequence
from functools import cache

import numpy as np

from natmal._support.arrays import Array
from natmal.errors import InputError
from natmal.kernels.morphemes import records
from natmal.kernels.morphemes.records import Dictionary, Lattice, StemModel, Style
from natmal.text.pieces import Piece

_GIVEN, _PIECE_END = bytes([records.GIVEN]), bytes([records.PIECE_END])
_LONGEST_BLOCK = 1 << 31  # bytes; the kernels keep places in 32 bits
# Room for a block of ordinary text, in under 4 MiB. From that size NumPy asks for huge pages, and whatever the thread
# later allocates in the same memory would wait for 2 MiB to be cleared, often while it holds the GIL.
_USUAL_MORPHEMES = 200_000
_LONGEST_TAG = 64  # bytes, in the system dictionary
_NO_SPANS = np.zeros((0, 2), np.int64)
NO_STEMS = StemModel(*[np.frombuffer(b"", np.uint8)] * len(StemModel._fields))

# Any string of ordinary characters is in NFC, and holds nothing invisible, no emoji of several characters, and no
# capital but A to Z. Leaving a character out of them costs only time.
_RANGES_WITH_TRAIT = {
    records.WHITESPACE: "0009-000D 001C-0020 0085 00A0 1680 2000-200A 2028-2029 202F 205F 3000",
    records.ORDINARY: "000D 0020-007E 00A0-00AC 00AE-00BF 2010-2027 2030-205E 2190-2328 2500-27FF 3000-3029 3041-3096 "
    "30A1-30FF 3131-3163 3165-318E 3200-9FFF AC00-D7A3 FF01-FF20",
    records.FOLDED: "2019 318D FF01-FF20",
    records.BLANK: "3164",
}


@cache
def character_traits() -> Array:
    """The traits of each code point below U+10000, as bits."""
    traits = np.zeros(1 << 16, np.uint8)
    for trait, ranges in _RANGES_WITH_TRAIT.items():
        for code_points in ranges.split():
            traits[int(code_points[:4], 16) : int(code_points[-4:], 16) + 1] |= trait
    return traits


def new_lattice(window: int) -> Lattice:
    """Room for ordinary text, in pieces of up to ``window`` bytes."""
    return Lattice(
        walks=np.zeros(window, records.WALK),
        matches=np.zeros(2 * window, records.MATCH),
        nodes=np.zeros(8 * window, records.NODE),
        last_match=np.zeros(window, np.uint32),
        last_node=np.zeros(window, np.uint32),
        features=np.zeros(records.MOST_FEATURES, np.uint32),
    )


class _Scratch(threading.local):
    """Each thread keeps its own lattice, so no lock is needed, and none can be left held by a fork."""

    lattice: Lattice | None = None


_scratch = _Scratch()


def _as_array(data: bytes) -> Array:
    return np.frombuffer(data, np.uint8)


def make_style(keep: Sequence[str], drop: Sequence[str], separator: str, dictionary_forms: bool) -> Style:
    """A tokenizer's options as the kernel takes them. An empty ``separator`` leaves the parts of speech out."""
    kept, dropped = (_as_array("".join(f"{prefix}," for prefix in prefixes).encode()) for prefixes in (keep, drop))
    return Style(kept, dropped, ord(separator) if separator else 0, dictionary_forms)


def mark(pieces: Iterable[Piece]) -> bytes:
    """One line of marked text."""
    return _PIECE_END.join(text.encode() if tag is None else _GIVEN + f"{tag},{text}".encode() for text, tag in pieces)


def mark_block(block: bytes, mark_line: Callable[[str], bytes], folds: bool = False) -> bytes:
    """Raw lines as marked text. Only the irregular ones, which are few, go through ``mark_line``.

    If that ``folds`` its text, the others are put in lower case, and any that needs more folding is irregular too.
    """
    from natmal.kernels.morphemes.irregular_lines import find_irregular_lines
    from natmal.kernels.text.conversion import lower_ascii

    raw = regular = _as_array(block)
    lines = np.empty((np.count_nonzero(raw == records.NEWLINE) + 1, 2), np.int64)
    count = find_irregular_lines(raw, character_traits(), records.FOLDED if folds else 0, lines)
    if folds:
        regular = np.empty_like(raw)
        lower_ascii(raw, regular)
    parts: list[bytes | memoryview] = []
    done = 0
    for begin, end in lines[:count].tolist():
        parts += [regular.data[done:begin], mark_line(block[begin:end].decode())]
        done = end
    return b"".join([*parts, regular.data[done:]])


def best_morphemes(text: Array, dictionary: Dictionary, stems: StemModel = NO_STEMS) -> Array:
    """The morphemes of marked text that ends with a newline or PIECE_END, as MORPHEME records."""
    from natmal.kernels.morphemes.lattice import search

    if len(text) > _LONGEST_BLOCK:
        raise InputError(f"A text of {len(text):,} bytes is over the limit of {_LONGEST_BLOCK:,}")
    morphemes = np.empty(min(len(text), _USUAL_MORPHEMES), records.MORPHEME)
    lattice = _scratch.lattice or new_lattice(1 << 13)
    system, extra, tables = tuple(dictionary.system), tuple(dictionary.extra), dictionary[2:]
    while (count := search(text, system, extra, tables, tuple(lattice), morphemes)) < 0:
        if count == records.OUTPUT_FULL:
            morphemes = np.empty(len(text), records.MORPHEME)
        else:
            lattice = new_lattice(4 * len(lattice.walks))
    _scratch.lattice = lattice
    if stems is not NO_STEMS:
        from natmal.kernels.morphemes.stems import choose_stems

        choose_stems(text, morphemes[:count], dictionary.system.features, tuple(stems), lattice.features)
    return morphemes[:count]


def _tokens(
    marked: bytes, dictionary: Dictionary, stems: StemModel, style: Style, with_spans: bool
) -> tuple[bytes, Array]:
    from natmal.kernels.morphemes.tokens import write_tokens

    text = _as_array(marked + _PIECE_END)
    morphemes = best_morphemes(text, dictionary, stems if style.needs_tags else NO_STEMS)
    features = dictionary.system.features, dictionary.extra.features, stems.names, np.empty(_LONGEST_TAG, np.uint8)
    byte_count, token_count = len(text) + 8 * len(morphemes), len(morphemes)
    while True:
        tokens, sizes = np.empty(byte_count, np.uint8), np.zeros(3, np.int64)
        spans = np.empty((token_count, 2), np.int64) if with_spans else _NO_SPANS
        write_tokens(text, morphemes, *features, character_traits(), tuple(style), tokens, spans, sizes)
        byte_count, token_count, _ = sizes.tolist()
        if byte_count <= len(tokens) and (token_count <= len(spans) or not with_spans):
            return tokens[:byte_count].tobytes(), spans[:token_count]


def tokens_of(marked: bytes, dictionary: Dictionary, stems: StemModel, style: Style) -> bytes:
    """The lines of marked text as lines of space-separated tokens."""
    return _tokens(marked, dictionary, stems, style, with_spans=False)[0]


def tokens_and_spans_of(marked: bytes, dictionary: Dictionary, stems: StemModel, style: Style) -> tuple[bytes, Array]:
    """As ``tokens_of``, with each token's start and end, counted in characters that are not whitespace."""
    return _tokens(marked, dictionary, stems, style, with_spans=True)


def best_path(text: str, dictionary: Dictionary) -> list[Piece]:
    """One piece's morphemes as MeCab gives them, before any is split at whitespace or left out."""
    data = text.encode() + _PIECE_END
    sources = {records.IN_SYSTEM: dictionary.system.features, records.IN_EXTRA: dictionary.extra.features}
    path = []
    for begin, end, features_at, source, _ in best_morphemes(_as_array(data), dictionary).tolist():
        features = sources[source][features_at : features_at + _LONGEST_TAG + 1].tobytes()
        path.append(Piece(data[begin:end].decode().rstrip(" \t\r\v"), features.partition(b",")[0].decode()))
    return path
