"""``natmal words``"""

import sys
from typing import Annotated

from typer import Option

from natmal.cli import options as shared
from natmal.cli import tokenizer_options
from natmal.cli.opening import check_lines
from natmal.cli.printing import print_json
from natmal.cli.reading_options import ReadingTexts
from natmal.errors import InputError


def words(
    data: shared.Data,
    output: shared.OptionalOutput = None,
    min_count: Annotated[int, Option(min=1, help="The fewest occurrences of a word.")] = 5,
    user_words: tokenizer_options.UserWords = None,
    *,
    reading: ReadingTexts,
    json: shared.Json = False,
) -> None:
    """List the nouns that the dictionary lacks, such as names and brands, in a file for --user-words.

    Example: natmal words reviews.csv -o words.txt
    """
    import natmal
    from natmal._support.files import writing
    from natmal.text import find_words

    source = reading.open(data)
    if output and json:
        raise InputError("--json prints the words, and -o writes a file for --user-words. Give one of the two")
    check_lines(output, [*source.files, user_words])
    found = find_words(source, min_count, natmal.read_user_words(user_words) if user_words else ())
    if json:
        print_json([word._asdict() for word in found])
        return
    lines = (f"{word}\tNNP\t0\t# {occurrences} times: {example}\n" for word, occurrences, example in found)
    with writing(output or sys.stdout.buffer) as stream:
        stream.write("".join(lines).encode())
    print(f"{len(found):,} new word(s)", file=sys.stderr)
