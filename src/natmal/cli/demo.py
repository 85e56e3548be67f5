"""``natmal demo``"""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument

from natmal.cli import options as shared
from natmal.cli.printing import print_json, print_table
from natmal.cli.query import show_similar
from natmal.cli.reading_options import Encoding, TextColumn
from natmal.errors import InputError

if TYPE_CHECKING:
    from natmal import TextSource

SAMPLE = Path(__file__).parents[1] / "data" / "sample_reviews.tsv"
_SAMPLE_WORDS = ["배우", "음악", "결말", "지루"]
_SHOWN = 4


def demo(
    data: Annotated[str | None, Argument(metavar="DATA", help="Your own text, in place of the sample.")] = None,
    text_column: TextColumn = None,
    encoding: Encoding = None,
    json: shared.Json = False,
) -> None:
    """Train on a small sample of Korean reviews and show what was learned. It works offline.

    Example: natmal demo
    """
    from natmal import TextSource
    from natmal.models.from_preset import train_vectors

    if data is None:
        print(
            "The reviews are model-written, and only a small sample: real text gives far better results.",
            file=sys.stderr,
        )
    print("Training. The first run also compiles natmal's kernels, which takes a few seconds.", file=sys.stderr)
    source = TextSource(data, text_column, encoding=encoding) if data else TextSource(SAMPLE, "text", "label")
    model = train_vectors(source, "quick")

    keys = model.wv.index_to_key
    if data:
        results = show_similar(model.wv, _content_words(keys)[:_SHOWN], 5, None, json)
    else:
        results = show_similar(model.wv, _SAMPLE_WORDS, 5, [word for word in keys if len(word) > 1], json)
    predictions = _classify(source, json)
    if json:
        print_json({"texts": model.corpus_count, "words": len(keys), "similar": results, "predictions": predictions})
    else:
        print("\nNext: natmal train vectors YOUR_TEXT -o model.natmal", file=sys.stderr)


def _content_words(by_frequency: list[str]) -> list[str]:
    """The most frequent words are mostly particles and punctuation, so they are passed over."""
    skipped = min(len(by_frequency) // 10, 50)
    return [word for word in by_frequency[skipped:] if len(word) > 1 and word.isalpha()] or by_frequency


def _classify(source: "TextSource", json: bool) -> list[dict[str, Any]]:
    """Train on all but a few rows, and label those."""
    from natmal import Classifier

    try:
        texts, labels = source.labelled()
        classifier = Classifier().fit(texts[:-_SHOWN], labels[:-_SHOWN])
    except InputError as error:
        print(f"\nNo classifier is shown. {error}", file=sys.stderr)
        return []
    unseen = texts[-_SHOWN:]
    probabilities = classifier.predict_proba(unseen)
    rows = [
        {
            "predicted": label,
            "probability": float(row.max()),
            "because": [word for word, _ in classifier.explain(text, 2)],
            "text": text,
        }
        for text, label, row in zip(unseen, classifier.labels_of(probabilities), probabilities, strict=True)
    ]
    if not json:
        print("\nA classifier, on rows that it was not trained on")
        print_table([list(rows[0]), *(list(row.values()) for row in rows)], indent="  ")
    return rows
