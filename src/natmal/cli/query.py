"""``natmal similar`` and ``natmal analogy``"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from natmal._support.progress import note
from natmal.cli import options as shared
from natmal.cli.opening import read_words, vectors_of
from natmal.cli.printing import print_json, print_table, printable
from natmal.cli.reading_options import Encoding
from natmal.errors import InputError

if TYPE_CHECKING:
    from natmal import KeyedVectors

Within = Annotated[Path | None, Option(help="A file of the words that may be answers, one on each line.")]


def _heading(text: str, explanation: str) -> str:
    return printable(f"{text} ({explanation})" if explanation else text)


def show_similar(
    wv: "KeyedVectors", words: list[str], top: int, within: list[str] | None, json: bool
) -> list[dict[str, Any]]:
    """Each word's neighbours or its error. Unless ``json``, the neighbours are printed too."""
    from natmal.vectors.lookup import similar_to_texts

    results = similar_to_texts(wv.store, words, top, within)
    for result in results:
        if "neighbours" in result and not json:
            print(_heading(result["word"], result.get("explanation", "")))
            print_table([(each["word"], each["cosine"]) for each in result["neighbours"]], indent="  ")
    return results


def similar(
    model: shared.Model,
    words: Annotated[list[str] | None, Argument(metavar="WORD")] = None,
    file: Annotated[
        str | None, Option("--file", "-f", help="A file of words, one on each line; - for standard input.")
    ] = None,
    top: shared.Top = 10,
    within: Within = None,
    encoding: Encoding = None,
    json: shared.Json = False,
) -> None:
    """Show the words nearest to each word or quoted sentence.

    Example: natmal similar reviews.natmal 연기 감독
    """
    asked = [*(words or []), *read_words(file)]
    if not asked:
        raise InputError("Give at least one word, or --file")
    results = show_similar(vectors_of(model, encoding), asked, top, read_words(within) if within else None, json)
    if json:
        print_json(results)
    failures = [result["error"] for result in results if "error" in result]
    for failure in failures:
        note(f"natmal: error: {printable(failure)}")
    raise typer.Exit(bool(failures))


def analogy(
    model: shared.Model,
    a: str,
    b: str,
    c: str,
    top: shared.Top = 10,
    within: Within = None,
    encoding: Encoding = None,
    json: shared.Json = False,
) -> None:
    """A is to B as C is to what?

    Example: natmal analogy wiki.natmal 남자 왕 여자
    """
    wv = vectors_of(model, encoding)
    question = [wv.look_up(word) for word in (a, b, c)]
    query = [(found.term, weight) for found, weight in zip(question, (-1, 1, 1), strict=True)]
    allowed = read_words(within) if within else None
    (answers,) = wv.most_similar_batch([query], top, within=allowed)
    if json:
        composed = {found.text: found.making() for found in question if found.key is None}
        listed = [{"word": word, "cosine": cosine} for word, cosine in answers]
        print_json({"question": [a, b, c], "composed": composed, "answers": listed})
    else:
        print("{} : {} = {} : ?".format(*(_heading(found.text, found.explanation) for found in question)))
        print_table(answers, indent="  ")
