"""One call of ``train``: lending a model's weights to the trainer, and going through the epochs."""

from collections.abc import Callable
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from threading import Event

import numpy as np

from natmal._support.arrays import Array, aligned_zeros, padded
from natmal._support.memory import return_freed_memory
from natmal._support.parallel import result_of
from natmal._support.progress import Advance, note, progress_bar
from natmal.corpus.encoded import Corpus
from natmal.errors import TrainingError
from natmal.kernels.vectors.records import Weights
from natmal.training.corpus_reader import Pass
from natmal.training.gpu.device import Gpu
from natmal.training.lookup_tables import NO_PATHS, Tables, has_one_row_per_word, lookup_table, single_row_bags
from natmal.training.matrices import check_shape, lent
from natmal.training.passes import IterablePasses, Passes
from natmal.training.plans import is_like_text, is_long_run
from natmal.training.vector_trainer import Schedule, VectorTrainer
from natmal.training.worker import Outcome
from natmal.vectors.subword_store import SubwordStore
from natmal.vectors.vector_model import TRAINING_SEED, VectorModel
from natmal.vocab.selection import words_at

_ADDED_BY_HAND = "Words were added to wv directly. Call build_vocab(..., update=True) before training"


def word_tables(model: VectorModel) -> Tables:
    """The tables that depend on the model alone; ``lookup`` is still empty."""
    words, settings = model.words, model.settings
    tree = model.tree if settings.has_tree else None
    if len(words.counts) != len(words) or (tree and len(tree.leaves) != len(words)):
        raise TrainingError(_ADDED_BY_HAND)
    bags = words.training_bags() if isinstance(words, SubwordStore) else single_row_bags(words.locks())
    paths = tree.paths if tree else NO_PATHS
    alias = model.outputs.noise.alias(words.counts, settings.ns_exponent)
    depth = int(np.diff(paths.starts).max(initial=0))
    lookup = np.zeros((0, 2), np.uint32)
    return Tables(lookup, alias, bags, paths, depth, has_one_row_per_word(bags), padding=model.padding)


def _lookup_for(model: VectorModel, corpus: Corpus) -> Array:
    """Most of a corpus's distinct tokens are rare. They need no look-up if the others are the whole vocabulary."""
    word_numbers, counts, sample = model.words.key_to_index, model.words.counts, model.settings.sample
    (frequent,) = np.nonzero(corpus.counts >= counts.min())
    if len(frequent) == len(word_numbers):
        lookup = np.zeros((len(corpus.counts), 2), np.uint32)
        lookup[frequent] = lookup_table(words_at(corpus.words, frequent), word_numbers, counts, sample)
        if lookup[frequent, 1].all():
            return lookup
    return lookup_table(corpus.words, word_numbers, counts, sample)


def tables_for(model: VectorModel, tables: Tables, data: Pass) -> Tables:
    """``tables`` with the parts that depend on the corpus."""
    lookup = _lookup_for(model, data.corpus)
    if model.tags is None or data.tags is None:
        return tables._replace(lookup=lookup)
    rows = model.tag_rows(data.tags)
    if rows.max(initial=-1) >= len(model.tags):
        raise TrainingError("dv.key_to_index names rows that the model does not have")
    if unknown := np.count_nonzero(rows < 0):
        note(f"{unknown:,} tags are not in the model, and are not trained. build_vocab(..., update=True) adds them")
    return tables._replace(lookup=lookup, documents=data.tags.table(rows, model.tags.locks()))


def lend_weights(model: VectorModel, tables: Tables, any_width: bool, stack: ExitStack) -> Weights:
    """The matrices as the kernels take them, until ``stack`` is closed."""
    settings, words, outputs = model.settings, model.words, model.outputs
    columns = words.vector_size

    def borrow(owner: object, attribute: str, name: str, rows: int, used: object, width: int = columns) -> Array:
        if not used:
            return aligned_zeros(0, padded(columns))
        check_shape(getattr(owner, attribute), (rows, width), name)
        return stack.enter_context(lent(owner, attribute, any_width))

    input_rows = len(words)
    if isinstance(words, SubwordStore):
        input_rows = max(len(words.weights), int(tables.bags.rows.max()) + 1)
    return Weights(
        inputs=borrow(words, "weights", "wv.vectors", input_rows, True),
        outputs=borrow(outputs, "word_rows", "syn1neg", len(words), settings.has_outputs, settings.hidden_size),
        tree=borrow(outputs, "node_rows", "syn1", len(words), settings.has_tree, settings.hidden_size),
        documents=borrow(model.tags, "weights", "dv.vectors", len(model.tags or ()), model.tags is not None),
    )


class TrainingRun:
    """Trains a model for its ``epochs``.

    Args:
        model: The model.
        passes: The corpus.
        workers: The number of threads.
        gpu: The GPU to train on, or None for the CPU.
        announce: Called with the name of a callback's method, when the model is in a state to be looked at. None if
            there are no callbacks.
    """

    def __init__(
        self,
        model: VectorModel,
        passes: Passes[Pass],
        workers: int,
        gpu: Gpu | None,
        announce: Callable[[str], None] | None,
    ) -> None:
        self._model, self._passes, self._workers, self._tell = model, passes, workers, announce
        self._gpu = gpu
        self._trainer: VectorTrainer | None = None
        self._words_trained = self._words_read = 0

    def _publish_weights(self) -> None:
        """Bring the model up to date with the training."""
        if self._trainer:
            self._trainer.release()
        self._model.words.changed()
        if self._model.tags is not None:
            self._model.tags.changed()

    def _announce(self, event: str) -> None:
        if self._tell:
            self._publish_weights()
            self._tell(event)

    def _start(self, stack: ExitStack) -> VectorTrainer:
        model, settings, data = self._model, self._model.settings, self._passes.latest
        settings.check(model.tags is not None)
        settings.vector_size = model.words.vector_size
        model.outputs.provide(settings, len(model.words))
        self._tables = word_tables(model)
        # Padding every row for the kernels would take longer than a short text's training.
        is_short = not settings.softmax and 4 * data.corpus.size * settings.epochs < len(model.words)
        if not is_short:
            return_freed_memory()
        weights = lend_weights(model, self._tables, is_short, stack)
        seed = settings.seed_for(TRAINING_SEED, model.statistics.train_count)
        long_run = is_long_run(data.corpus.size, model.words.counts, settings.epochs, settings.sample)
        long_text = long_run and is_like_text(model.words.counts, settings.sample)
        # CBOW is slow to learn a text's many rare words, and gains from a rate that stays high for longer.
        power = 2 if long_text and not settings.sg and model.tags is None else 1
        self._schedule = Schedule(settings.epochs, settings.alpha, settings.min_alpha, seed, long_run, power)
        objective = settings.objective(model.tags is not None, long_run, long_text)
        trainer = VectorTrainer(weights, objective, self._schedule, self._workers, settings.deterministic, self._gpu)
        self._trainer = trainer
        stack.callback(trainer.release)  # before the matrices are handed back
        trainer.use(data.corpus, tables_for(model, self._tables, data))
        return trainer

    def _record(self, epoch: int, outcome: Outcome, words_read: int) -> None:
        statistics = self._model.statistics
        statistics.history.append(outcome.mean_loss)
        statistics.running_training_loss += outcome.loss
        statistics.min_alpha_yet_reached = self._schedule.rate_after(epoch + 1)
        self._words_trained += outcome.words
        self._words_read += words_read

    def _train_epoch(self, trainer: VectorTrainer, advance: Advance) -> Outcome:
        try:
            return trainer.train_epoch(advance)
        except TrainingError:
            self._model.diverged = True
            raise

    def _train_while_reading(
        self, trainer: VectorTrainer, advance: Advance, passes: IterablePasses[Pass]
    ) -> tuple[Outcome, bool]:
        """Train an epoch, go on to the next pass meanwhile, and tell whether that one differs.

        The training moves to another thread, since an iterable such as SQLite's cursor may be tied to this one.
        """
        abandoned = Event()

        def advance_or_stop(amount: float, detail: str = "") -> None:
            if abandoned.is_set():
                raise CancelledError
            advance(amount, detail)

        with ThreadPoolExecutor(1, "natmal-epoch") as pool:
            epoch = pool.submit(self._train_epoch, trainer, advance_or_stop)
            try:
                has_changed = passes.advance(during_training=True)
                return result_of(epoch), has_changed
            except Exception:
                result_of(epoch)  # a fault in the next pass does not cost this epoch, or its checkpoint
                raise
            finally:
                abandoned.set()

    def _train_epochs(self, trainer: VectorTrainer, epochs: range, first_pass_is_fresh: bool) -> None:
        passes = self._passes
        # A callback may change the corpus between epochs, and a GPU's current device and stream belong to one thread.
        may_read_ahead = not self._tell and not self._gpu
        is_read, has_changed = first_pass_is_fresh, False
        with progress_bar("Training", len(epochs) * passes.latest.corpus.size, "words") as advance:
            for epoch in epochs:
                self._announce("on_epoch_begin")
                if not is_read:
                    has_changed = passes.advance()
                corpus = passes.latest.corpus
                if has_changed:
                    trainer.use(corpus, tables_for(self._model, self._tables, passes.latest))
                if isinstance(passes, IterablePasses) and may_read_ahead and epoch != epochs[-1]:
                    outcome, has_changed = self._train_while_reading(trainer, advance, passes)
                    is_read = True
                else:
                    outcome = self._train_epoch(trainer, advance)
                    is_read = False
                self._record(epoch, outcome, corpus.size)
                self._announce("on_epoch_end")

    def run(self, first_pass_is_fresh: bool, checkpoint: Path | None, resume: bool) -> tuple[int, int]:
        """Train, and return (words trained on, words read).

        Args:
            first_pass_is_fresh: Whether the pass at hand was read for the first epoch, and not for the vocabulary.
            checkpoint: The folder that keeps the state of training.
            resume: Whether to go on from that state.
        """
        settings, statistics = self._model.settings, self._model.statistics
        statistics.running_training_loss = 0.0
        self._announce("on_train_begin")
        with ExitStack() as stack:
            stack.callback(self._publish_weights)
            trainer, earlier = self._start(stack), []
            if checkpoint:  # a program that calls train several times resumes each call
                earlier = trainer.keep_state_in(checkpoint / f"vectors{statistics.train_count}.checkpoint", resume)
            for epoch, outcome in enumerate(earlier):
                self._record(epoch, outcome, self._passes.latest.corpus.size)
            self._train_epochs(trainer, range(len(earlier), self._schedule.epochs), first_pass_is_fresh)
        if settings.epochs and not statistics.running_training_loss:
            note("Nothing was trained: too few words of the vocabulary are left in each text after subsampling")
        statistics.train_count += 1
        self._announce("on_train_end")
        return self._words_trained, self._words_read
