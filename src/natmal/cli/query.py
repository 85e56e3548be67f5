"""``natmal similar`` and ``natmal analogy``"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from natmal._support.progress import note
from natmal.cli import options as shared
from natmal.cli.opening import vectors_of
from natmal.cli.printing import print_json, print_table, shown
from natmal.errors import InputError, UnknownWordError

if TYPE_CHECKING:
    from natmal import KeyedVectors

Within = Annotated[Path | None, Option(help="A file of the words that may be answers, one on each line.")]


def _term(wv: "KeyedVectors", word: str) -> tuple[Any, dict[str, Any]]:
    """What to search with, and how it was made if the word is not in the vocabulary."""
    from natmal._support.arrays import unit

    if wv.has_index_for(word):
        return word, {}
    if word.isdecimal() and int(word) in wv.key_to_index:
        return int(word), {}
    composed = wv.compose(word)
    if composed is None:
        raise wv.unknown(word)
    return unit(composed.vector), {"parts": composed.parts, "from_ngrams": composed.from_ngrams}


def _heading(word: str, making: dict[str, Any]) -> str:
    sources = [" + ".join(making.get("parts", [])), "its n-grams" if making.get("from_ngrams") else ""]
    return shown(
        word + (f" (not in the vocabulary; made from {' and '.join(filter(None, sources))})" if making else "")
    )


def _listed(neighbours: list[tuple[Any, float]]) -> list[dict[str, Any]]:
    return [{"word": word, "cosine": cosine} for word, cosine in neighbours]


def show_similar(
    wv: "KeyedVectors", words: list[str], top: int, within: list[str] | None, json: bool
) -> list[dict[str, Any]]:
    results: list[dict[str, Any]] = []
    terms = []
    for word in words:
        try:
            term, making = _term(wv, word)
            terms.append(term)
            results.append({"word": word, "in_vocabulary": not making, **making})
        except UnknownWordError as error:
            results.append({"word": word, "in_vocabulary": False, "error": str(error)})
    answered = [result for result in results if "error" not in result]
    for result, neighbours in zip(answered, wv.most_similar_batch(terms, top, within=within), strict=True):
        result["neighbours"] = _listed(neighbours)
        if not json:
            print(_heading(result["word"], {} if result["in_vocabulary"] else result))
            print_table(neighbours, indent="  ")
    return results


def similar(
    model: shared.Model,
    words: Annotated[list[str] | None, Argument(metavar="WORD")] = None,
    file: Annotated[
        str | None, Option("--file", "-f", help="A file of words, one on each line; - for standard input.")
    ] = None,
    top: shared.Top = 10,
    within: Within = None,
    encoding: shared.Encoding = None,
    json: shared.Json = False,
) -> None:
    """Show the nearest words.

    Example: natmal similar reviews.natmal 연기 감독
    """
    asked = [*(words or []), *(shared.read_words(file) if file else [])]
    if not asked:
        raise InputError("Give at least one word, or --file")
    results = show_similar(vectors_of(model, encoding), asked, top, shared.read_words(within) if within else None, json)
    if json:
        print_json(results)
    failures = [result["error"] for result in results if "error" in result]
    for failure in failures:
        note(f"natmal: error: {shown(failure)}")
    raise typer.Exit(bool(failures))


def analogy(
    model: shared.Model,
    a: str,
    b: str,
    c: str,
    top: shared.Top = 10,
    within: Within = None,
    encoding: shared.Encoding = None,
    json: shared.Json = False,
) -> None:
    """A is to B as C is to what?

    Example: natmal analogy wiki.natmal 남자 왕 여자
    """
    wv = vectors_of(model, encoding)
    terms, makings = zip(*(_term(wv, word) for word in (a, b, c)), strict=True)
    allowed = shared.read_words(within) if within else None
    (answers,) = wv.most_similar_batch([list(zip(terms, (-1, 1, 1), strict=True))], top, within=allowed)
    if json:
        composed = {word: making for word, making in zip((a, b, c), makings, strict=True) if making}
        print_json({"question": [a, b, c], "composed": composed, "answers": _listed(answers)})
    else:
        print("{} : {} = {} : ?".format(*map(_heading, (a, b, c), makings)))
        print_table(answers, indent="  ")
