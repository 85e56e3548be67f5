"""``natmal train``"""

import time
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

from natmal.cli import options as shared
from natmal.cli.printing import print_result
from natmal.errors import InputError

app = typer.Typer(help="Train a model and save it to one file.", no_args_is_help=True)
_NGRAMS = "fastText"


class VectorModel(StrEnum):
    word2vec = "word2vec"
    fasttext = "fasttext"


class Loss(StrEnum):
    ns = "ns"
    hs = "hs"
    softmax = "softmax"


# The command's fastText settings, which measure best on Korean. The class keeps gensim's.
KOREAN_FASTTEXT: dict[str, Any] = {"subwords": "syllable+jamo", "min_n": 1, "max_n": 4, "bucket": 2**31 - 1}
_NGRAM_DEFAULTS = {"jamo": {"min_n": 3, "max_n": 6}, "syllable": {"bucket": 2_000_000}}  # the latter fits a .bin file


@app.command(epilog="Example: natmal train vectors reviews.csv -o reviews.natmal")
def vectors(
    data: shared.Data,
    output: shared.Output,
    model: Annotated[VectorModel, Option(case_sensitive=False, help="fasttext also has vectors for unseen words.")] = VectorModel.word2vec,
    cbow: Annotated[bool, Option("--cbow/--skipgram", help="CBOW is worse for rare words.")] = False,
    loss: Annotated[Loss, Option(case_sensitive=False, help="Negative sampling, hierarchical or full softmax.")] = Loss.ns,
    dim: Annotated[int, Option(help="Numbers in a vector.")] = 100,
    window: Annotated[int, Option(help="Neighbours on each side.")] = 5,
    epochs: Annotated[int, Option(min=1, help="Passes over the text.")] = 5,
    min_count: Annotated[int, Option(help="Rarer words are left out.")] = 5,
    max_words: Annotated[int | None, Option(min=1, help="Keep at most this many words.")] = None,
    negative: Annotated[int, Option(help="Negatives for each prediction.")] = 5,
    sample: Annotated[float, Option(help="Words above this share of the text are thinned out; 0 keeps all.")] = 1e-3,
    rate: Annotated[float, Option(help="The first learning rate.")] = 0.025,
    vectors: Annotated[Path | None, Option(help="Start from this vector file.")] = None,
    freeze: Annotated[bool, Option("--freeze", help="Leave the vectors from --vectors as they are.")] = False,
    subwords: Annotated[str | None, Option(help="syllable, jamo or syllable+jamo.", rich_help_panel=_NGRAMS)] = None,
    min_n: Annotated[int | None, Option(help="The shortest n-gram.", rich_help_panel=_NGRAMS)] = None,
    max_n: Annotated[int | None, Option(help="The longest n-gram.", rich_help_panel=_NGRAMS)] = None,
    bucket: Annotated[int | None, Option(help="Hash buckets.", rich_help_panel=_NGRAMS)] = None,
    cache: Annotated[Path | None, Option(help="A folder that keeps the tokenised text for the next run.")] = None,
    tokenizer: shared.TokenizerName = "auto",
    tags: shared.Tags = False,
    keep_pos: shared.KeepPos = "",
    drop_pos: shared.DropPos = "",
    user_words: shared.UserWords = None,
    text_column: shared.TextColumn = None,
    encoding: shared.Encoding = None,
    sheet: shared.Sheet = None,
    prose: shared.Prose = False,
    seed: shared.Seed = 1,
    workers: shared.Workers = -1,
    json: shared.Json = False,
) -> None:
    """Train word vectors on raw text."""
    from natmal import FastText, TextSource, Word2Vec

    started = time.perf_counter()
    source = TextSource(data, text_column, encoding=encoding, sheet=sheet, prose=prose)
    shared.check_output(output, [*source.files, user_words])
    given = {"subwords": subwords, "min_n": min_n, "max_n": max_n, "bucket": bucket}
    ngrams = {name: value for name, value in given.items() if value is not None}
    if model is VectorModel.fasttext:
        ngrams = KOREAN_FASTTEXT | _NGRAM_DEFAULTS.get(subwords or "", {}) | ngrams
    elif ngrams:
        raise InputError("--subwords, --min-n, --max-n and --bucket need --model fasttext")
    trained = (FastText if model is VectorModel.fasttext else Word2Vec)(
        source,
        tokenizer=shared.tokenizer_from(tokenizer, tags, keep_pos, drop_pos, user_words),
        sg=int(not cbow),
        loss=loss.value,
        vector_size=dim,
        window=window,
        epochs=epochs,
        min_count=min_count,
        max_final_vocab=max_words,
        negative=negative,
        sample=sample,
        alpha=rate,
        vectors=vectors,
        freeze=freeze,
        cache=cache,
        seed=seed,
        workers=workers,
        **ngrams,
    )
    trained.save(output)
    sizes = {"texts": trained.corpus_count, "tokens": trained.corpus_total_words, "words": len(trained.wv)}
    print_result({"model": str(output), **sizes, "loss": trained.history, "seconds": time.perf_counter() - started}, json)
