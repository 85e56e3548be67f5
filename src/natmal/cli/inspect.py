"""``natmal info`` and ``natmal eval``"""

from typing import Annotated

from typer import Argument, Option

from natmal.cli import options as shared
from natmal.cli.printing import print_result


def info(model: shared.Model, encoding: shared.Encoding = None, json: shared.Json = False) -> None:
    """Describe a model.

    Example: natmal info reviews.natmal
    """
    from natmal import load

    loaded = load(model, encoding=encoding or "utf-8")
    print_result({"kind": loaded.kind, "bytes": model.stat().st_size, **loaded.describe()}, json)


def evaluate(
    model: shared.Model,
    data: Annotated[str, Argument(metavar="DATA", help="Word pairs, analogies or sentence pairs.")],
    max_words: Annotated[int, Option(min=1, help="Only this many of the most frequent words count as known.")] = 300_000,
    encoding: shared.Encoding = None,
    json: shared.Json = False,
) -> None:
    """Score a model on test data.

    Example: natmal eval wiki.natmal kor_ws353.csv
    """
    print_result(shared.vectors_of(model).evaluate(data, max_words, encoding), json)
