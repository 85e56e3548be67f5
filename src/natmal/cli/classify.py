"""``natmal train classifier`` and ``natmal predict``"""

import codecs
import itertools
import json as json_lines
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from natmal.cli import options as shared
from natmal.cli.printing import print_result
from natmal.errors import InputError, WrongModelError

if TYPE_CHECKING:
    from natmal import Classifier, TextSource

_LINEAR, _NETWORK, _TRAINING = "Linear model", "Networks", "Training networks"
_ROWS_AT_A_TIME = 50_000


def _option(help: str, panel: str | None = None, *names: str) -> Any:
    """Left out, an option has the Classifier's default."""
    return Option(*names, help=help, rich_help_panel=panel, show_default=False)


def _numbers(name: str, text: str) -> tuple[int, ...] | None:
    try:
        numbers = tuple(map(int, text.replace("-", ",").split(",")))
    except ValueError:
        raise InputError(f"--{name.replace('_', '-')} takes numbers, such as 2-4 or 3,4,5; got {text!r}") from None
    return numbers if name == "widths" else None if numbers == (0,) else numbers * (1 + (len(numbers) == 1))


def train_classifier(
    data: shared.Data,
    output: shared.Output,
    model: Annotated[str, Option(help="linear, rnn, lstm, gru, cnn or best.")] = "linear",
    epochs: Annotated[int | None, _option("Passes over the data.")] = None,
    learning_rate: Annotated[float | None, _option("The highest learning rate.", None, "--rate")] = None,
    balanced: Annotated[bool, _option("Let rare classes count as much as common ones.", None, "--balanced")] = False,
    validation: Annotated[
        float | None, _option("The share of rows held out for calibration and early stopping.")
    ] = None,
    word_ngrams: Annotated[str | None, _option("Lengths, such as 1-2; 0 for none.", _LINEAR)] = None,
    char_ngrams: Annotated[str | None, _option("Lengths, such as 1-4; 0 for none.", _LINEAR)] = None,
    jamo_ngrams: Annotated[str | None, _option("Lengths, such as 3-5; 0 for none.", _LINEAR)] = None,
    feature_weights: Annotated[str | None, _option("binary, tfidf or bayes.", _LINEAR)] = None,
    unlabelled: Annotated[list[str] | None, _option("More raw text to pretrain the word vectors on.", _NETWORK)] = None,
    vectors: Annotated[str | None, _option("A vector file to start from, or random.", _NETWORK)] = None,
    freeze: Annotated[
        bool | None, _option("Whether the word vectors stay as they are.", _NETWORK, "--freeze/--tune")
    ] = None,
    vector_size: Annotated[int | None, _option("Numbers in a word vector.", _NETWORK, "--dim")] = None,
    hidden_size: Annotated[int | None, _option("Units in a direction, or filters of a width.", _NETWORK)] = None,
    layers: Annotated[int | None, _option("Recurrent layers.", _NETWORK)] = None,
    bidirectional: Annotated[bool | None, _option("Whether text is also read backwards.", _NETWORK)] = None,
    pooling: Annotated[str | None, _option("max, last or attention.", _NETWORK)] = None,
    nonlinearity: Annotated[str | None, _option("The RNN's: tanh or relu.", _NETWORK)] = None,
    proj_size: Annotated[int | None, _option("The LSTM's projection.", _NETWORK)] = None,
    widths: Annotated[str | None, _option("The CNN's filter widths, such as 3,4,5.", _NETWORK)] = None,
    stride: Annotated[int | None, _option("The CNN's stride.", _NETWORK)] = None,
    dilation: Annotated[int | None, _option("The CNN's dilation.", _NETWORK)] = None,
    dropout: Annotated[float | None, _option("The chance of dropping a unit.", _NETWORK)] = None,
    optimizer: Annotated[str | None, _option("adamw, rmsprop or sgd.", _TRAINING)] = None,
    batch_size: Annotated[int | None, _option("Texts in a step.", _TRAINING)] = None,
    clip: Annotated[float | None, _option("The longest gradient; 0 for any.", _TRAINING)] = None,
    patience: Annotated[int | None, _option("Epochs to go on without gain.", _TRAINING)] = None,
    precision: Annotated[str | None, _option("auto, float32 or bfloat16.", _TRAINING)] = None,
    device: shared.Device = "auto",
    checkpoint: Annotated[Path | None, _option("A folder that keeps the state after each epoch.", _TRAINING)] = None,
    resume: Annotated[bool, _option("Go on from --checkpoint.", _TRAINING, "--resume")] = False,
    tokenizer: Annotated[
        str | None, _option("As in `natmal tokenize`. The networks use auto; linear needs none.", shared.TOKENS)
    ] = None,
    tags: shared.Tags = False,
    keep_pos: shared.KeepPos = "",
    drop_pos: shared.DropPos = "",
    user_words: shared.UserWords = None,
    text_column: shared.TextColumn = None,
    label_column: shared.LabelColumn = None,
    label_separator: shared.LabelSeparator = None,
    encoding: shared.Encoding = None,
    sheet: shared.Sheet = None,
    seed: shared.Seed = 1,
    workers: shared.Workers = -1,
    json: shared.Json = False,
) -> None:
    """Train a classifier on labelled text.

    Example: natmal train classifier reviews.csv -o sentiment.natmal
    """
    given, started = dict(locals()), time.perf_counter()
    from natmal import Classifier, TextSource

    settings = {name: given[name] for name in Classifier().get_params() if given.get(name) is not None}
    settings |= {name: _numbers(name, settings[name]) for name in settings if name.endswith(("ngrams", "widths"))}
    if tokenizer or tags or keep_pos or drop_pos or user_words:
        settings["tokenizer"] = shared.tokenizer_from(tokenizer or "auto", tags, keep_pos, drop_pos, user_words)
    classifier = Classifier(**settings, class_weight="balanced" if balanced else None)
    classifier.check()
    source, more = (
        TextSource(data, text_column, label_column, encoding, sheet),
        TextSource(unlabelled) if unlabelled else None,
    )
    shared.check_output(output, [*source.files, *(more.files if more else ()), user_words, Path(vectors or "")])
    texts, labels = source.labelled(label_separator)
    classifier.fit(texts, labels, more).save(output)
    print_result(
        {"file": str(output), "rows": len(texts), **classifier.describe(), "seconds": time.perf_counter() - started},
        json,
    )


def _chunks(source: "TextSource", pairs: bool) -> Iterator[tuple[list[str], list[list[str]], list[Any]]]:
    """(column names, rows, their texts), some rows at a time. A person at a terminal is answered line by line."""
    if source.files == [sys.stdin.buffer] and sys.stdin.isatty():
        yield from ((["text"], [[text]], [text]) for text in map(str.rstrip, sys.stdin))
        return
    for names, text_columns, rows in source.tables(pairs):
        while chunk := list(itertools.islice(rows, _ROWS_AT_A_TIME)):
            yield (
                names,
                chunk,
                [[cells[at] for at in text_columns] for cells in chunk]
                if pairs
                else [cells[text_columns[0]] for cells in chunk],
            )


def _predictions(classifier: "Classifier", texts: list[Any], explain: bool) -> dict[str, list[Any]]:
    probabilities = classifier.predict_proba(texts)
    labels = classifier.labels_of(probabilities)
    if classifier.multi_label_:
        columns = {"predicted": labels, "probability": [row[row > 0.5].round(4).tolist() for row in probabilities]}
    else:
        columns = {"predicted": labels.tolist(), "probability": probabilities.max(axis=1).round(4).tolist()}
    return columns | (
        {"because": [[word for word, _ in classifier.explain(text)] for text in texts]} if explain else {}
    )


def classifier_in(path: Path, device: str) -> "Classifier":
    from natmal import Classifier, load

    model = load(path)
    if not isinstance(model, Classifier):
        raise WrongModelError(f"{path} holds a {type(model).__name__}, not a classifier")
    return model.set_params(device=device)


def predict(
    model: shared.Model,
    data: Annotated[
        list[str] | None, Argument(metavar="DATA", help="Text or tables; standard input if left out.")
    ] = None,
    output: Annotated[
        Path | None, Option("--output", "-o", help="A .csv, .tsv or .jsonl file, in place of standard output.")
    ] = None,
    explain: Annotated[bool, Option("--explain", help="Add the words that drove each label.")] = False,
    text_column: shared.TextColumn = None,
    encoding: shared.Encoding = None,
    sheet: shared.Sheet = None,
    prose: shared.Prose = False,
    device: shared.Device = "auto",
    json: Annotated[bool, Option("--json", help="Write JSON Lines.")] = False,
) -> None:
    """Label each text. The input's columns are kept, and the label and its probability added.

    Example: natmal predict sentiment.natmal new.csv -o labelled.csv
    """
    from natmal import TextSource
    from natmal.corpus.headers import LABEL_SEPARATOR
    from natmal.corpus.spreadsheet import delimited
    from natmal.files import plain_suffix, writing

    source, suffix = (
        TextSource(data or "-", text_column, encoding=encoding, sheet=sheet, prose=prose),
        plain_suffix(str(output)),
    )
    if output:
        shared.check_output(output, [*source.files, model])
    if suffix in (".xlsx", ".xls", ".parquet"):
        raise InputError(f"predict writes .csv, .tsv or .jsonl, not {suffix}")
    classifier, header = classifier_in(model, device), None

    def joined(cell: Any) -> str:
        return (
            ", ".join(map(str, cell))
            if isinstance(cell, list)
            else str(cell).rstrip(LABEL_SEPARATOR).replace(LABEL_SEPARATOR, ", ")
        )

    with writing(output or sys.stdout.buffer) as stream:
        if suffix == ".csv" and not json:
            stream.write(codecs.BOM_UTF8)  # without it, Excel takes the text for CP949
        for names, rows, texts in _chunks(source, classifier.pairs_):
            added = _predictions(classifier, texts, explain)
            names = [*names, *(f"natmal_{name}" if name in names else name for name in added)]
            full = [[*cells, *more] for cells, *more in zip(rows, *added.values(), strict=True)]
            if json or suffix == ".jsonl":
                lines = (
                    json_lines.dumps(dict(zip(names, cells, strict=True)), ensure_ascii=False) + "\n" for cells in full
                )
                stream.write("".join(lines).encode(errors="backslashreplace"))
            else:
                stream.write(
                    delimited(
                        [names] * (names != header) + [[*map(joined, cells)] for cells in full],
                        "," if suffix == ".csv" else "\t",
                    )
                )
            header = names
            stream.flush()
