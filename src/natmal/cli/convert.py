"""``natmal export`` and ``natmal compress``"""

from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from natmal.cli import options as shared
from natmal.cli.opening import check_output, file_size, vectors_in, vectors_of
from natmal.cli.printing import print_result
from natmal.cli.reading_options import Encoding
from natmal.errors import InputError


class Format(StrEnum):
    text = "text"
    binary = "binary"
    glove = "glove"
    fasttext = "fasttext"
    projector = "projector"
    natmal = "natmal"


_BY_SUFFIX = {
    ".ftz": Format.fasttext,
    ".txt": Format.text,
    ".vec": Format.text,
    ".tsv": Format.projector,
    ".natmal": Format.natmal,
}


def _distil(teacher: Any, texts: list[str], test: str | None, output: Path) -> dict[str, Any]:
    from natmal.fasttext.distilling import export_classifier
    from natmal.tasks.classifier.estimator import Classifier
    from natmal.tasks.file_prediction import source_for

    if not isinstance(teacher, Classifier):
        raise InputError(f"--texts is for a text classifier, and this model is a {type(teacher).__name__}")
    examples = teacher.read_examples(source_for(teacher, test)) if test else None
    return export_classifier(teacher, list(source_for(teacher, texts)), output, examples)


def export(
    model: shared.Model,
    output: shared.Output,
    format: Annotated[
        Format | None,
        Option(
            case_sensitive=False,
            help="text and binary are word2vec's. Not needed for .txt, .vec, .tsv, .ftz or .natmal.",
        ),
    ] = None,
    texts: Annotated[
        list[str] | None,
        Option(metavar="DATA", help="With --format fasttext, texts on which a classifier teaches fastText's model."),
    ] = None,
    test: Annotated[
        str | None, Option("--eval", metavar="DATA", help="With --texts, score both classifiers on this labelled file.")
    ] = None,
    encoding: Encoding = None,
    json: shared.Json = False,
) -> None:
    """Write a model's vectors, or a classifier for fastText, for another program.

    Example: natmal export reviews.natmal -o reviews.vec
    """
    from natmal import Word2Vec, load
    from natmal._support.files import plain_suffix
    from natmal._support.progress import note
    from natmal.models.fasttext import save_facebook_model

    format = format or _BY_SUFFIX.get(plain_suffix(output.name))
    if format is None:
        raise InputError(f"Choose a --format for {output}: {', '.join(Format)}")
    check_output(output, [model, test, *(texts or [])])
    loaded = load(model, encoding=encoding or "utf-8", mmap="r")
    kind = type(loaded).__name__
    predicts = "predict" in loaded.serves
    if texts or test:
        if not (texts and format is Format.fasttext):
            raise InputError("--eval goes with --texts, and --texts with --format fasttext")
        print_result({"format": format.value, "files": [str(output)], **_distil(loaded, texts, test, output)}, json)
        return
    if predicts and format is Format.fasttext:  # the file would pass for the whole model
        raise InputError(
            f"{model} holds a {kind}, and fastText could not predict with its word vectors. A classifier can teach "
            "fastText's model on some --texts. For the word vectors alone, use --format text or binary"
        )
    if plain_suffix(output.name) == ".ftz" and format is Format.fasttext:
        raise InputError("A .ftz file holds a classifier. For word vectors, name a .bin file")
    written = [output]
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
    if predicts and format is not Format.natmal:
        note(f"Only the word vectors of this {kind} are in {output}. To predict, keep {model}")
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
    original_bytes = file_size(model)
    result |= {"original_bytes": original_bytes, "times_smaller": original_bytes / result["bytes"]}
    if test:
        score = "accuracy" if "accuracy" in before else "spearman"
        result |= {f"{score}_before": before[score], f"{score}_after": vectors_of(output).evaluate(test)[score]}
    print_result(result, json)
