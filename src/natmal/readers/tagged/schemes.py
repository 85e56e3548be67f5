"""The one place that knows how tags mark entities: B-X, B_X, X-B, X_B, a bare I, BIOES, BILOU and BMES."""

import functools
import re
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence

BEGIN, INSIDE, END, SINGLE, OUTSIDE = "B", "I", "E", "S", "O"
_PLACES = {"B": BEGIN, "I": INSIDE, "M": INSIDE, "E": END, "L": END, "S": SINGLE, "U": SINGLE}
_PREFIXED = re.compile(r"([BIMELSU])[-_](.+)", re.IGNORECASE)
_SUFFIXED = re.compile(r"(.+)[-_]([BIMELSU])", re.IGNORECASE)
_OUTSIDE_SPELLINGS = ("O", "-", "o", "0", "_")
Entity = tuple[int, int, str]  # its first token, the one after its last, and its type


@functools.lru_cache(maxsize=1 << 14)
def parse_tag(tag: Hashable) -> tuple[str, str]:
    """A tag's place in an entity, and the entity's type. A bare tag has no type."""
    text = str(tag)
    if match := _PREFIXED.fullmatch(text):
        return _PLACES[match[1].upper()], match[2]
    if match := _SUFFIXED.fullmatch(text):
        return _PLACES[match[2].upper()], match[1]
    return (text, "") if text in (BEGIN, INSIDE, END, SINGLE) else (OUTSIDE, "")


def _is_in_entity(tag: Hashable) -> bool:
    return parse_tag(tag)[0] != OUTSIDE


def _opens_entities(tags: Iterable[Hashable]) -> bool:
    """Whether any tag belongs to a scheme beyond doubt. Classes such as ``S`` and ``e-mail`` do not."""
    parsed = ((tag, *parse_tag(tag)) for tag in tags)
    return any(place in (BEGIN, INSIDE) or (kind and str(tag).isupper()) for tag, place, kind in parsed)


def marks_entities(tags: Iterable[Hashable]) -> bool:
    """Whether these tags mark entities: all but one, the outside, have a place in one."""
    distinct = set(tags)
    return _opens_entities(distinct) and sum(not _is_in_entity(tag) for tag in distinct) <= 1


def stray_tags(counts: Counter[str]) -> set[str]:
    """The few tags that belong to no scheme, in a corpus that otherwise marks entities."""
    others = [tag for tag in counts if not _is_in_entity(tag)]
    spellings = [tag for tag in _OUTSIDE_SPELLINGS if tag in counts]
    if not spellings or not _opens_entities(counts):
        return set()
    strays = set(others) - {max(spellings, key=counts.__getitem__)}
    in_entities = counts.total() - sum(counts[tag] for tag in others)
    unplaced = sum(counts[tag] for tag in strays - set(spellings))
    return strays if unplaced <= in_entities else set()


def entities(tags: Sequence[Hashable]) -> Iterator[Entity]:
    """The entities that tags mark. As in conlleval, an I that follows nothing begins one."""
    start, open_type = 0, None
    for at, (place, kind) in enumerate([*map(parse_tag, tags), (OUTSIDE, "")]):
        continues = place in (INSIDE, END) and kind in (open_type, "")
        if open_type is not None and not continues:
            yield start, at, open_type
            open_type = None
        if place != OUTSIDE and open_type is None:
            start, open_type = at, kind
        if place in (END, SINGLE) and open_type is not None:
            yield start, at + 1, open_type
            open_type = None


def with_types(tags: Sequence[Hashable]) -> list[Hashable]:
    """Tags in a form that does not depend on their spelling. A bare I has the type of its entity."""
    normalised: list[Hashable] = [OUTSIDE if tag in _OUTSIDE_SPELLINGS else tag for tag in tags]
    for start, end, kind in entities(tags):
        normalised[start:end] = [(parse_tag(tag)[0], kind) for tag in tags[start:end]]
    return normalised


def bio_tags(length: int, found: Iterable[Entity]) -> list[str]:
    """The tags of a sentence with these entities, as ``B-X``, ``I-X`` and ``O``."""
    tags = [OUTSIDE] * length
    for start, end, kind in found:
        tags[start:end] = [f"{BEGIN}-{kind}"] + [f"{INSIDE}-{kind}"] * (end - start - 1)
    return tags


def respellings(counts: Counter[str]) -> dict[str, str]:
    """For tags that mean the same, such as ``B-PER`` and ``PER_B``, the commonest spelling of each."""
    usual: dict[tuple[str, str], str] = {}
    for tag, _ in counts.most_common():
        usual.setdefault(parse_tag(tag), tag)
    return {tag: usual[parse_tag(tag)] for tag in counts if usual[parse_tag(tag)] != tag}
