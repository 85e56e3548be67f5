"""``natmal export``, ``natmal compress`` and ``natmal tokenize``"""

import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from natmal.cli import options as shared
from natmal.cli.opening import check_output, vectors_in, vectors_of
from natmal.cli.printing import print_result
from natmal.errors import InputError


class Format(StrEnum):
    text = "text"
    binary = "binary"
    glove = "glove"
    fasttext = "fasttext"
    projector = "projector"
    natmal = "natmal"


_BY_SUFFIX = {".txt": Format.text, ".vec": Format.text, ".tsv": Format.projector, ".natmal": Format.natmal}


def export(
    model: shared.Model,
    output: shared.Output,
    format: Annotated[
        Format | None,
        Option(
            case_sensitive=False, help="text and binary are word2vec's. Not needed for .txt, .vec, .tsv or .natmal."
        ),
    ] = None,
    encoding: shared.Encoding = None,
    json: shared.Json = False,
) -> None:
    """Write a model's vectors for another program.

    Example: natmal export reviews.natmal -o reviews.vec
    """
    from natmal import Word2Vec, load
    from natmal.files import plain_suffix
    from natmal.models.fasttext import save_facebook_model

    format = format or _BY_SUFFIX.get(plain_suffix(output.name))
    if format is None:
        raise InputError(f"Choose a --format for {output}: {', '.join(Format)}")
    check_output(output, [model])
    loaded, written = load(model, encoding=encoding or "utf-8"), [output]
    if format is Format.natmal:
        loaded.save(output)
    elif format is Format.fasttext:
        save_facebook_model(loaded if isinstance(loaded, Word2Vec) else vectors_in(loaded, model), output)
    elif format is Format.projector:
        written = list(vectors_in(loaded, model).save_projector_format(output))
    else:
        vectors_in(loaded, model).save_word2vec_format(
            output, binary=format is Format.binary, write_header=format is not Format.glove
        )
    print_result({"format": format.value, "files": list(map(str, written))}, json)


def compress(
    model: shared.Model,
    output: shared.Output,
    bits: Annotated[int, Option(min=1, max=8, help="Bits for each number.")] = 3,
    max_words: Annotated[int | None, Option(min=1, help="Keep only this many of the most frequent words.")] = None,
    test: Annotated[Path | None, Option("--eval", help="Also score both models on this evaluation file.")] = None,
    json: shared.Json = False,
) -> None:
    """Prune and quantise word vectors, and show the size and the quality lost.

    Example: natmal compress wiki.natmal -o small.natmal --max-words 50000
    """
    import natmal

    check_output(output, [model, test])
    wv = vectors_of(model)
    before: dict[str, Any] = wv.evaluate(test) if test else {}
    result = natmal.compress(wv, output, bits, max_words)
    result |= {"original_bytes": model.stat().st_size, "times_smaller": model.stat().st_size / result["bytes"]}
    if test:
        score = "accuracy" if "accuracy" in before else "spearman"
        result |= {f"{score}_before": before[score], f"{score}_after": vectors_of(output).evaluate(test)[score]}
    print_result(result, json)


def tokenize(
    data: shared.Data,
    output: Annotated[
        Path | None, Option("--output", "-o", help="The file to write, in place of standard output.")
    ] = None,
    model: Annotated[Path | None, Option(help="Cut as this model does.")] = None,
    tokenizer: shared.TokenizerName = "auto",
    tags: shared.Tags = False,
    keep_pos: shared.KeepPos = "",
    drop_pos: shared.DropPos = "",
    user_words: shared.UserWords = None,
    text_column: shared.TextColumn = None,
    encoding: shared.Encoding = None,
    sheet: shared.Sheet = None,
    prose: shared.Prose = False,
    workers: shared.Workers = -1,
    json: Annotated[bool, Option("--json", help="Write each line as a JSON list.")] = False,
) -> None:
    """Write each text as a line of space-separated tokens.

    Example: natmal tokenize reviews.csv --keep-pos NN,VV,VA -o tokens.txt
    """
    import natmal
    from natmal.corpus.writing import write_tokens
    from natmal.files import writing

    source = natmal.TextSource(data, text_column, encoding=encoding, sheet=sheet, prose=prose)
    if model:
        cutter = getattr(loaded := natmal.load(model), "tokenizer_", getattr(loaded, "tokenizer", None))
    else:
        cutter = shared.tokenizer_from(tokenizer, tags, keep_pos, drop_pos, user_words)
    if cutter is None:
        raise InputError(f"{model} has no tokenizer: it was trained without one")
    if output:
        check_output(output, [*source.files, model, user_words])
    with writing(output or sys.stdout.buffer) as stream:
        write_tokens(source, cutter, stream, workers, json)
