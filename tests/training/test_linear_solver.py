"""The linear model's features, solver and weights, each against something independent."""

import numpy as np
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize
from scipy.special import log_expit, log_softmax
from sklearn.linear_model import Ridge
from sklearn.svm import LinearSVC

from natmal.kernels.linear.records import LANES, Design
from natmal.tasks.classifier.calibration import Calibration
from natmal.tasks.classifier.examples import Labels
from natmal.tasks.classifier.learners.linear.ngram_weights import Entries, NgramWeights
from natmal.text import normalise
from natmal.text.hangul import to_jamo
from natmal.training.linear_solver import Candidate, Columns, repeated_features, solve
from natmal.vocab.text_features import FeatureRows, NgramHasher


@given(st.lists(st.text("a가각 B\n\u3000\x1c\0\u1161", max_size=8), min_size=1, max_size=5))
def test_features_are_the_distinct_ngrams(texts):
    def expected(text):
        words = normalise(text).lower().split() or [""]
        spaced = f" {' '.join(words)} "
        units = {"words": (words, (1, 2)), "characters": (spaced, (1, 2)), "jamo": (to_jamo(spaced), (3,))}
        return {
            (name, tuple(each[at : at + n]))
            for name, (each, lengths) in units.items()
            for n in lengths
            for at in range(len(each) - n + 1)
        }

    hasher = NgramHasher((1, 2), (1, 2), (3, 3), 26)
    (batch,) = hasher.batches(texts, 1, 1)
    found = [np.unique(buckets) for buckets in np.split(batch.features, batch.starts[1:-1])]
    for buckets, text in zip(found, texts, strict=True):
        ngrams = expected(text)
        assert len(buckets) == len(ngrams)
        assert len(np.intersect1d(buckets, found[0])) == len(ngrams & expected(texts[0]))
        short = [name for name, ngram in ngrams if name == "characters" or (name == "words" and len(ngram) == 1)]
        assert hasher.are_short(buckets).sum() == len(short)


def test_spaces_are_pythons():
    hasher = NgramHasher((1, 1), None, None, 26)
    characters = [chr(code) for code in range(1, 0x3100)]
    counts = np.diff(FeatureRows.joined(hasher.batches([f"x{each}y" for each in characters], 1, 1)).starts)
    assert (counts == 2).tolist() == [each.isspace() for each in characters]


@pytest.mark.parametrize("hinge", [True, False])
@pytest.mark.parametrize("seed", range(3))
def test_each_lane_reaches_scikit_learns_solution(hinge, seed):
    rng = np.random.default_rng(seed)
    rows, features = 150, 60
    present = scipy.sparse.csr_matrix(rng.random((rows, features)) < 0.15)
    norms, vectors = rng.uniform(0.2, 0.5, rows), rng.normal(size=(rows, 4))
    dense = np.hstack([np.eye(4)[[0] * rows], vectors]).astype(np.float32)
    design = Design(present.indptr.astype(np.int64), present.indices.astype(np.int32), norms.astype(np.float32), dense)
    columns = Columns(rng.uniform(1, 5, features).astype(np.float32), rng.random(features) < 0.5, np.zeros(4, int))
    signal = present @ rng.normal(size=(features, LANES)) + vectors[:, :1] + rng.normal(size=(rows, LANES))
    targets = (np.sign(signal) if hinge else signal).astype(np.float32)
    included = rng.random((rows, LANES)) < 0.8
    candidates = [Candidate(rng.choice([0.1, 1, 4]), 1.0, rng.choice([0, 0.5]), (rng.random(),)) for _ in range(LANES)]

    solution = solve(design, columns, candidates, targets, included, hinge, tolerance=1e-9, seed=0)

    scores = solution.scores(design, np.arange(rows))
    for lane, candidate in enumerate(candidates):
        kept, above = included[:, lane], targets[:, lane] > 0
        counts = [present[kept & side].sum(axis=0).A1 for side in (above, ~above)]
        totals = [each.sum() + 1 for each in counts]
        ratios = np.log((counts[0] * sum(totals) / totals[0] + 2) / (counts[1] * sum(totals) / totals[1] + 2))
        scales = columns.inverse_frequencies * np.where(columns.are_short, 1, 0.6)
        sparse = present.toarray() * norms[:, None] * scales * (abs(ratios) + 0.1) ** candidate.bayes_power
        sparse /= np.sqrt((sparse[included.any(axis=1)] ** 2).sum(axis=1).mean())
        scaled = np.hstack([sparse, np.full((rows, 1), 0.1**0.5), vectors * candidate.block_weights[0] ** 0.5])
        if hinge:
            peer = LinearSVC(C=0.5 / candidate.penalty, fit_intercept=False, tol=1e-9, max_iter=10_000)
        else:
            peer = Ridge(candidate.penalty, fit_intercept=False)
        expected = scaled @ peer.fit(scaled[kept], targets[kept, lane]).coef_.ravel()
        np.testing.assert_allclose(scores[:, lane], expected, atol=5e-3)


@pytest.mark.parametrize("seed", range(3))
def test_rows_that_repeat_a_feature_reach_the_ridge_solution(seed):
    rng = np.random.default_rng(seed)
    counts = (rng.random((40, 300)) < 0.1) * rng.choice([1, 2, 30], (40, 300), p=[0.9, 0.07, 0.03])
    features = np.concatenate([rng.permutation(np.repeat(np.arange(300, dtype=np.int32), row)) for row in counts])
    dense = np.eye(4, dtype=np.float32)[[0] * 40]
    design = Design(np.append(0, counts.sum(axis=1).cumsum()), features, np.ones(40, np.float32), dense)
    repeats = repeated_features(design, 300, 1)
    assert np.array_equal(repeats.toarray(), counts**2 - counts)

    columns = Columns(np.ones(300, np.float32), np.ones(300, bool), np.zeros(0, int), repeats)
    targets = rng.normal(size=(40, LANES)).astype(np.float32)
    solution = solve(design, columns, [Candidate(1.0)], targets, np.ones((40, LANES), bool), False, 1e-9, 0)
    scaled = np.hstack([counts / np.sqrt(counts.sum(axis=1).mean()), np.full((40, 1), 0.1**0.5)])
    expected = Ridge(1.0, fit_intercept=False).fit(scaled, targets).predict(scaled)
    np.testing.assert_allclose(solution.scores(design, np.arange(40)), expected, atol=5e-3)


def _random_problem(rows, features, seed=0):
    rng = np.random.default_rng(seed)
    present = scipy.sparse.csr_matrix(rng.random((rows, features)) < 0.1)
    dense = np.eye(4, dtype=np.float32)[[0] * rows]
    design = Design(present.indptr.astype(np.int64), present.indices.astype(np.int32), np.ones(rows, np.float32), dense)
    columns = Columns(np.ones(features, np.float32), np.ones(features, bool), np.zeros(0, int))
    signal = present @ rng.normal(size=(features, LANES))
    return design, columns, signal, rng.random((rows, LANES)) < 0.8


def test_workers_do_not_change_a_solution():
    design, columns, signal, included = _random_problem(20_000, 50)
    targets, candidates = np.where(signal > 0, 1, -1).astype(np.float32), [Candidate(4.0, 1.0, 0.5)]
    one, four = (solve(design, columns, candidates, targets, included, True, 0.1, 0, workers) for workers in (1, 4))
    assert np.array_equal(one.table, four.table)


def test_mining_takes_the_negatives_that_score_highest():
    design, columns, signal, included = _random_problem(1500, 300)
    targets = np.where(signal >= np.sort(signal, axis=0)[-3], 1, -1).astype(np.float32)
    solution = solve(design, columns, [Candidate(0.4, mines_negatives=True)], targets, included, True, 1e-3, 0)
    scores = solution.scores(design, np.arange(len(targets)))
    assert np.count_nonzero(solution.duals.any(axis=1)) < 600
    assert scores[included & (targets < 0)].max() < -0.5 < scores[included & (targets > 0)].min()
    unused = np.setdiff1d(np.arange(300), solution.used_features(design))
    assert np.abs(solution.sparse_weights(unused)).max(initial=0) < 1e-6


@given(st.integers(1, 30), st.integers(0, 99))
def test_block_sparse_weights_score_as_a_dense_table(columns, seed):
    rng = np.random.default_rng(seed)
    buckets = np.flatnonzero(rng.random(256) < 0.3).astype(np.int32)
    table = rng.normal(size=(len(buckets), columns)).astype(np.float16)
    present = scipy.sparse.csr_matrix(rng.random((7, 256)) < 0.1)
    rows = FeatureRows(present.indptr.astype(np.int64), present.indices.astype(np.int32), rng.random(7, np.float32))
    parts = [
        Entries(buckets, np.full(len(buckets), start // LANES, np.int16), table[:, start : start + LANES])
        for start in range(0, columns, LANES)
    ]
    weights = NgramWeights.from_record(NgramWeights.summed(parts, columns, 8).to_record(), 8)
    expected = present[:, buckets] @ table.astype(float) * rows.norms[:, None]
    np.testing.assert_allclose(weights.scores(rows), expected, atol=1e-4)


@given(st.integers(1, 4), st.integers(2, 6), st.booleans(), st.floats(-0.5, 2), st.integers(0, 99))
def test_calibration_is_as_likely_as_a_plain_search_finds(models, classes, multilabel, size, seed):
    rng = np.random.default_rng(seed)
    count = rng.integers(20, 200)
    numbers = rng.integers(0, classes, count)
    truth = np.eye(classes)[numbers]
    scores = [10**size * (rng.uniform(-1, 6) * (truth - 0.5) + rng.normal(size=truth.shape)) for _ in range(models)]
    targets = (truth * count + (0.5 if multilabel else 1 / classes)) / (count + 1)

    def loss(logits):
        if multilabel:
            return -(targets * log_expit(logits) + (1 - targets) * log_expit(-logits)).sum()
        return -(targets * log_softmax(logits, axis=1)).sum()

    stacked = np.stack(scores, axis=-1)
    best = minimize(lambda logs: loss(stacked @ np.exp(logs)), np.zeros(models), bounds=[(-12, 12)] * models)
    calibration = Calibration.fit(scores, Labels(np.arange(count + 1), numbers, classes, multilabel), count)
    # The prior against shares of zero costs at most one nat.
    assert loss(calibration.logits(scores)) <= best.fun + 1 + 0.01 * count
