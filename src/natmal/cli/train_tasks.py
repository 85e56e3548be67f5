"""``natmal train classifier``, ``tagger``, ``seq2seq``, ``lm`` and ``images``"""

import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import natmal
from natmal.cli import options as shared
from natmal.cli.opening import check_output, check_outputs_differ, check_table
from natmal.cli.option_groups import Without
from natmal.cli.printing import print_result
from natmal.cli.reading_options import ReadingLabels, ReadingOptions, ReadingTargets
from natmal.cli.setting_options import with_settings
from natmal.cli.tokenizer_options import TokenizerOptions
from natmal.errors import InputError
from natmal.tasks import settings as task_settings

if TYPE_CHECKING:
    from natmal import Classifier, TextSource
    from natmal.readers.sources import Labelled
    from natmal.tasks.base import Task
    from natmal.text import Tokenizer

Unlabelled = Annotated[list[str] | None, Option(help="More raw text to learn from, which has no labels.")]
Balanced = Annotated[bool, Option("--balanced", help="Let rare classes count as much as common ones.")]
Suspects = Annotated[
    Path | None, Option(metavar="FILE", help="Write the rows whose labels are most likely wrong to this table.")
]


def _input_files(task: "Task", *sources: "TextSource | None") -> list[object]:
    """The data, and any files that the task's settings name."""
    settings = task.get_params()
    named = [settings.get(name) for name in ("vectors", "language_model", "encoder")]
    return [*named, *(file for source in sources if source for file in source.files)]


def _train(
    task: "Task", source: "TextSource", output: Path, json: bool, unlabelled: "TextSource | None" = None
) -> "Labelled":
    """Train, save and report, and return the examples. Bad settings and outputs are refused before any data is read."""
    started = time.perf_counter()
    task.prepare()
    check_output(output, _input_files(task, source, unlabelled))
    examples = task.read_examples(source, "train")
    extra_text = [unlabelled] if unlabelled else []
    marks = {"picked": source.picked} if task.kind == "classifier" else {}
    task.fit(examples.texts, examples.labels, *extra_text, **marks)
    task.table_layout_ = source.choices.made
    task.save(output)
    seconds = time.perf_counter() - started
    print_result({"file": str(output), "rows": len(examples.texts), **task.describe(), "seconds": seconds}, json)
    return examples


def _reversible_tokenizer(tokenizing: TokenizerOptions, output: Path) -> "Tokenizer | None":
    if tokenizing.change_the_text:
        raise InputError(
            "A model that writes must keep its text whole, so it takes no --tags, --keep-pos, --drop-pos or "
            "--dictionary-forms"
        )
    check_output(output, [tokenizing.user_words])
    return tokenizing.make_if_given()


def _raw_text(unlabelled: list[str] | None) -> "TextSource | None":
    return natmal.TextSource(unlabelled) if unlabelled else None


def _write_suspects(task: "Classifier", source: "TextSource", examples: "Labelled", path: Path) -> None:
    from natmal._support.progress import note
    from natmal.writers.table_writer import write_table

    suspects = task.suspects(examples.texts, examples.labels)
    places = [source.places[suspect["row"]] for suspect in suspects]
    texts = [examples.texts[suspect["row"]] for suspect in suspects]
    columns: dict[str, list[Any]] = {"file": [file for file, _ in places], "line": [line for _, line in places]}
    if task.takes_pairs:
        columns |= {"text1": [first for first, _ in texts], "text2": [second for _, second in texts]}
    else:
        columns["text"] = [str(text) for text in texts]  # frames are paths
    for name in ("label", "predicted", "probability"):
        columns[name] = [suspect[name] for suspect in suspects]
    write_table(path, columns)
    note(f"{path}: {len(suspects):,} row(s) whose labels may be wrong")


@with_settings(task_settings.ClassifierSettings)
def classifier(
    settings: dict[str, Any],
    data: shared.Data,
    output: shared.Output,
    balanced: Balanced = False,
    unlabelled: Unlabelled = None,
    suspects: Suspects = None,
    *,
    tokenizing: TokenizerOptions,
    reading: ReadingLabels,
    json: shared.Json = False,
) -> None:
    """Train a classifier on labelled text.

    Example: natmal train classifier reviews.csv -o sentiment.natmal
    """
    task = natmal.Classifier(
        **settings, tokenizer=tokenizing.make_if_given(), class_weight="balanced" if balanced else None
    )
    source = reading.open(data)
    raw_text = _raw_text(unlabelled)
    check_output(output, [tokenizing.user_words])
    check_outputs_differ(output, suspects, "--suspects")
    check_table(suspects, [tokenizing.user_words, *_input_files(task, source, raw_text)])
    examples = _train(task, source, output, json, raw_text)
    if suspects:
        _write_suspects(task, source, examples, suspects)


@with_settings(task_settings.TaggerSettings)
def tagger(
    settings: dict[str, Any],
    data: Annotated[list[str], Argument(metavar="DATA", help="CoNLL-U, tokens and tags, or texts with spans.")],
    output: shared.Output,
    unlabelled: Unlabelled = None,
    *,
    tokenizing: TokenizerOptions,
    reading: ReadingTargets,
    json: shared.Json = False,
) -> None:
    """Train a tagger of parts of speech or named entities.

    Example: natmal train tagger train.conllu -o pos.natmal
    """
    task = natmal.Tagger(**settings, tokenizer=tokenizing.make_if_given())
    check_output(output, [tokenizing.user_words])
    source = reading.open(data)
    _train(task, source, output, json, _raw_text(unlabelled))


@with_settings(task_settings.Seq2SeqSettings)
def seq2seq(
    settings: dict[str, Any],
    data: Annotated[list[str], Argument(metavar="DATA", help="Tables of sources and targets.")],
    output: shared.Output,
    unlabelled: Unlabelled = None,
    *,
    tokenizing: TokenizerOptions,
    reading: ReadingTargets,
    json: shared.Json = False,
) -> None:
    """Train a model that writes a text for a text, an image or frames.

    Example: natmal train seq2seq pairs.tsv -o translator.natmal
    """
    task = natmal.Seq2Seq(**settings, tokenizer=_reversible_tokenizer(tokenizing, output))
    source = reading.open(data)
    _train(task, source, output, json, _raw_text(unlabelled))


@with_settings(task_settings.LanguageModelSettings)
def lm(
    settings: dict[str, Any],
    data: shared.Data,
    output: shared.Output,
    *,
    tokenizing: TokenizerOptions,
    reading: Annotated[ReadingOptions, Without("label_separator")],
    json: shared.Json = False,
) -> None:
    """Train a language model. With --label-column, it also learns to write for each label.

    Example: natmal train lm reviews.csv -o writer.natmal --label-column label
    """
    task = natmal.LanguageModel(**settings, tokenizer=_reversible_tokenizer(tokenizing, output))
    source = reading.open(data)
    _train(task, source, output, json)


@with_settings(task_settings.ImageSettings)
def images(
    settings: dict[str, Any],
    data: Annotated[Path, Argument(metavar="DATA", help="A folder for each class, a .npz file, or a table of paths.")],
    output: shared.Output,
    balanced: Balanced = False,
    *,
    reading: ReadingTargets,
    json: shared.Json = False,
) -> None:
    """Train a classifier of images.

    Example: natmal train images photos -o photos.natmal
    """
    task = natmal.ImageClassifier(**settings, class_weight="balanced" if balanced else None)
    source = reading.open(data)
    _train(task, source, output, json)
