"""``natmal train classifier``, ``tagger``, ``seq2seq``, ``lm`` and ``images``"""

import time
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import natmal
from natmal.cli import options as shared
from natmal.cli import tokenizer_options
from natmal.cli.opening import check_output
from natmal.cli.printing import print_result
from natmal.cli.setting_options import with_settings
from natmal.tasks import settings as of

Unlabelled = Annotated[list[str] | None, Option(help="More raw text to pretrain on.", rich_help_panel="Network")]
Balanced = Annotated[bool, Option("--balanced", help="Let rare classes count as much as common ones.")]
Tokenizer = Annotated[str | None, Option(help="As in `natmal tokenize`.", rich_help_panel=tokenizer_options.TOKENS)]


def _train(task: Any, data: Any, output: Path, json: bool, unlabelled: Any = None, **reading: Any) -> None:
    """Whatever can be refused is, before the data is read."""
    started, more = time.perf_counter(), [natmal.TextSource(unlabelled)] if unlabelled else []
    task.prepare()
    starts = (Path(each) for name in ("vectors", "language_model") if (each := getattr(task, name, None)))
    check_output(output, [*starts, *(file for each in (natmal.TextSource(data), *more) for file in each.files)])
    rows, answers = task.read_examples(natmal.TextSource(data, **reading), "train")
    task.fit(rows, answers, *more).save(output)
    print_result(
        {"file": str(output), "rows": len(rows), **task.describe(), "seconds": time.perf_counter() - started}, json
    )


@with_settings(of.ClassifierSettings)
def classifier(
    settings: dict[str, Any],
    data: shared.Data,
    output: shared.Output,
    balanced: Balanced = False,
    unlabelled: Unlabelled = None,
    tokenizer: Tokenizer = None,
    tags: tokenizer_options.Tags = False,
    keep_pos: tokenizer_options.KeepPos = "",
    drop_pos: tokenizer_options.DropPos = "",
    user_words: tokenizer_options.UserWords = None,
    text_column: shared.TextColumn = None,
    label_column: shared.LabelColumn = None,
    label_separator: shared.LabelSeparator = None,
    encoding: shared.Encoding = None,
    sheet: shared.Sheet = None,
    json: shared.Json = False,
) -> None:
    """Train a classifier on labelled text.

    Example: natmal train classifier reviews.csv -o sentiment.natmal
    """
    if tokenizer or tags or keep_pos or drop_pos or user_words:
        settings["tokenizer"] = tokenizer_options.tokenizer_from(
            tokenizer or "auto", tags, keep_pos, drop_pos, user_words
        )
    task = natmal.Classifier(**settings, class_weight="balanced" if balanced else None)
    check_output(output, [user_words])
    _train(task, data, output, json, unlabelled, **shared.reading_options(locals()))


@with_settings(of.TaggerSettings)
def tagger(
    settings: dict[str, Any],
    data: Annotated[list[str], Argument(metavar="DATA", help="CoNLL-U, or a token and its tag on each line.")],
    output: shared.Output,
    unlabelled: Unlabelled = None,
    tokenizer: Tokenizer = None,
    text_column: shared.TextColumn = None,
    label_column: shared.LabelColumn = None,
    encoding: shared.Encoding = None,
    json: shared.Json = False,
) -> None:
    """Train a tagger of parts of speech or named entities.

    Example: natmal train tagger train.conllu -o pos.natmal
    """
    task = natmal.Tagger(**settings, tokenizer=tokenizer)
    _train(task, data, output, json, unlabelled, **shared.reading_options(locals()))


@with_settings(of.Seq2SeqSettings)
def seq2seq(
    settings: dict[str, Any],
    data: Annotated[list[str], Argument(metavar="DATA", help="Tables of sources and targets.")],
    output: shared.Output,
    unlabelled: Unlabelled = None,
    tokenizer: Tokenizer = None,
    text_column: shared.TextColumn = None,
    label_column: shared.LabelColumn = None,
    encoding: shared.Encoding = None,
    sheet: shared.Sheet = None,
    json: shared.Json = False,
) -> None:
    """Train a model that writes a text for a text, an image or frames.

    Example: natmal train seq2seq pairs.tsv -o translator.natmal
    """
    task = natmal.Seq2Seq(**settings, tokenizer=tokenizer)
    _train(task, data, output, json, unlabelled, **shared.reading_options(locals()))


@with_settings(of.LanguageModelSettings)
def lm(
    settings: dict[str, Any],
    data: shared.Data,
    output: shared.Output,
    tokenizer: Tokenizer = None,
    text_column: shared.TextColumn = None,
    label_column: shared.LabelColumn = None,
    encoding: shared.Encoding = None,
    sheet: shared.Sheet = None,
    prose: shared.Prose = False,
    json: shared.Json = False,
) -> None:
    """Train a language model. With --label-column, it also learns to write for each label.

    Example: natmal train lm reviews.csv -o writer.natmal --label-column label
    """
    task = natmal.LanguageModel(**settings, tokenizer=tokenizer)
    _train(task, data, output, json, **shared.reading_options(locals()))


@with_settings(of.ImageSettings)
def images(
    settings: dict[str, Any],
    data: Annotated[Path, Argument(metavar="DATA", help="A folder for each class, a .npz file, or a table of paths.")],
    output: shared.Output,
    balanced: Balanced = False,
    text_column: shared.TextColumn = None,
    label_column: shared.LabelColumn = None,
    encoding: shared.Encoding = None,
    sheet: shared.Sheet = None,
    json: shared.Json = False,
) -> None:
    """Train a classifier of images.

    Example: natmal train images photos -o photos.natmal
    """
    task = natmal.ImageClassifier(**settings, class_weight="balanced" if balanced else None)
    _train(task, data, output, json, **shared.reading_options(locals()))
