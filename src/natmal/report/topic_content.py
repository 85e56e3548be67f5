"""What the page shows of an index: its topics, and a map of its texts."""

import numpy as np

from natmal.report import score_content
from natmal.report.prediction_content import shortened
from natmal.report.projection import map_places
from natmal.report.subjects import Content, HasTopics


def topic_content(index: HasTopics, mapped: int, topic_count: int | None) -> Content:
    """Every topic with its keywords and typical texts, and a random sample of ``mapped`` texts for the map."""
    topics = index.topics(topic_count)
    total = len(index.texts)
    sample = np.sort(np.random.default_rng(0).choice(total, min(mapped, total), replace=False))

    def text_content(row: int) -> Content:
        return {"row": row, "text": shortened(index.texts[row]), "topic": topics.labels[row]}

    summaries = [
        {
            "number": topic.number,
            "size": topic.size,
            "keywords": topic.keywords,
            "typical": [text_content(row) for row in topic.rows],
        }
        for topic in topics
    ]
    return {
        "facts": score_content.facts(index.describe()),
        "topics": {
            "total": total,
            "topics": summaries,
            "texts": [text_content(row) for row in sample.tolist()],
            "places": map_places(index.embeddings[sample]),
        },
    }
