"""What the page shows of a sheet of texts: its findings, a map, and the rows behind each number."""

from typing import TYPE_CHECKING

import numpy as np

from natmal._support.arrays import Array
from natmal.documents.encoded_texts import EncodedTexts
from natmal.report.prediction_content import shortened
from natmal.report.projection import map_places
from natmal.report.subjects import Content

if TYPE_CHECKING:
    from natmal.documents.findings import Findings
    from natmal.documents.groups import Groups

_MOST_CHARACTERS = 20_000_000
_KEYWORDS = 30


def _held_texts(texts: list[str], order: Array) -> list[str | None]:
    """As many as there is room for, taken in this order. The others are None, unless they are blank."""
    held: list[str | None] = [None if text.strip() else "" for text in texts]
    characters = 0
    for row in order.tolist():
        held[row] = text = shortened(texts[row])
        characters += len(text)
        if characters > _MOST_CHARACTERS:
            break
    return held


def _group_content(findings: "Findings", groups: "Groups | None") -> Content | None:
    if groups is None:
        return None
    shares = np.array(list(findings.topics.shares_in(groups).values())).round(6)
    return {"names": groups.names, "sizes": groups.sizes, "of_row": groups.of_row, "shares": shares}


def topic_content(findings: "Findings", mapped: int) -> Content:
    """With a random sample of ``mapped`` texts for the map."""
    sheet, found = findings.documents.sheet, findings.topics
    topics = [*found, found.unassigned] if found.unassigned.size else list(found)
    shuffled = np.random.default_rng(0).permutation(np.flatnonzero(sheet.has_text))
    sample = np.sort(shuffled[:mapped])
    typical = np.array([row for topic in topics for row in topic.rows], np.int64)
    texts = EncodedTexts(sheet.visible[row] for row in sample.tolist())
    vectors = found.model.space.embed(texts, found.device, found.workers)

    keywords = findings.keywords[:_KEYWORDS]
    words = {keyword.word for keyword in (*keywords, *findings.group_keywords, *findings.trends)}
    words.update(word for topic in topics for word in topic.keywords)
    report = {
        "total": len(shuffled),
        "texts": _held_texts(sheet.visible, np.concatenate([typical, shuffled])),
        "labels": found.labels,
        "topics": [{name: value for name, value in vars(topic).items() if name != "texts"} for topic in topics],
        "mapped": sample,
        "places": map_places(vectors) if len(sample) else [],
        "word_rows": [(word, findings.table.rows_of(findings.table.number_of(word))) for word in sorted(words)],
        "keywords": [keyword.summary() for keyword in keywords],
        "groups": _group_content(findings, findings.groups),
        "group_keywords": [keyword.summary() for keyword in findings.group_keywords],
        "periods": _group_content(findings, findings.periods),
        "trends": [trend.summary() for trend in findings.trends],
    }
    facts = {"texts": len(shuffled), "blank": found.blank, "tokenizer": found.model.space.tokenizer.name}
    return {"facts": {name: value for name, value in facts.items() if value}, "topics": report}
