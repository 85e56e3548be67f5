"""Training fastText's model (Joulin and others, 2016), with a softmax over word bigrams and character n-grams."""

from collections.abc import Sequence

import numpy as np

from natmal.corpus.tokenised import tokenise
from natmal.errors import InputError
from natmal.formats import fasttext_files
from natmal.formats.record import Record
from natmal.models.subwordvectors import FastTextKeyedVectors
from natmal.models.task_vectors import common_words
from natmal.tasks.classifier.examples import Examples, Labels
from natmal.tasks.classifier.features import Features, Featuriser
from natmal.tasks.classifier.folds import Folds
from natmal.tasks.classifier.learner import Fit, Learner, LoadContext, cross_validate
from natmal.tasks.classifier.learners.fasttext.bags import HashedLines, NumberedLines, blocks_of_lines
from natmal.tasks.classifier.learners.fasttext.member import FastTextMember, as_lines
from natmal.tasks.classifier.pseudo_labels import PseudoLabels
from natmal.tasks.settings import ClassifierSettings
from natmal.training.supervised import Descent, LabelledBags, starting_weights, train_supervised
from natmal.vectors.subword_store import SubwordStore
from natmal.vocab.subwords import END_OF_LINE, Ngrams

VECTOR_SIZE, WORD_NGRAMS = 32, 2
NGRAMS = Ngrams(min_n=1, max_n=4, bucket=2_000_000, pruned=True)
RATE = 1.0
_UPDATES, _FEWEST_EPOCHS, _MOST_EPOCHS = 400_000, 5, 100


def dictionary_of(lines: list[str]) -> list[str]:
    """The words that are common enough to be stored. The others have only their n-grams."""
    words = common_words(tokenise((line.split() for line in lines), None))
    return [END_OF_LINE, *sorted(words - {END_OF_LINE})]


def epochs_for(examples: int) -> int:
    return int(np.clip(_UPDATES // examples, _FEWEST_EPOCHS, _MOST_EPOCHS))


class FastTextLearner(Learner):
    kind = FastTextMember.kind

    @classmethod
    def chosen_by(
        cls, settings: ClassifierSettings, featuriser: Featuriser, examples: Examples, linear: Learner | None
    ) -> Sequence[Learner]:
        if examples.texts.frames or examples.texts.sides == 2 or examples.labels.multilabel:
            raise InputError("model='fasttext' takes one text and one label in each row. Choose another model")
        return super().chosen_by(settings, featuriser, examples, linear)

    def fit(self, features: Features, targets: Labels, folds: Folds, pseudo_labels: PseudoLabels | None = None) -> Fit:
        return cross_validate(self._train, features, targets, folds, pseudo_labels)

    def _train(self, features: Features, targets: Labels) -> FastTextMember:
        settings = self.settings
        lines, counts = as_lines(features.texts.flat, settings.mask_identifiers), targets.class_sizes
        numbered = NumberedLines.of_blocks(blocks_of_lines(lines))
        hashed = HashedLines(numbered, NGRAMS, WORD_NGRAMS)
        store = SubwordStore(VECTOR_SIZE, NGRAMS)
        store.set_keys(dictionary_of(lines))
        store.layout = hashed.layout(len(store))
        row_count = len(store) + len(store.layout.rows)
        store.weights, outputs = starting_weights(row_count, targets.class_count, VECTOR_SIZE, settings.seed)
        rows = hashed.bags(numbered.rows_in(store.key_to_index), store.layout)
        bags = LabelledBags(rows, targets.starts, targets.numbers, counts)
        descent = Descent(settings.epochs or epochs_for(targets.size), settings.learning_rate or RATE, settings.seed)
        train_supervised(bags, store.weights, outputs, descent)
        vectors = FastTextKeyedVectors.from_record(store.to_record())
        return FastTextMember(vectors, outputs, counts, fasttext_files.SOFTMAX, WORD_NGRAMS, settings.mask_identifiers)

    @staticmethod
    def load(record: Record, context: LoadContext) -> FastTextMember:
        return FastTextMember.from_record(record, context.class_count)
