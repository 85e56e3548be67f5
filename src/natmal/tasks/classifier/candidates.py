"""The linear models that cross-validation tries."""

import itertools
from collections.abc import Collection, Sequence

from natmal.tasks.classifier.examples import Labels
from natmal.tasks.settings import ClassifierSettings
from natmal.training.linear_solver import Candidate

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


def _has_many_classes(labels: Labels) -> bool:
    return labels.class_count > _MANY_CLASSES and not labels.multilabel


def _block_weights(used: Collection[int], block_count: int, weight: float) -> tuple[float, ...]:
    return tuple(weight if block in used else 0.0 for block in range(block_count))


def candidates_for(
    labels: Labels, settings: ClassifierSettings, block_sets: Sequence[Collection[int]], block_count: int
) -> list[Candidate]:
    """Some with n-grams alone, and some with each of these sets of dense blocks beside them."""
    idf_power, bayes_power = _POWERS[settings.feature_weights]
    penalties: Sequence[float] = _PENALTIES
    if labels.multilabel or settings.ordered:
        penalties = _PENALTIES_FOR_NOISY_TARGETS
    elif labels.class_count > _MOST_CLASSES_TO_SEARCH:
        penalties = _PENALTY_FOR_VERY_MANY_CLASSES
    elif _has_many_classes(labels):
        penalties = _PENALTIES_FOR_MANY_CLASSES
    if _has_many_classes(labels) and settings.feature_weights == "auto":
        bayes_power = 0.0

    choices = [(penalty, (0.0,) * block_count) for penalty in penalties]
    for used, (factor, weight) in itertools.product(block_sets, _PENALTIES_AND_DENSE_WEIGHTS):
        middle = penalties[(len(penalties) - 1) // 2]
        choices.append((factor * middle, _block_weights(used, block_count, weight)))
    candidates = [
        Candidate(settings.regularisation or penalty, idf_power, bayes_power, weights) for penalty, weights in choices
    ]
    if labels.class_count == 2 and settings.feature_weights == "auto":
        # Two classes share one column, which leaves lanes free for a model that trusts the log ratios more.
        candidates.append(candidates[1]._replace(bayes_power=1.0))
    return list(dict.fromkeys(candidates))


def student_of(teacher: Candidate, labels: Labels, used: Collection[int]) -> Candidate:
    """Pseudo-labels are noisy, so a student takes a strong penalty."""
    penalty = _PENALTIES_FOR_MANY_CLASSES[-1] if _has_many_classes(labels) else _PENALTIES[-1]
    weights = _block_weights(used, len(teacher.block_weights), _STUDENT_DENSE_WEIGHT)
    return teacher._replace(penalty=penalty, block_weights=weights)
