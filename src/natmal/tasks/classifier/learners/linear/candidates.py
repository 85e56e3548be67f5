"""The linear models that cross-validation tries."""

from collections.abc import Sequence

from natmal.tasks.classifier.examples import Labels
from natmal.tasks.settings import ClassifierSettings
from natmal.training.linear.solver import Candidate

# Powers of idf and of the naive Bayes log ratio.
_POWERS = {"binary": (0.0, 0.0), "tfidf": (1.0, 0.0), "bayes": (0.0, 1.0), "auto": (1.0, 0.5)}
_MANY_CLASSES = 32  # one class against so many others has too few rows for its log ratios to help

# Stacking blends neighbouring penalties, so a coarse grid is enough.
_PENALTIES = (0.25, 1.0, 4.0)
_PENALTIES_FOR_MANY_CLASSES = (0.2, 1.0)
_MOST_CLASSES_TO_SEARCH, _PENALTY_FOR_VERY_MANY_CLASSES = 256, (0.4,)  # a second one would double a long run
_PENALTIES_FOR_NOISY_TARGETS = (1.0, 4.0, 16.0)  # ratings, and labels that are judged one by one
_PENALTIES_AND_DENSE_WEIGHTS = ((0.5, 0.2), (2.0, 0.15), (2.0, 0.6))
_STUDENT_DENSE_WEIGHT = 0.1
_MOST_CLASSES_FOR_ALL_NEGATIVES = 1000


def has_many_classes(labels: Labels) -> bool:
    return labels.class_count > _MANY_CLASSES and not labels.multilabel


def _mines_negatives(labels: Labels) -> bool:
    return labels.class_count > _MOST_CLASSES_FOR_ALL_NEGATIVES and not labels.multilabel and labels.ratings is None


def _powers(labels: Labels, settings: ClassifierSettings) -> tuple[float, float]:
    is_tfidf_better = settings.feature_weights == "auto" and has_many_classes(labels)
    return _POWERS["tfidf" if is_tfidf_better else settings.feature_weights]


def _penalties(labels: Labels) -> Sequence[float]:
    if labels.multilabel or labels.ratings is not None:
        return _PENALTIES_FOR_NOISY_TARGETS
    if labels.class_count > _MOST_CLASSES_TO_SEARCH:
        return _PENALTY_FOR_VERY_MANY_CLASSES
    return _PENALTIES_FOR_MANY_CLASSES if has_many_classes(labels) else _PENALTIES


def candidates_for(labels: Labels, settings: ClassifierSettings, block_count: int) -> list[Candidate]:
    """Some with n-grams alone, some with the first dense block beside them, some with the first two, and so on."""
    penalties = _penalties(labels)
    middle = penalties[(len(penalties) - 1) // 2]
    choices = [(penalty, (0.0,) * block_count) for penalty in penalties]
    for used in range(1, block_count + 1):
        for factor, weight in _PENALTIES_AND_DENSE_WEIGHTS:
            choices.append((factor * middle, (weight,) * used + (0.0,) * (block_count - used)))
    powers = _powers(labels, settings)
    mines = _mines_negatives(labels)
    candidates = [Candidate(settings.regularisation or each, *powers, weights, mines) for each, weights in choices]
    if labels.class_count == 2 and settings.feature_weights == "auto":
        # Two classes share one column, which leaves lanes free for a model that trusts the log ratios more.
        candidates.append(candidates[1]._replace(bayes_power=1.0))
    return list(dict.fromkeys(candidates))


def student_candidate(labels: Labels, settings: ClassifierSettings, block_count: int) -> Candidate:
    """Pseudo-labels are noisy, so the model that learns them takes a strong penalty."""
    penalty = _PENALTIES_FOR_MANY_CLASSES[-1] if has_many_classes(labels) else _PENALTIES[-1]
    return Candidate(
        penalty, *_powers(labels, settings), (_STUDENT_DENSE_WEIGHT,) * block_count, _mines_negatives(labels)
    )
