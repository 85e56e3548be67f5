"""Taking HTML's tags and character references out of text that is to be analysed.

The standard library's parser does the work. It would take any ``<Word`` for a tag, and people put titles between
angle brackets, so this module first decides which brackets are tags.
"""

import html
import re
from collections.abc import Iterable, Iterator
from html.entities import html5
from html.parser import HTMLParser

_HIDDEN = frozenset({"script", "style"})
_BREAKING = frozenset(
    "article aside blockquote body br caption center dd div dl dt figcaption figure footer h1 h2 h3 h4 h5 h6 head "  # noqa: SIM905
    "header hr html li nav ol p pre sami section sync table tbody td tfoot th thead title tr ul".split()
)
_BARE_TAGS = _BREAKING | {"b", "em", "font", "i", "span", "strong", "u"}
_VALUE = r"""\s*+=\s*+(?:"[^"]*+"|'[^']*+'|[^\s<>]++)"""
_TAG = re.compile(
    rf"<(?P<end>/)?(?P<name>[a-z][a-z0-9:-]*+)(?:\s++[a-z][\w:.-]*+(?P<value>{_VALUE})?){{0,100}}+\s*+(?P<empty>/)?>"
    r"|<!--|<!doctype\s[^<>]*+>|<!\[(?:if\s[^<>\]]*+|endif)\]>|<\?xml[^<>]*+>",
    re.IGNORECASE | re.ASCII,
)
_REFERENCE = re.compile(r"&(?:#\d{1,7}|#[xX][0-9a-fA-F]{1,6}|[a-zA-Z][a-zA-Z0-9]{1,31});")
_BRACKET_OR_AMPERSAND = re.compile("[<&]")
_POSSIBLE_START = re.compile(rb"<[a-zA-Z/!?]|&[a-zA-Z#]")
_DOCUMENT_START = re.compile(r"\s*(<\?xml[^>]*>\s*)?<(!doctype\s+html|html|sami)\b", re.IGNORECASE)


class _VisibleText(HTMLParser):
    """Collects the text that a browser would show."""

    def __init__(self) -> None:
        super().__init__()
        self.pieces: list[str] = []
        self._is_hidden = False

    def handle_starttag(self, tag: str, attrs: object) -> None:
        self.handle_endtag(tag)
        self._is_hidden = tag in _HIDDEN

    def handle_endtag(self, tag: str) -> None:
        self._is_hidden = False
        if tag in _BREAKING:
            self.pieces.append("\n")

    def handle_data(self, data: str) -> None:
        if not self._is_hidden:
            self.pieces.append(data)


def _markup_starts(text: str) -> set[int]:
    """Where tags and references start. ``<Alien>`` or ``<A>`` is a tag only if the text also closes it."""
    tags = list(_TAG.finditer(text))
    closed = {tag["name"].lower() for tag in tags if tag["end"]}

    def is_markup(tag: re.Match[str]) -> bool:
        if not tag["name"]:
            return tag[0] != "<!--" or tag.start() < last_comment_end
        is_bare_tag = tag[0][1:-1].strip().lower() in _BARE_TAGS
        return bool(tag["value"] or tag["empty"]) or tag["name"].lower() in closed or is_bare_tag

    last_comment_end = text.rfind("-->")
    references = (found for found in _REFERENCE.finditer(text) if found[0][1] == "#" or found[0][1:] in html5)
    return {found.start() for found in (*filter(is_markup, tags), *references)}


def without_markup(text: str) -> str:
    """Remove HTML's tags, comments, scripts and styles from a text, and decode its character references.

    Args:
        text: Any text. Brackets and ampersands that are not HTML stay.

    Returns:
        What a browser would show, with a line for each paragraph. A text without markup comes back as it is.

    Example:
        >>> from natmal.readers.markup import without_markup
        >>> without_markup('<p style="margin: 0">R&amp;D <b>news</b>&nbsp;</p>')
        'R&D news'
        >>> without_markup("<Alien> and R&D, if a < b")
        '<Alien> and R&D, if a < b'
    """
    if "<" not in text and "&" not in text:
        return text
    starts = _markup_starts(text)
    if not starts:
        return text
    escaped = _BRACKET_OR_AMPERSAND.sub(lambda mark: mark[0] if mark.start() in starts else html.escape(mark[0]), text)
    parser = _VisibleText()
    parser.feed(escaped)
    parser.close()
    lines = (" ".join(line.split()) for line in "".join(parser.pieces).split("\n"))
    return "\n".join(filter(None, lines))


def is_markup_document(head: str) -> bool:
    """Whether a file that starts with ``head`` is a web page, or subtitles in SAMI."""
    return bool(_DOCUMENT_START.match(head))


def _places_of(character: bytes, block: bytes) -> Iterator[int]:
    """Where it stands and could start markup."""
    at = block.find(character)
    while at >= 0:
        if _POSSIBLE_START.match(block, at):
            yield at
        at = block.find(character, at + 1)


class MarkupRemover:
    """Removes markup from the texts of one file, and counts those that had any. If not active, it changes nothing."""

    def __init__(self, is_active: bool) -> None:
        self.is_active = is_active
        self.count = 0

    def _one_line(self, text: str) -> str:
        visible = without_markup(text)
        if visible == text:
            return text
        self.count += 1
        return visible.replace("\n", " ")

    def texts(self, texts: list[str]) -> list[str]:
        """Each text without its markup."""
        if not self.is_active:
            return texts
        return [self._one_line(text) if "<" in text or "&" in text else text for text in texts]

    def _encoded_line(self, line: bytes) -> bytes:
        try:
            return self._one_line(line.decode("utf-8-sig")).encode()
        except UnicodeDecodeError:  # it is reported later, with its line's number
            return line

    def _block(self, block: bytes) -> bytes:
        """Few lines can hold markup, so the others are not split apart."""
        pieces, done, last = [], 0, len(block) - 1
        for mark in sorted([*_places_of(b"<", block), *_places_of(b"&", block)]):
            if mark >= done:
                start = block.rfind(b"\n", 0, mark) + 1
                end = block.find(b"\n", mark)
                end = last if end < 0 else end
                pieces += [block[done:start], self._encoded_line(block[start:end])]
                done = end
        return b"".join([*pieces, block[done:]])

    def blocks(self, blocks: Iterable[bytes]) -> Iterable[bytes]:
        """Blocks of lines in UTF-8, without their markup. A block that ended between two words still does."""
        return map(self._block, blocks) if self.is_active else blocks
