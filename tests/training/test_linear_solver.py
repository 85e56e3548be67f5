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
from natmal.tasks.classifier.learners.linear.numbering import STRIPES, numbered_ngrams
from natmal.text import normalise
from natmal.text.hangul import to_jamo
from natmal.training.linear import solver
from natmal.training.linear.scales import Columns, repeated_features
from natmal.training.linear.solver import Candidate, solve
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

    scores = solution.scores(np.arange(rows))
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
    np.testing.assert_allclose(solution.scores(np.arange(40)), expected, atol=5e-3)


def _random_problem(rows, features, seed=0):
    rng = np.random.default_rng(seed)
    present = scipy.sparse.csr_matrix(rng.random((rows, features)) < 0.1)
    dense = np.eye(4, dtype=np.float32)[[0] * rows]
    design = Design(present.indptr.astype(np.int64), present.indices.astype(np.int32), np.ones(rows, np.float32), dense)
    columns = Columns(np.ones(features, np.float32), np.ones(features, bool), np.zeros(0, int))
    signal = present @ rng.normal(size=(features, LANES))
    return design, columns, signal, rng.random((rows, LANES)) < 0.8


def _striped(present):
    """The design and columns of a 0/1 matrix of 1,024 columns, and the matrix's column of each feature."""
    count = present.shape[0]
    batch = FeatureRows(present.indptr.astype(np.int64), present.indices.astype(np.int32), np.ones(count, np.float32))
    rows, buckets, _ = numbered_ngrams([batch], 10, 2)
    design = Design(*rows, np.eye(4, dtype=np.float32)[[0] * count], STRIPES)
    return design, Columns(np.ones(len(buckets), np.float32), np.ones(len(buckets), bool), np.zeros(0, int)), buckets


@given(st.integers(1, 20), st.floats(0, 0.3), st.integers(0, 99))
def test_numbering_keeps_each_rows_buckets_and_gives_a_stripe_its_own_numbers(rows, density, seed):
    present = scipy.sparse.csr_matrix(np.random.default_rng(seed).random((rows, 1024)) < density)
    design, _, buckets = _striped(present)
    for row, numbers in zip(present, np.split(design.features, design.row_starts[1:-1]), strict=True):
        assert sorted(buckets[numbers]) == row.indices.tolist()
    stripes = np.repeat(np.arange(rows * STRIPES) % STRIPES, np.diff(design.starts))
    assert (np.diff(stripes[np.argsort(design.features)]) >= 0).all()


@pytest.mark.parametrize("hinge", [True, False])
def test_workers_do_not_change_a_solution(hinge, monkeypatch):
    monkeypatch.setattr(solver, "_FEWEST_FEATURES_FOR_A_THREAD", 1)
    monkeypatch.setattr(solver, "usable_cores", lambda: 16)
    rng = np.random.default_rng(0)
    present = scipy.sparse.csr_matrix(rng.random((3000, 1024)) < 3 / np.arange(3, 1027) ** 0.8)
    design, columns, _ = _striped(present)
    targets = np.where(present @ rng.normal(size=(1024, LANES)) > 0, 1, -1).astype(np.float32)
    problem = design, columns, [Candidate(0.5, 1.0, 0.5)], targets, rng.random(targets.shape) < 0.8, hinge
    alone, *shared = (solve(*problem, 1e-4, 0, workers) for workers in (1, 2, 3, 8, 16))
    assert [each.threads for each in shared] == [2, 3, 8, 16]
    for each in shared:
        assert np.array_equal(each.table, alone.table)
        assert each.losses == alone.losses


@pytest.mark.parametrize("kinds", [1, 3, 40])
@pytest.mark.parametrize("penalty", [0.01, 1.0])
def test_batches_of_near_copies_reach_the_ridge_solution(kinds, penalty):
    """Such rows would each make the whole step that all of them need."""
    rng = np.random.default_rng(kinds)
    templates = rng.random((kinds, 1024)) < 0.03
    kind_of_row = rng.integers(kinds, size=600)
    present = templates[kind_of_row] | (rng.random((600, 1024)) < 0.002)
    design, columns, _ = _striped(scipy.sparse.csr_matrix(present))
    targets = (rng.normal(size=(kinds, LANES))[kind_of_row] + rng.normal(0, 0.1, (600, LANES))).astype(np.float32)
    solution = solve(design, columns, [Candidate(penalty)], targets, np.ones(targets.shape, bool), False, 1e-9, 0)
    scaled = np.hstack([present / np.sqrt(present.sum(axis=1).mean()), np.full((600, 1), 0.1**0.5)])
    expected = Ridge(penalty, fit_intercept=False).fit(scaled, targets).predict(scaled)
    np.testing.assert_allclose(solution.scores(np.arange(600)), expected, atol=5e-3)


@pytest.mark.parametrize("hinge", [True, False])
@pytest.mark.parametrize("shared", [0, 10, 60])
def test_every_pass_raises_the_dual_objective(shared, hinge):
    """Texts of eight good or bad words, with some n-grams that all share, are alike and never fit their ratings."""
    rng, penalty, rows = np.random.default_rng(shared), 0.25, 2000
    ratings = rng.uniform(-1, 1, rows)
    are_good = rng.uniform(-1, 1, (rows, 8)) < ratings[:, None]
    present = np.hstack([are_good, ~are_good, np.ones((rows, shared), bool)])
    design, columns, _ = _striped(scipy.sparse.csr_matrix(present))
    targets = np.repeat(np.float32(np.sign(ratings) if hinge else ratings)[:, None], LANES, axis=1)
    solution = solve(design, columns, [Candidate(penalty)], targets, np.ones(targets.shape, bool), hinge, 1.0, 0)
    scaled = np.hstack([present / np.sqrt(8 + shared), np.full((rows, 1), 0.1**0.5)])
    before = np.zeros(LANES)
    for _ in range(8):
        duals = solution.dual.values.astype(float)
        after = (duals * (targets - penalty * duals / 2)).sum(axis=0) - ((scaled.T @ duals) ** 2).sum(axis=0) / 2
        assert (after > before - 1e-3).all()
        np.testing.assert_allclose(solution.scores(np.arange(rows)), scaled @ (scaled.T @ duals), atol=5e-3)
        before = after
        solution._make_pass(np.arange(rows))


def test_some_lanes_can_be_trained_further_and_added_up():
    design, columns, signal, included = _random_problem(300, 200)
    problem = design, columns, [Candidate(0.1)], signal.astype(np.float32), included, False
    rough, exact = solve(*problem, 0.1, 0), solve(*problem, 1e-9, 1)
    rough.converge(1e-9, np.array([2, 3, 6, 7]))
    sparse, dense = rough.summed_weights(np.arange(5, 200), np.array([2, 6]), np.float32([0.5, 2]), width=2)
    np.testing.assert_allclose(sparse, 0.5 * exact.table[5:, 2:4] + 2 * exact.table[5:, 6:8], atol=5e-3)
    np.testing.assert_allclose(dense, 0.5 * exact.dense_table[:, 2:4] + 2 * exact.dense_table[:, 6:8], atol=5e-3)


def test_mining_takes_the_negatives_that_score_highest():
    design, columns, signal, included = _random_problem(1500, 300)
    targets = np.where(signal >= np.sort(signal, axis=0)[-3], 1, -1).astype(np.float32)
    solution = solve(design, columns, [Candidate(0.4, mines_negatives=True)], targets, included, True, 1e-3, 0)
    scores = solution.scores(np.arange(len(targets)))
    assert np.count_nonzero(solution.dual.values.any(axis=1)) < 600
    assert scores[included & (targets < 0)].max() < -0.5 < scores[included & (targets > 0)].min()
    unused = np.setdiff1d(np.arange(300), solution.used_features())
    assert np.abs(solution.table[unused, :LANES]).max(initial=0) < 1e-6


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
