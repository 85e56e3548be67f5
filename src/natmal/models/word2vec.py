"""Word2Vec, with gensim's interface. The work is done in ``natmal.vectors`` and ``natmal.training``."""

import operator
import os
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, ClassVar, Self

import numpy as np

from natmal._support.arrays import Array
from natmal._support.files import PathLike, is_path
from natmal._support.parallel import worker_count
from natmal._support.progress import note
from natmal.corpus.encoded import Corpus
from natmal.errors import ArgumentError, InputError, TrainingError
from natmal.formats.record import Record
from natmal.formats.saving import Saveable, load
from natmal.models.callbacks import CallbackAny2Vec
from natmal.models.keyedvectors import KeyedVectors
from natmal.readers.line_sentences import MAX_WORDS_IN_BATCH, LineSentence, PathLineSentences, Text8Corpus
from natmal.readers.sources import TextSource
from natmal.text import Tokenizer, TokenizerLike, make_tokenizer
from natmal.text.masked import for_raw_text, unmasked
from natmal.training.checkpoints import check_checkpoint
from natmal.training.corpus_reader import CorpusReader, Pass
from natmal.training.gpu.device import Gpu, gpu_for
from natmal.training.passes import Passes
from natmal.vectors import likelihood
from natmal.vectors.hyperparameters import Hyperparameters
from natmal.vectors.training_run import TrainingRun
from natmal.vectors.vector_model import VectorModel, vocabulary_report
from natmal.vocab.distributions import noise_distribution
from natmal.vocab.selection import Counted, RareCounts, Selection, TrimRule
from natmal.vocab.tree import Tree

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
_RENAMED_IN_GENSIM_4 = {"size": "vector_size", "iter": "epochs"}
_NOTHING_COUNTED = Counted([], np.zeros(0, np.int64))


def forwarded(path: str) -> Any:
    """A property that gets and sets an attribute of one of the model's parts."""
    owner, _, name = path.rpartition(".")

    def assign(self: object, value: object) -> None:
        setattr(operator.attrgetter(owner)(self), name, value)

    return property(operator.attrgetter(path), assign)


class Word2Vec(Saveable):
    """Word vectors by CBOW or skip-gram. Given a corpus, the constructor trains on it.

    The arguments up to ``shrink_windows`` are gensim's, and most stay as attributes of the same names.

    Args:
        sentences: Lists of tokens; a path or a ``TextSource``; or, with ``tokenizer``, raw strings. A generator works.
            A corpus that changes from pass to pass is trained on each pass's data.
        corpus_file: A path or a ``TextSource``, in place of ``sentences``.
        vector_size: The number of dimensions.
        alpha: The first learning rate.
        window: The most neighbours on each side of a word.
        min_count: Rarer words are left out.
        max_vocab_size: Keep about this many of the most frequent words.
        sample: Words above this share of the text are thinned out; 0 keeps all.
        seed: The seed of all random choices; None takes a new one.
        workers: The number of threads; -1 is all cores.
        min_alpha: The last learning rate.
        sg: 1 for skip-gram, 0 for CBOW.
        hs: 1 for hierarchical softmax. Set ``negative=0`` to train it alone.
        negative: Negatives for each prediction; 0 turns negative sampling off.
        ns_exponent: Negatives are drawn by their count to this power.
        cbow_mean: 1 if CBOW takes the mean of the neighbours, 0 for their sum.
        hashfxn: Unused, as in gensim.
        epochs: Passes over the corpus.
        null_word: Unused.
        trim_rule: A function of (word, count, min_count) that gives one of ``natmal.utils``'s ``RULE_`` constants.
        sorted_vocab: 1 to number the words from the most frequent down, 0 in the order first seen.
        batch_words: Unused.
        compute_loss: Unused: the loss is always computed.
        callbacks: ``CallbackAny2Vec`` objects.
        comment: Any text, which is saved with the model.
        max_final_vocab: Keep at most this many words.
        shrink_windows: Whether each window's size is drawn from 1 to ``window``, so that near words count more.
        loss: ``"ns"``, ``"hs"`` or ``"softmax"``, in place of ``hs`` and ``negative``.
        tokenizer: What cuts raw strings: a name such as ``"auto"``, a tokenizer or a function.
        vectors: A vector file or ``KeyedVectors`` to start from.
        freeze: Keep those vectors as they are.
        cache: A folder in which encoded files are kept for later runs.
        deterministic: Give the same bytes for the same data, seed and workers. Only one thread then trains.
        checkpoint: A folder that keeps the state of training.
        resume: Go on from that state.
        client: A Dask client or a scheduler's address, whose workers read and tokenise the files.
        keep_rare_counts: Save the counts of the words under ``min_count`` too, so that they go on adding up in the
            updates of a loaded model. Whoever has the file can then test whether a word was in the corpus.
        mask_identifiers: Whether each phone number, e-mail address and long number in raw text becomes one token of
            its kind. Token lists, and text for the ``whitespace`` tokenizer, stay as they are.
        device: ``"cuda"`` trains on an NVIDIA GPU, with the ``gpu`` extra and negative sampling. It is not saved.
        **unknown: Refused, with today's name for an argument of gensim 3.

    Attributes:
        wv: The word vectors.
        history: Each epoch's mean loss.

    Example:
        >>> import natmal
        >>> texts, _ = natmal.datasets.sample()
        >>> model = Word2Vec(texts, tokenizer="auto", sg=1, vector_size=32, min_count=2)
        >>> model.wv["배우"].shape
        (32,)
    """

    kind = "word2vec"
    serves = ("similar", "embed")
    _vectors_class: ClassVar[type[KeyedVectors]] = KeyedVectors
    _tagged: ClassVar[bool] = False
    # Saved attributes that exist only for gensim's sake, and their defaults.
    _extras: ClassVar[Mapping[str, object]] = {
        "null_word": 0,
        "batch_words": MAX_WORDS_IN_BATCH,
        "compute_loss": False,
        "comment": None,
    }

    vector_size: int = forwarded("_model.settings.vector_size")
    alpha: float = forwarded("_model.settings.alpha")
    min_alpha: float = forwarded("_model.settings.min_alpha")
    window: int = forwarded("_model.settings.window")
    shrink_windows: bool = forwarded("_model.settings.shrink_windows")
    min_count: int = forwarded("_model.settings.min_count")
    max_vocab_size: int | None = forwarded("_model.settings.max_vocab_size")
    max_final_vocab: int | None = forwarded("_model.settings.max_final_vocab")
    sorted_vocab: int = forwarded("_model.settings.sorted_vocab")
    sample: float = forwarded("_model.settings.sample")
    seed: int | None = forwarded("_model.settings.seed")
    sg: int = forwarded("_model.settings.sg")
    hs: int = forwarded("_model.settings.hs")
    negative: int = forwarded("_model.settings.negative")
    ns_exponent: float = forwarded("_model.settings.ns_exponent")
    cbow_mean: int = forwarded("_model.settings.cbow_mean")
    loss: str | None = forwarded("_model.settings.loss")
    deterministic: bool = forwarded("_model.settings.deterministic")
    epochs: int = forwarded("_model.settings.epochs")
    keep_rare_counts: bool = forwarded("_model.settings.keep_rare_counts")
    effective_min_count: int = forwarded("_model.statistics.effective_min_count")
    corpus_count: int = forwarded("_model.statistics.corpus_count")
    corpus_total_words: int = forwarded("_model.statistics.corpus_total_words")
    train_count: int = forwarded("_model.statistics.train_count")
    running_training_loss: float = forwarded("_model.statistics.running_training_loss")
    min_alpha_yet_reached: float = forwarded("_model.statistics.min_alpha_yet_reached")
    history: list[float] = forwarded("_model.statistics.history")
    syn1neg: Array | None = forwarded("_model.outputs.word_rows")
    syn1: Array | None = forwarded("_model.outputs.node_rows")
    cache: PathLike | None = forwarded("_reader.cache")
    client: Any = forwarded("_reader.client")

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
        seed: int | None = 1,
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
        keep_rare_counts: bool = False,
        mask_identifiers: bool = True,
        device: str = "cpu",
        **unknown: Any,
    ) -> None:
        for name in unknown:
            advice = f". That was gensim 3's name for {new}" if (new := _RENAMED_IN_GENSIM_4.get(name)) else ""
            raise ArgumentError(f"{type(self).__name__} has no argument {name!r}{advice}")
        settings = Hyperparameters(
            vector_size=vector_size,
            alpha=alpha,
            min_alpha=min_alpha,
            window=window,
            shrink_windows=shrink_windows,
            min_count=min_count,
            max_vocab_size=max_vocab_size,
            max_final_vocab=max_final_vocab,
            sorted_vocab=sorted_vocab,
            sample=sample,
            seed=seed,
            sg=sg,
            hs=hs,
            negative=negative,
            ns_exponent=ns_exponent,
            cbow_mean=cbow_mean,
            loss=loss,
            deterministic=deterministic,
            epochs=epochs,
            keep_rare_counts=keep_rare_counts,
        )
        self._settle(settings)
        wv = self._new_vectors(settings.vector_size)
        wv.tokenizer = None if tokenizer is None else for_raw_text(make_tokenizer(tokenizer), mask_identifiers)
        self._assemble(VectorModel(settings, wv.store), wv)
        self.null_word, self.batch_words, self.compute_loss, self.comment = (
            null_word,
            batch_words,
            compute_loss,
            comment,
        )
        self.workers, self.hashfxn, self.checkpoint, self.resume = worker_count(workers), hashfxn, checkpoint, resume
        self.cache, self.client, self.device = cache, client, device
        check_checkpoint(checkpoint, resume)

        has_corpus = sentences is not None or corpus_file is not None
        self._note_unused(has_corpus, vectors is not None, freeze, callbacks, trim_rule)
        if vectors is not None:
            self._start_from((load(vectors) if isinstance(vectors, str | os.PathLike) else vectors).wv, freeze)
        self._gpu()  # what it cannot train is refused before any text is read
        if has_corpus:
            self._build_and_train(self._given_corpus(sentences, corpus_file), trim_rule, callbacks)

    def _settle(self, settings: Hyperparameters) -> None:
        """Bring a new model's settings into their final form."""
        settings.note_unused(self._tagged)
        settings.apply_loss()
        settings.check(self._tagged)

    def _assemble(self, model: VectorModel, wv: KeyedVectors) -> None:
        """Take the parts, and give what is not saved its default."""
        self._model, self._wv = model, wv
        self._reader = CorpusReader(tagged=self._tagged)
        self._counted: Counted | None = None
        self._has_starting_vectors = False
        self.workers, self.hashfxn, self.total_train_time = worker_count(-1), hash, 0.0
        self.checkpoint, self.resume, self.device = None, False, "cpu"

    def _note_unused(
        self, has_corpus: bool, has_vectors: bool, freeze: bool, callbacks: object, trim_rule: object
    ) -> None:
        if self.hs and self.negative and has_corpus:
            note("hs=1 with negative sampling trains both losses; for the tree alone, set negative=0")
        if freeze and not has_vectors:
            note("freeze has no effect without vectors to start from")
        if callbacks and not has_corpus:
            note("callbacks have no effect without a corpus. Pass them to train")
        if trim_rule and not has_corpus:
            note("trim_rule has no effect without a corpus. Pass it to build_vocab")
        for name in ("null_word", "batch_words"):
            if getattr(self, name) != self._extras[name]:
                note(f"{name} has no effect in natmal")

    def _gpu(self) -> Gpu | None:
        """The GPU that ``device`` names, checked for the present settings, or None for the CPU."""
        settings = self._model.settings
        settings.check(self._tagged)
        objective = settings.objective(self._tagged, long_run=False)
        return gpu_for(self.device, objective, settings.has_tree, self._tagged, settings.deterministic)

    def _new_vectors(self, vector_size: int) -> KeyedVectors:
        return KeyedVectors(vector_size)

    def _restart(self, wv: KeyedVectors | None = None) -> None:
        """Go on with these vectors, or with none, and with new output weights."""
        wv = self._new_vectors(self.vector_size) if wv is None else wv
        wv.tokenizer = self.wv.tokenizer or wv.tokenizer
        self._wv = wv
        self._model.restart(wv.store)

    def _start_from(self, start: KeyedVectors, freeze: bool) -> None:
        """All of its words enter the vocabulary, with no counts until a corpus gives them some."""
        if self.vector_size not in (start.vector_size, Hyperparameters.vector_size):
            note(f"vector_size={self.vector_size} has no effect: the starting vectors have {start.vector_size}")
        self.vector_size, self._has_starting_vectors = start.vector_size, True
        self._take_vectors(start, lock=0.0 if freeze else 1.0)
        self.wv.tokenizer = self.wv.tokenizer or start.tokenizer

    def _take_vectors(self, start: KeyedVectors, lock: float) -> None:
        words = list(start.key_to_index)
        self._adopt(Selection(words, np.zeros(len(words), np.int64), RareCounts(), 0, 0), update=False)
        self.wv.adopt(start, lockf=lock)

    def _adopt(self, selection: Selection, update: bool) -> None:
        self._model.check_room_for(len(selection.counts))
        if not update:
            self._restart()
        self._model.add_words(selection)

    @staticmethod
    def _given_corpus(sentences: Sentences, corpus_file: CorpusFile) -> Any:
        if (sentences is None) == (corpus_file is None):
            raise ArgumentError("Give either sentences or corpus_file, not both or neither")
        if corpus_file is not None and not (is_path(corpus_file) or isinstance(corpus_file, TextSource)):
            raise ArgumentError(f"corpus_file is a path, not a {type(corpus_file).__name__}")
        corpus = sentences if corpus_file is None else corpus_file
        if not (is_path(corpus) or isinstance(corpus, Iterable)):
            raise ArgumentError(f"A corpus is a path or an iterable; got {type(corpus).__name__}")
        return corpus

    def _read(self, corpus: Any, follow: bool = False, editable: bool = False) -> Passes[Pass]:
        passes = self._reader.read(corpus, self.wv.tokenizer, worker_count(self.workers), follow, editable)
        self.wv.tokenizer = passes.latest.corpus.tokenizer
        return passes

    def _count(self, data: Pass) -> None:
        corpus = data.corpus
        self._counted = Counted(corpus.words, corpus.counts)
        self.corpus_count = corpus.sentences - (corpus.empty_sentences if corpus.tokenizer else 0)
        self.corpus_total_words = corpus.size

    def _build_and_train(
        self,
        corpus: Any,
        trim_rule: TrimRule | None,
        callbacks: Iterable[CallbackAny2Vec],
        settings_for_size: Callable[[int], Mapping[str, int]] = lambda size: {},
    ) -> Corpus:
        """Encode the corpus once for both, and return it."""
        callbacks = list(callbacks)
        self._reader.refuse_unusable_cache(corpus, self.wv.tokenizer)
        passes = self._read(corpus, follow=True, editable=bool(callbacks))
        for name, value in settings_for_size(passes.latest.corpus.size).items():
            setattr(self, name, value)
        self._count(passes.latest)
        self.prepare_vocab(trim_rule=trim_rule)
        self._train(passes, callbacks, first_pass_is_fresh=False)
        return passes.latest.corpus

    def _require_words(self, passes: Passes[Pass]) -> None:
        if not len(self.wv):
            size = passes.latest.corpus.size
            if size and not self.effective_min_count:
                raise TrainingError("Call build_vocab before train")
            cause = f"No word occurs min_count={self.min_count} times" if size else "The corpus has no words"
            raise TrainingError(f"The vocabulary is empty. {cause}")

    def _train(
        self, passes: Passes[Pass], callbacks: list[CallbackAny2Vec], first_pass_is_fresh: bool
    ) -> tuple[int, int]:
        self._require_words(passes)

        def announce(event: str) -> None:
            for callback in callbacks:
                getattr(callback, event)(self)

        started = time.perf_counter()
        run = TrainingRun(self._model, passes, worker_count(self.workers), self._gpu(), announce if callbacks else None)
        totals = run.run(first_pass_is_fresh, check_checkpoint(self.checkpoint, self.resume), self.resume)
        self.total_train_time += time.perf_counter() - started
        return totals

    def __repr__(self) -> str:
        return f"{type(self).__name__}<vocab={len(self.wv)}, vector_size={self.vector_size}, alpha={self.alpha}>"

    def __getstate__(self) -> dict[str, Any]:
        """Without the time and the device, so that equal models give equal pickles."""
        return vars(self) | {"total_train_time": 0.0, "device": "cpu"}

    @property
    def wv(self) -> Any:
        """The word vectors: a ``KeyedVectors``, or for FastText a ``FastTextKeyedVectors``."""
        return self._wv

    @wv.setter
    def wv(self, vectors: KeyedVectors) -> None:
        self._wv, self._model.words = vectors, vectors.store

    @property
    def tokenizer(self) -> Tokenizer | None:
        """What cuts raw texts, or None for a model of token lists."""
        return self.wv.tokenizer and unmasked(self.wv.tokenizer)

    @property
    def layer1_size(self) -> int:
        """The size of the hidden vector."""
        return self._model.settings.hidden_size

    @property
    def tree(self) -> Tree:
        """The tree of hierarchical softmax."""
        return self._model.tree

    @property
    def cum_table(self) -> Array:
        """The negatives' cumulative distribution, on gensim's scale."""
        return np.round(np.cumsum(noise_distribution(self.wv.counts, self.ns_exponent)) * (2**31 - 1)).astype(np.uint32)

    @property
    def raw_vocab(self) -> dict[Any, int]:
        """Counts of all words, between ``scan_vocab`` and ``prepare_vocab`` or if they were asked to be kept."""
        words, counts = self._counted or _NOTHING_COUNTED
        return dict(zip(words, counts.tolist(), strict=True))

    def scan_vocab(
        self,
        corpus_iterable: Sentences = None,
        corpus_file: CorpusFile = None,
        progress_per: int = 10_000,
        workers: int | None = None,
        trim_rule: TrimRule | None = None,
    ) -> tuple[int, int]:
        """Count a corpus's words, for ``prepare_vocab``.

        Args:
            corpus_iterable: A corpus, in any form that the constructor takes.
            corpus_file: A path or a ``TextSource``, in its place.
            progress_per: Unused.
            workers: Unused; the model's own are used.
            trim_rule: Unused; give it to ``prepare_vocab``.

        Returns:
            The numbers of words and of sentences.
        """
        self._count(self._read(self._given_corpus(corpus_iterable, corpus_file)).latest)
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
        """Choose the vocabulary from what was counted, and give it weights.

        Args:
            update: Add to the present vocabulary, in place of starting again.
            keep_raw_vocab: Keep all the counts as ``raw_vocab``. A pickle then holds them; a saved file does not.
            trim_rule: As for the constructor.
            min_count: A new value for the model's setting.
            sample: A new value for the model's setting.
            dry_run: Only report, and change nothing.

        Returns:
            The numbers of words and tokens that are dropped, retained and thinned out.
        """
        min_count = self.min_count if min_count is None else min_count
        sample = self.sample if sample is None else sample
        update = update or (self._has_starting_vectors and not self.train_count)
        selection = self._model.select_words(self._counted or _NOTHING_COUNTED, update, trim_rule, min_count)
        if not dry_run:
            if self.train_count and not update:
                note("The model starts again with new weights. To add to a trained one, pass update=True")
            self.min_count, self.sample = min_count, sample
            if not keep_raw_vocab:
                self._counted = None
            self._adopt(selection, update)
        return vocabulary_report(selection, sample)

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
        """Count a corpus's words, choose the vocabulary and give it weights.

        Args:
            corpus_iterable: A corpus, in any form that the constructor takes. A generator is kept for ``train``.
            corpus_file: A path or a ``TextSource``, in its place.
            update: Add new words to the vocabulary. Counts add up across calls until a word reaches ``min_count``.
            progress_per: Unused.
            keep_raw_vocab: Keep all the counts as ``raw_vocab``.
            trim_rule: As for the constructor.
            **kwargs: Passed to ``prepare_vocab``.

        Example:
            >>> model = Word2Vec(min_count=1)
            >>> model.build_vocab([["좋은", "영화"]])
            >>> model.build_vocab([["좋은", "배우"]], update=True)
            >>> len(model.wv)
            3
        """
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
        """Build the vocabulary from counts that you have already.

        Args:
            word_freq: Each word's count.
            keep_raw_vocab: Keep all the counts as ``raw_vocab``.
            corpus_count: The number of sentences that were counted.
            trim_rule: As for the constructor.
            update: Add to the present vocabulary.
        """
        self._counted = Counted(list(word_freq), np.array(list(word_freq.values()), np.int64))
        self.corpus_count, self.corpus_total_words = corpus_count or 0, int(self._counted.counts.sum())
        self.prepare_vocab(update, keep_raw_vocab, trim_rule)

    def reset_from(self, other_model: "Word2Vec") -> None:
        """Take another model's vocabulary, with new weights.

        Args:
            other_model: The model whose words and counts are copied.
        """
        words, rare = other_model.wv, other_model._model.rare
        self._adopt(Selection(list(words.index_to_key), words.counts.copy(), rare, self.min_count, 0), update=False)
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
        """Train on a corpus. Words that are not in the vocabulary are skipped.

        Args:
            corpus_iterable: A corpus, in any form that the constructor takes.
            corpus_file: A path or a ``TextSource``, in its place.
            total_examples: The number of sentences. As in gensim this or the next is needed, but natmal counts itself.
            total_words: The number of words.
            epochs: Passes over the corpus; needed.
            start_alpha: The first learning rate, if not the model's ``alpha``.
            end_alpha: The last learning rate, if not the model's ``min_alpha``.
            word_count: Unused.
            queue_factor: Unused.
            report_delay: Unused.
            compute_loss: Unused: the loss is always computed.
            callbacks: ``CallbackAny2Vec`` objects.
            **kwargs: Unused.

        Returns:
            The numbers of words that were trained on, after subsampling, and that were read.

        Example:
            >>> sentences = [["좋은", "영화"], ["좋은", "배우"]]
            >>> model = Word2Vec(min_count=1, sample=0)
            >>> model.build_vocab(sentences)
            >>> model.train(sentences, total_examples=model.corpus_count, epochs=3)
            (12, 12)
        """
        corpus, callbacks = self._given_corpus(corpus_iterable, corpus_file), list(callbacks)
        if epochs is None or (total_examples is None and total_words is None):
            raise InputError(
                "As in gensim, train needs its sizes: total_examples=model.corpus_count, epochs=model.epochs"
            )
        for name in kwargs:
            note(f"train has no setting {name}, so it has no effect")
        if self.alpha < 0 or self.min_alpha < 0:  # many programs lower them by hand between calls
            note("The learning rate has been lowered below zero, and is taken as zero. train lowers it by itself")
            self.alpha, self.min_alpha = max(self.alpha, 0.0), max(self.min_alpha, 0.0)
        self.alpha = self.alpha if start_alpha is None else start_alpha
        self.min_alpha = self.min_alpha if end_alpha is None else end_alpha
        self.epochs, self.compute_loss = epochs, compute_loss
        self._gpu()  # refuses before the text is read
        passes = self._read(corpus, follow=epochs != 1 or bool(callbacks), editable=bool(callbacks))
        return self._train(passes, callbacks, first_pass_is_fresh=True)

    def blend_contexts(self, share: float = 0.5) -> None:
        """Centre the vectors, and add a share of each word's output vector. Call it when training is over.

        Words then come close for standing near each other too, not only for standing in the same places
        (Levy, Goldberg and Dagan, 2015). On a corpus of modest size that helps analogies.

        Args:
            share: The output vector's weight.
        """
        self._model.blend_contexts(share)

    def get_latest_training_loss(self) -> float:
        """Read the loss so far.

        Returns:
            Its sum over the present or last call of ``train``.
        """
        return self.running_training_loss

    def predict_output_word(self, context_words_list: Sequence[Any], topn: int = 10) -> list[tuple[Any, float]] | None:
        """Guess the word that stands amid others. It needs negative sampling or the full softmax.

        Args:
            context_words_list: The words around it.
            topn: How many guesses to give.

        Returns:
            Words with their probabilities, the likeliest first; None if no word of the context is known.
        """
        return likelihood.likeliest_words(self._model, context_words_list, topn)

    def score(
        self,
        sentences: Iterable[Any],
        total_sentences: int = 1_000_000,
        chunksize: int = 100,
        queue_factor: int = 2,
        report_delay: int = 1,
    ) -> Array:
        """Work out how likely sentences are. It needs ``hs=1``.

        Args:
            sentences: Lists of tokens, or raw strings if the model has a tokenizer.
            total_sentences: Score no more than this many.
            chunksize: Unused.
            queue_factor: Unused.
            report_delay: Unused.

        Returns:
            Each sentence's log probability.
        """
        return likelihood.log_probabilities(self._model, sentences, total_sentences)

    def estimate_memory(self, vocab_size: int | None = None, report: Mapping[str, int] | None = None) -> dict[str, int]:
        """Work out how much memory the model takes.

        Args:
            vocab_size: A number of words, in place of the model's own.
            report: More entries to include.

        Returns:
            Bytes for the vocabulary and for each matrix, and their ``total``.
        """
        sizes = {**(report or {}), **self._model.memory(vocab_size)}
        return sizes | {"total": sum(sizes.values())}

    def init_sims(self, replace: bool = False) -> None:
        """Do what gensim 3's programs ask for here.

        Args:
            replace: Scale every vector to length one. Without it there is nothing to do.
        """
        self.wv.init_sims(replace)

    def describe(self) -> dict[str, Any]:
        settings = "sg", "hs", "negative", "window", "min_count", "sample", "alpha", "epochs"
        shown = {name: getattr(self, name) for name in (*settings, "corpus_count", "corpus_total_words", "history")}
        return self.wv.describe() | {"softmax": self.loss == "softmax"} | shown

    def to_record(self) -> Record:
        record = self._model.to_record(self.kind)
        record.header["settings"] |= {name: getattr(self, name) for name in self._extras}
        return record.with_part("wv", self.wv.to_record())

    def _restore(self, record: Record, wv: KeyedVectors) -> None:
        for name, default in self._extras.items():
            setattr(self, name, record.header["settings"].get(name, default))
        self._assemble(VectorModel.from_record(record, wv.store), wv)

    @classmethod
    def from_record(cls, record: Record, tokenizer: TokenizerLike | None = None) -> Self:
        model = cls.__new__(cls)  # a subclass's constructor may need arguments
        model._restore(record, cls._vectors_class.from_record(record.part("wv"), tokenizer))
        return model
