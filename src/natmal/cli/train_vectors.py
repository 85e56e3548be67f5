"""``natmal train vectors``"""

import dataclasses
import time
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from natmal.cli import options as shared
from natmal.cli.opening import check_output
from natmal.cli.printing import print_result
from natmal.cli.reading_options import ReadingTexts
from natmal.cli.tokenizer_options import TokenizerOptions
from natmal.errors import InputError
from natmal.vectors.presets import PRESETS

_NGRAMS, _LONG = "fastText", "Long runs"
_NEGATIVES = 5
_WORD_VECTOR_KINDS = ("vectors", "subword_vectors", "word2vec", "fasttext", "glove")


class VectorModel(StrEnum):
    word2vec = "word2vec"
    fasttext = "fasttext"
    glove = "glove"


class Loss(StrEnum):
    ns = "ns"
    hs = "hs"
    softmax = "softmax"


_PRESET_OF = {VectorModel.word2vec: "skipgram", VectorModel.fasttext: "korean", VectorModel.glove: "glove"}


def _option_from_preset(help: str, setting: str) -> Any:
    """An option whose default depends on ``--model``."""
    word2vec, fasttext, glove = (PRESETS[_PRESET_OF[model]].settings.get(setting) for model in VectorModel)
    return Option(help=help, show_default=f"{word2vec}; fasttext {fasttext}" + (f"; glove {glove}" if glove else ""))


def _can_be_trained_in_place(path: Path) -> bool:
    """Whether nothing is lost if new word vectors replace this file. A classifier, for one, holds much else."""
    from natmal import load

    return path.suffix == ".natmal" and load(path, mmap="r").kind in _WORD_VECTOR_KINDS


def vectors(
    data: shared.Data,
    output: shared.Output,
    model: Annotated[
        VectorModel, Option(case_sensitive=False, help="fasttext also has vectors for unseen words.")
    ] = VectorModel.word2vec,
    cbow: Annotated[bool, Option("--cbow/--skipgram", help="CBOW is worse for rare words.")] = False,
    loss: Annotated[
        Loss, Option(case_sensitive=False, help="Negative sampling, hierarchical or full softmax.")
    ] = Loss.ns,
    dim: Annotated[int | None, _option_from_preset("Numbers in a vector.", "vector_size")] = None,
    window: Annotated[int | None, _option_from_preset("Neighbours on each side.", "window")] = None,
    epochs: Annotated[int | None, _option_from_preset("Passes over the text.", "epochs")] = None,
    min_count: Annotated[int, Option(help="Rarer words are left out.")] = 5,
    max_words: Annotated[int | None, Option(min=1, help="Keep at most this many words.")] = None,
    negative: Annotated[int, Option(help="Negatives for each prediction.")] = _NEGATIVES,
    sample: Annotated[
        float | None, _option_from_preset("Words above this share of the text are thinned out.", "sample")
    ] = None,
    rate: Annotated[float | None, _option_from_preset("The first learning rate.", "alpha")] = None,
    blend: Annotated[
        bool | None, Option(help="Finish by adding the context vectors.", show_default="for fasttext")
    ] = None,
    vectors: Annotated[Path | None, Option(help="Start from this vector file.")] = None,
    freeze: Annotated[bool, Option("--freeze", help="Leave the vectors from --vectors as they are.")] = False,
    subwords: Annotated[str | None, Option(help="syllable, jamo or syllable+jamo.", rich_help_panel=_NGRAMS)] = None,
    min_n: Annotated[int | None, Option(help="The shortest n-gram.", rich_help_panel=_NGRAMS)] = None,
    max_n: Annotated[int | None, Option(help="The longest n-gram.", rich_help_panel=_NGRAMS)] = None,
    bucket: Annotated[int | None, Option(help="Hash buckets.", rich_help_panel=_NGRAMS)] = None,
    x_max: Annotated[
        float | None,
        Option(help="The count from which a pair has full weight.", show_default="10", rich_help_panel="GloVe"),
    ] = None,
    cache: Annotated[Path | None, Option(help="A folder that keeps the tokenised text for the next run.")] = None,
    deterministic: Annotated[
        bool, Option(help="Give the same bytes for the same data, seed and workers.", rich_help_panel=_LONG)
    ] = False,
    checkpoint: Annotated[
        Path | None, Option(help="A folder that keeps the state of training.", rich_help_panel=_LONG)
    ] = None,
    resume: Annotated[bool, Option("--resume", help="Go on from the checkpoint.", rich_help_panel=_LONG)] = False,
    device: Annotated[str, Option(help="cpu, or cuda for an NVIDIA GPU.")] = "cpu",
    cluster: shared.Cluster = None,
    *,
    tokenizing: TokenizerOptions,
    mask_identifiers: Annotated[
        bool,
        Option(
            "--mask-identifiers/--keep-identifiers",
            help="Read each phone number, e-mail address and long number as one token of its kind.",
        ),
    ] = True,
    reading: ReadingTexts,
    seed: shared.Seed = 1,
    workers: shared.Workers = -1,
    json: shared.Json = False,
) -> None:
    """Train word vectors on raw text.

    Example: natmal train vectors reviews.csv -o reviews.natmal
    """
    from natmal import TextSource
    from natmal.models.from_preset import train_vectors

    started = time.perf_counter()
    is_tokenized = (tokenizing.tokenizer or "").lower() == "whitespace"
    source = TextSource(data, **dataclasses.asdict(reading), tokenized=is_tokenized)
    check_output(output, [*source.files, tokenizing.user_words])
    if vectors and not _can_be_trained_in_place(vectors):
        check_output(output, [vectors])
    ngrams = {"subwords": subwords, "min_n": min_n, "max_n": max_n, "bucket": bucket}
    if model is not VectorModel.fasttext and any(value is not None for value in ngrams.values()):
        raise InputError("--subwords, --min-n, --max-n and --bucket need --model fasttext")
    if blend and (freeze or loss is Loss.hs):
        raise InputError("--blend does not go with --freeze or --loss hs")
    if x_max is not None and model is not VectorModel.glove:
        raise InputError("--x-max needs --model glove")
    given = {"vector_size": dim, "window": window, "epochs": epochs, "sample": sample, "alpha": rate, "x_max": x_max}
    settings: dict[str, Any] = {name: value for name, value in (given | ngrams).items() if value is not None}
    if model is VectorModel.glove:
        not_for_glove = {
            "--cbow": cbow,
            "--loss": loss is not Loss.ns,
            "--negative": negative != _NEGATIVES,
            "--sample": sample is not None,
            "--blend": blend,
            "--vectors": vectors,
            "--freeze": freeze,
            "--checkpoint": checkpoint,
            "--resume": resume,
            "--device": device != "cpu",
        }
        if refused := [option for option, is_given in not_for_glove.items() if is_given]:
            raise InputError(f"--model glove does not take {' or '.join(refused)}")
    else:
        settings |= {
            "sg": int(not cbow),
            "loss": loss.value,
            "negative": negative,
            "vectors": vectors,
            "freeze": freeze,
            "device": device,
            "deterministic": deterministic,
            "checkpoint": checkpoint,
            "resume": resume,
        }
    trained = train_vectors(
        source,
        _PRESET_OF[model],
        blend=blend,
        tokenizer=tokenizing.make(),
        mask_identifiers=mask_identifiers,
        min_count=min_count,
        max_final_vocab=max_words,
        cache=cache,
        client=cluster,
        seed=seed,
        workers=workers,
        **settings,
    )
    trained.save(output)
    sizes = {"texts": trained.corpus_count, "tokens": trained.corpus_total_words, "words": len(trained.wv)}
    print_result(
        {"model": str(output), **sizes, "loss": trained.history, "seconds": time.perf_counter() - started}, json
    )
