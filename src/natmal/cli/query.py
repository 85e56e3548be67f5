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
    from natmal.vectors.lookup import Lookup

Within = Annotated[Path | None, Option(help="A file of the words that may be answers, one on each line.")]


def _heading(found: "Lookup") -> str:
    return shown(f"{found.text} ({found.explanation})" if found.explanation else found.text)


def _making(found: "Lookup") -> dict[str, Any]:
    """How a word outside the vocabulary got its vector, for JSON."""
    if found.key is not None:
        return {}
    return {"parts": found.parts, "from_ngrams": found.from_ngrams, "left_out": found.left_out}


def _listed(neighbours: list[tuple[Any, float]]) -> list[dict[str, Any]]:
    return [{"word": word, "cosine": cosine} for word, cosine in neighbours]


def show_similar(
    wv: "KeyedVectors", words: list[str], top: int, within: list[str] | None, json: bool
) -> list[dict[str, Any]]:
    """Each word's neighbours or its error. Unless ``json``, the neighbours are printed too."""
    results: list[dict[str, Any]] = []
    answerable = []
    for word in words:
        try:
            found = wv.look_up(word)
        except UnknownWordError as error:
            results.append({"word": word, "in_vocabulary": False, "error": str(error)})
        else:
            results.append({"word": word, "in_vocabulary": found.key is not None, **_making(found)})
            answerable.append((found, results[-1]))
    answers = wv.most_similar_batch([found.term for found, _ in answerable], top, within=within)
    for (found, result), neighbours in zip(answerable, answers, strict=True):
        result["neighbours"] = _listed(neighbours)
        if not json:
            print(_heading(found))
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
    """Show the words nearest to each word or quoted sentence.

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
    question = [wv.look_up(word) for word in (a, b, c)]
    query = [(found.term, weight) for found, weight in zip(question, (-1, 1, 1), strict=True)]
    allowed = shared.read_words(within) if within else None
    (answers,) = wv.most_similar_batch([query], top, within=allowed)
    if json:
        composed = {found.text: _making(found) for found in question if found.key is None}
        print_json({"question": [a, b, c], "composed": composed, "answers": _listed(answers)})
    else:
        print("{} : {} = {} : ?".format(*map(_heading, question)))
        print_table(answers, indent="  ")
