"""Finding the header among a table's first rows."""

import re
from collections import Counter
from collections.abc import Sequence

from natmal.text import normalise

Row = tuple[int, list[str]]  # the line that it starts on, and its cells

TITLE_ROWS = 10  # rows that may stand above the header
LABEL_SEPARATOR = "\x1f"  # joins the items of a cell that holds a list

TEXT_NAMES = frozenset({"text", "texts", "document", "sentence", "텍스트", "문장", "문서"})
PROSE_NAMES = frozenset(
    "review reviews content contents body comment comments message title headline tweet description "  # noqa: SIM905
    "question 리뷰 내용 본문 댓글 제목 후기 질문".split()
)
PAIR_NAMES = (("sentence1", "sentence2"), ("premise", "hypothesis"), ("text1", "text2"), ("question1", "question2"))
SIDE_NAMES = (
    ("source", "target"),
    ("src", "tgt"),
    ("input", "output"),
    ("question", "answer"),
    ("원문", "번역문"),
    ("image", "caption"),
    ("file", "caption"),
)
LANGUAGE_NAMES = ("ko", "kor", "korean", "한국어", "en", "eng", "english", "영어")
LABEL_NAMES = frozenset({"label", "labels", "goldlabel", "class", "target", "라벨", "레이블", "정답"})
CATEGORY_NAMES = frozenset(
    {"category", "topic", "sentiment", "intent", "tags", "분류", "주제", "감정", "감성", "카테고리"}
)
_KNOWN_NAMES = TEXT_NAMES.union(PROSE_NAMES, LABEL_NAMES, CATEGORY_NAMES, *PAIR_NAMES, {"id", "번호"})
_NUMBER = re.compile(r"\s*[-+]?(\d[\d.,]*|\.\d+)([eE][-+]?\d+)?\s*")


def plain_name(name: str) -> str:
    """A column's name without the differences that people do not mean: case, spaces and underscores."""
    return re.sub(r'[\s_"-]', "", normalise(name)).casefold()


def is_known_name(cell: str) -> bool:
    return len(cell) < 40 and plain_name(cell) in _KNOWN_NAMES


def is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell))


def _filled(row: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


def _is_record(row: Sequence[str], width: int) -> bool:
    return _filled(row) == width and any(map(is_number, row))


def named_header(rows: Sequence[Sequence[str]], wanted: Sequence[str] = ()) -> int | None:
    """The early row of several cells with the most names that are usual, or that the user asked for."""
    asked = set(map(plain_name, wanted))
    usual = Counter(map(_filled, rows)).most_common(1)[0][0] if rows else 0
    best, most = None, 1
    for at, row in enumerate(rows[: TITLE_ROWS + 1]):
        names = sum(is_known_name(cell) + 2 * (plain_name(cell[:200]) in asked) for cell in row if cell)
        if _filled(row) > 1 and names >= most and not (names == 1 and any(map(is_number, row))):
            # Below a header, a cell that only happens to be such a word does not displace it.
            if best is None or names > most or _filled(row) > _filled(rows[best]):
                best, most = at, names
        elif _is_record(row, usual):
            break
    return best


def _heads(first: Sequence[str], body: Sequence[Sequence[str]]) -> bool:
    """Whether ``first`` names the columns of ``body``, judging by how it differs from them."""
    votes = 0
    for at, cell in enumerate(first):
        column = [row[at].strip() for row in body if at < len(row) and row[at].strip()]
        if not column:
            continue
        if all(map(is_number, column)):
            votes += -2 if is_number(cell) else 2
        elif len(set(column)) <= len(column) / 3:
            votes += -2 if cell.strip() in column else 1
        elif sum(" " in value for value in column) > len(column) / 2:
            votes += 1 if re.fullmatch(r"[\w-]{0,30}", cell.strip()) else -1
    return votes > (len(first) == 1)


def find_header(rows: Sequence[Sequence[str]], wanted: Sequence[str]) -> tuple[int, bool]:
    """Where the table starts among non-blank rows, and whether that row is a header."""
    named = named_header(rows, wanted)
    if named is not None:
        return named, True
    usual = Counter(map(_filled, rows)).most_common(1)[0][0]
    if usual == 1:
        names = _KNOWN_NAMES.union(map(plain_name, wanted))
        single = next((at for at, row in enumerate(rows[:3]) if plain_name("".join(row)[:200]) in names), None)
        return single or 0, single is not None
    # A header may leave one cell empty, over an index.
    start = next((at for at, row in enumerate(rows[: TITLE_ROWS + 1]) if _filled(row) >= max(usual - 1, 2)), 0)
    if _heads(rows[start], rows[start + 1 :]):
        return start, True
    # With no header, a row as wide as the rest may be data with an empty cell, and is kept.
    return next(at for at in range(start + 1) if at == start or len(rows[at]) == len(rows[start])), False
