"""Word2Vec, with gensim's interface."""

import os
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np

from natmal._support.arrays import Array, aligned_zeros, padded
from natmal._support.files import PathLike, is_path
from natmal._support.memory import return_freed_memory
from natmal._support.parallel import worker_count
from natmal._support.progress import note
from natmal.corpus.cache import encode_cached
from natmal.corpus.encode import encode
from natmal.corpus.encoded import Corpus
from natmal.corpus.shards import Shards
from natmal.errors import ArgumentError, InputError, TrainingError
from natmal.formats.saving import load
from natmal.kernels.records import Bags
from natmal.models import likelihood
from natmal.models.callbacks import CallbackAny2Vec
from natmal.models.keyedvectors import KeyedVectors
from natmal.models.state import ModelState
from natmal.readers.line_sentences import MAX_WORDS_IN_BATCH, LineSentence, PathLineSentences, Text8Corpus
from natmal.readers.sources import TextSource
from natmal.text import TokenizerLike, make_tokenizer
from natmal.training.checkpoints import check_checkpoint
from natmal.training.matrices import check_shape, lent
from natmal.training.plans import Settings
from natmal.training.vector_trainer import Schedule, VectorTrainer, make_tables, plain_bags
from natmal.training.worker import Outcome, Weights
from natmal.vocab.selection import Counted, Selection, TrimRule, Waiting

__all__ = [
    "FAST_VERSION",
    "MAX_WORDS_IN_BATCH",
    "KeyedVectors",
    "LineSentence",
    "PathLineSentences",
    "Text8Corpus",
    "Word2Vec",
]

FAST_VERSION = 1  # programs check that this is not -1, gensim's sign of its slow fallback
Sentences = Iterable[Any] | PathLike | None
CorpusFile = PathLike | TextSource | None


class Word2Vec(ModelState):
    """Word vectors by CBOW (``sg=0``) or skip-gram (``sg=1``). Given a corpus, the constructor trains on it.

    A corpus is any iterable of token lists, read once; a path or a ``TextSource``; or, with ``tokenizer``,
    an iterable of raw strings. The arguments up to ``shrink_windows`` are gensim's; ``workers=-1`` is all cores.

    ``loss`` is ``"ns"``, ``"hs"`` or ``"softmax"``, in place of ``hs`` and ``negative``. ``vectors`` is a
    vector file or KeyedVectors to start from, and ``freeze`` keeps those rows as they are. ``cache`` is a folder
    in which encoded files are kept for later runs. ``history`` holds each epoch's mean loss.

    ``deterministic`` gives the same bytes for the same data, seed and workers. ``checkpoint`` is a folder that keeps
    the state of training, from which ``resume`` goes on. ``client`` is a Dask client or a scheduler's address.
    """

    kind = "word2vec"

    def __init__(
        self,
        sentences: Sentences = None,
        corpus_file: CorpusFile = None,
        vector_size: int = 100,
        alpha: float = 0.025,
        window: int = 5,
        min_count: int = 5,
        max_vocab_size: int | None = None,
        sample: float = 1e-3,
        seed: int = 1,
        workers: int = -1,
        min_alpha: float = 0.0001,
        sg: int = 0,
        hs: int = 0,
        negative: int = 5,
        ns_exponent: float = 0.75,
        cbow_mean: int = 1,
        hashfxn: Callable[[Any], int] = hash,
        epochs: int = 5,
        null_word: int = 0,
        trim_rule: TrimRule | None = None,
        sorted_vocab: int = 1,
        batch_words: int = MAX_WORDS_IN_BATCH,
        compute_loss: bool = False,
        callbacks: Iterable[CallbackAny2Vec] = (),
        comment: str | None = None,
        max_final_vocab: int | None = None,
        shrink_windows: bool = True,
        *,
        loss: str | None = None,
        tokenizer: TokenizerLike | None = None,
        vectors: PathLike | KeyedVectors | None = None,
        freeze: bool = False,
        cache: PathLike | None = None,
        deterministic: bool = False,
        checkpoint: PathLike | None = None,
        resume: bool = False,
        client: Any = None,
    ) -> None:
        given = dict(locals())
        super().__init__(**{name: given[name] for name in given.keys() & ModelState.__dataclass_fields__.keys()})
        self.workers, self.hashfxn, self.cache = worker_count(workers), hashfxn, cache
        self.checkpoint, self.resume, self.client = checkpoint, resume, client
        check_checkpoint(checkpoint, resume)
        self.total_train_time = 0.0
        self.wv = self._new_vectors()
        self.wv.tokenizer = None if tokenizer is None else make_tokenizer(tokenizer)
        self._started = vectors is not None
        self._seen: Counted | None = None
        self._read_once: tuple[object, Corpus | Shards] | None = None
        if self.hs and self.negative and (sentences is not None or corpus_file is not None):
            note("hs=1 with negative sampling trains both losses; for the tree alone, set negative=0")
        if vectors is not None:
            self._start_from((load(vectors) if isinstance(vectors, str | os.PathLike) else vectors).wv, freeze)
        if sentences is not None or corpus_file is not None:
            corpus = self._encode(sentences, corpus_file)
            self._count(corpus)
            self.prepare_vocab(trim_rule=trim_rule)
            self._train(corpus, callbacks)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_read_once": None, "client": None}

    def _start_from(self, start: KeyedVectors, freeze: bool) -> None:
        """All of its words enter the vocabulary, with no counts until a corpus gives them some."""
        self.vector_size = start.vector_size
        self._adopt(
            Selection(list(start.key_to_index), np.zeros(len(start.key_to_index), np.int64), Waiting(), 0, 0),
            update=False,
        )
        self.wv.adopt(start, lockf=0.0 if freeze else 1.0)
        self.wv.tokenizer = self.tokenizer or start.tokenizer

    def _encode(self, sentences: Sentences, corpus_file: CorpusFile) -> Corpus | Shards:
        if (sentences is None) == (corpus_file is None):
            raise ArgumentError("Give either sentences or corpus_file, not both or neither")
        if corpus_file is not None and not (is_path(corpus_file) or isinstance(corpus_file, TextSource)):
            raise ArgumentError(f"corpus_file is a path, not a {type(corpus_file).__name__}")
        source: Any = sentences if corpus_file is None else corpus_file
        if self._read_once and self._read_once[0] is source:
            return self._read_once[1]
        given, tokenizer = source, self.tokenizer
        if is_path(source):
            source = TextSource(source)
        elif isinstance(source, LineSentence) and (tokenizer is None or tokenizer.name == "whitespace"):
            source = source.as_text() or source
        workers = worker_count(self.workers)
        corpus: Corpus | Shards
        if self.client is not None:
            corpus = Shards(self.client, source, tokenizer)
        else:
            cached = self.cache and encode_cached(source, tokenizer, workers, self.cache)
            corpus = cached or encode(source, tokenizer, workers)
        if corpus.empty_sentences and corpus.tokenizer:
            note(f"{corpus.empty_sentences:,} of {corpus.sentences:,} texts are empty")
        self.wv.tokenizer = corpus.tokenizer
        once = source.is_stream if isinstance(source, TextSource) else isinstance(source, Iterator)
        self._read_once = (given, corpus) if once else None  # kept for train, after build_vocab
        return corpus

    def _count(self, corpus: Corpus | Shards) -> None:
        self._seen = Counted(corpus.words, corpus.counts)
        self.corpus_count, self.corpus_total_words = (
            corpus.sentences - corpus.empty_sentences * bool(corpus.tokenizer),
            corpus.size,
        )

    @property
    def raw_vocab(self) -> dict[Any, int]:
        """Counts of all words, between ``scan_vocab`` and ``prepare_vocab`` or if they were asked to be kept."""
        return dict(zip(self._seen.words, self._seen.counts.tolist(), strict=True)) if self._seen else {}

    def scan_vocab(
        self,
        corpus_iterable: Sentences = None,
        corpus_file: CorpusFile = None,
        progress_per: int = 10_000,
        workers: int | None = None,
        trim_rule: TrimRule | None = None,
    ) -> tuple[int, int]:
        """Count the corpus; return (words, sentences)."""
        self._count(self._encode(corpus_iterable, corpus_file))
        return self.corpus_total_words, self.corpus_count

    def prepare_vocab(
        self,
        update: bool = False,
        keep_raw_vocab: bool = False,
        trim_rule: TrimRule | None = None,
        min_count: int | None = None,
        sample: float | None = None,
        dry_run: bool = False,
    ) -> dict[str, int]:
        """Choose the vocabulary from what was counted, and give it weights unless ``dry_run``."""
        min_count, sample = (
            self.min_count if min_count is None else min_count,
            self.sample if sample is None else sample,
        )
        update = update or (self._started and not self.train_count)
        selection = self._select(self._seen or Counted([], np.zeros(0, np.int64)), update, trim_rule, min_count)
        if not dry_run:
            if self.train_count and not update:
                note("The model starts again with new weights. To add to a trained one, pass update=True")
            self.min_count, self.sample = min_count, sample
            self._seen = self._seen if keep_raw_vocab else None
            self._adopt(selection, update)
        return self._report(selection, sample)

    def build_vocab(
        self,
        corpus_iterable: Sentences = None,
        corpus_file: CorpusFile = None,
        update: bool = False,
        progress_per: int = 10_000,
        keep_raw_vocab: bool = False,
        trim_rule: TrimRule | None = None,
        **kwargs: Any,
    ) -> None:
        """With ``update``, new words are added, and counts add up across calls until a word reaches ``min_count``."""
        self.scan_vocab(corpus_iterable, corpus_file)
        self.prepare_vocab(update, keep_raw_vocab, trim_rule, **kwargs)

    def build_vocab_from_freq(
        self,
        word_freq: Mapping[Any, int],
        keep_raw_vocab: bool = False,
        corpus_count: int | None = None,
        trim_rule: TrimRule | None = None,
        update: bool = False,
    ) -> None:
        self._seen = Counted(list(word_freq), np.array(list(word_freq.values()), np.int64))
        self.corpus_count, self.corpus_total_words = corpus_count or 0, int(self._seen.counts.sum())
        self.prepare_vocab(update, keep_raw_vocab, trim_rule)

    def reset_from(self, other_model: "Word2Vec") -> None:
        """Take another model's vocabulary, with new weights."""
        words = other_model.wv
        self._adopt(
            Selection(list(words.index_to_key), words.counts.copy(), other_model._waiting, self.min_count, 0),
            update=False,
        )
        self.corpus_count, self.corpus_total_words = other_model.corpus_count, other_model.corpus_total_words

    def train(
        self,
        corpus_iterable: Sentences = None,
        corpus_file: CorpusFile = None,
        total_examples: int | None = None,
        total_words: int | None = None,
        epochs: int | None = None,
        start_alpha: float | None = None,
        end_alpha: float | None = None,
        word_count: int = 0,
        queue_factor: int = 2,
        report_delay: float = 1.0,
        compute_loss: bool = False,
        callbacks: Iterable[CallbackAny2Vec] = (),
        **kwargs: Any,
    ) -> tuple[int, int]:
        """Train on the corpus; return (words trained on, words read). The corpus's size is measured, not trusted."""
        if epochs is None or (total_examples is None and total_words is None):
            raise InputError(
                "As in gensim, train needs its sizes: total_examples=model.corpus_count, epochs=model.epochs"
            )
        self.alpha = self.alpha if start_alpha is None else start_alpha
        self.min_alpha = self.min_alpha if end_alpha is None else end_alpha
        self.epochs, self.compute_loss = epochs, compute_loss
        return self._train(self._encode(corpus_iterable, corpus_file), callbacks)

    def _inputs(self) -> tuple[int, Bags]:
        """The number of input rows, and each word's bag of them."""
        return len(self.wv), plain_bags(self.wv.locks())

    def _trainer(self, corpus: Corpus | Shards, stack: ExitStack) -> VectorTrainer:
        self._check_settings()
        self._fit_outputs()
        rows, bags = self._inputs()
        softmax, columns = self.loss == "softmax", self.wv.vector_size
        # Laying out every row for the kernels would take longer than a short text's training.
        short = isinstance(corpus, Corpus) and not softmax and 4 * corpus.size * self.epochs < len(self.wv)

        def borrow(owner: object, name: str, rows: int, used: object) -> Array:
            if not used:
                return aligned_zeros(0, padded(columns))
            check_shape(getattr(owner, name), (rows, columns), name)
            return stack.enter_context(lent(owner, name, short))

        tree = self.tree if self.hs else None
        if len(self.wv.counts) != len(self.wv) or (tree and len(tree.leaves) != len(self.wv)):
            raise TrainingError("Words were added to wv directly. Call build_vocab(..., update=True) before training")
        alias = self._noise.table(self.wv.counts, self.ns_exponent)
        tables = make_tables(corpus, self.wv.key_to_index, self.wv.counts, bags, tree, self.sample, alias)
        if not short:
            return_freed_memory()
        weights = Weights(
            borrow(self.wv.store, "weights", rows, True),
            borrow(self, "syn1neg", len(self.wv), self.negative or softmax),
            borrow(self, "syn1", len(self.wv), self.hs and not softmax),
        )
        negative = 0 if softmax else self.negative
        settings = Settings(
            bool(self.sg), bool(self.cbow_mean), self.window, bool(self.shrink_windows), negative, softmax
        )
        schedule = Schedule(self.epochs, self.alpha, self.min_alpha, self._seed(1, self.train_count))
        return VectorTrainer(
            corpus, weights, tables, settings, schedule, worker_count(self.workers), self.deterministic
        )

    def _train(self, corpus: Corpus | Shards, callbacks: Iterable[CallbackAny2Vec]) -> tuple[int, int]:
        if not len(self.wv):
            if corpus.size and not self.effective_min_count:
                raise TrainingError("Call build_vocab before train")
            cause = f"No word occurs min_count={self.min_count} times" if corpus.size else "The corpus has no words"
            raise TrainingError(f"The vocabulary is empty. {cause}")
        callbacks, started = list(callbacks), time.perf_counter()

        def announce(event: str) -> None:
            self.wv.store.changed()
            for callback in callbacks:
                getattr(callback, event)(self)

        def record(epoch: Outcome) -> int:
            self.history.append(epoch.mean_loss)
            self.running_training_loss += epoch.loss
            return epoch.words

        check_checkpoint(self.checkpoint, self.resume)
        self.running_training_loss = 0.0
        announce("on_train_begin")
        with ExitStack() as stack:
            stack.callback(self.wv.store.changed)
            trainer, earlier = self._trainer(corpus, stack), []
            if self.checkpoint:  # a program that calls train several times resumes each call
                earlier = trainer.keep_state_in(
                    Path(self.checkpoint) / f"vectors{self.train_count}.checkpoint", self.resume
                )
            trained, epochs = sum(map(record, earlier)), trainer.epochs()
            stack.callback(epochs.close)
            for _ in range(len(earlier), self.epochs):
                announce("on_epoch_begin")
                try:
                    epoch = next(epochs)
                except TrainingError:
                    self._diverged = True
                    raise
                trained += record(epoch)
                announce("on_epoch_end")
        if self.epochs and not self.running_training_loss:
            note("Nothing was trained: no text has two words of the vocabulary left after subsampling")
        self.train_count += 1
        self.total_train_time += time.perf_counter() - started
        announce("on_train_end")
        return trained, corpus.size * self.epochs

    def blend_contexts(self, share: float = 0.5) -> None:
        """Centre the vectors, and add ``share`` of each word's output vector. Call it when training is over.

        Words then come close for standing near each other too, not only for standing in the same places
        (Levy, Goldberg and Dagan, 2015). On a corpus of modest size that helps analogies.
        """
        if self.syn1neg is None:
            raise TrainingError("blend_contexts needs a model trained with negative sampling or softmax")
        mean, contexts = self.wv.store.vectors.mean(axis=0), self.syn1neg - self.syn1neg.mean(axis=0)
        self.wv.store.weights[:] -= mean
        self.wv.store.changed()
        self.wv.store.overwrite(np.arange(len(self.wv)), self.wv.store.vectors + share * contexts)

    def get_latest_training_loss(self) -> float:
        """The loss summed over the present or last call of ``train``."""
        return self.running_training_loss

    def predict_output_word(self, context_words_list: Sequence[Any], topn: int = 10) -> list[tuple[Any, float]] | None:
        """The likeliest words amid these; None if none of them is known."""
        return likelihood.likeliest_words(self, context_words_list, topn)

    def score(
        self,
        sentences: Iterable[Any],
        total_sentences: int = 1_000_000,
        chunksize: int = 100,
        queue_factor: int = 2,
        report_delay: int = 1,
    ) -> Array:
        """The log probability of each of the first ``total_sentences`` sentences. Needs ``hs=1``."""
        return likelihood.log_probabilities(self, sentences, total_sentences)

    def init_sims(self, replace: bool = False) -> None:
        self.wv.init_sims(replace)
