"""The GPU's kernels and random choices against NumPy."""

import numpy as np
import pytest

pytest.importorskip("triton")

from natmal.errors import TrainingError
from natmal.kernels.vectors.records import SENTENCE_END
from natmal.training.gpu import check, weights
from natmal.training.gpu.batches import TilePlanner
from natmal.training.plans import Step
from natmal.vectors.hyperparameters import Hyperparameters
from natmal.vocab.distributions import alias_table


def objective(**settings):
    return Hyperparameters(**settings).objective(tagged=False, long_run=False)


@pytest.mark.parametrize(
    ("settings", "composed"),
    [
        ({"sg": 1, "vector_size": 128}, False),
        ({"sg": 1, "vector_size": 300, "window": 1, "negative": 64}, False),
        ({"sg": 1, "vector_size": 7, "window": 24, "shrink_windows": False}, True),
        ({"sg": 0, "vector_size": 300, "window": 10, "negative": 1}, False),
        ({"sg": 0, "vector_size": 1, "cbow_mean": 0}, False),
        ({"sg": 0, "vector_size": 100, "window": 20}, True),
        ({"sg": 0, "vector_size": 64, "window": 20, "cbow_mean": 0}, True),
    ],
)
def test_loss_and_updates_match_numpy(gpu, settings, composed):
    example = check.make_example(objective(**settings), composed)
    assert check.largest_error(gpu, objective(**settings), example) < 0.005


@pytest.mark.parametrize("sg", [0, 1])
def test_badly_wrong_scores_are_clipped_and_true_targets_are_no_negatives(gpu, sg):
    example = check.make_example(objective(sg=sg), composed=False)
    example.weights.inputs[:] *= 8
    is_word = example.tokens >= 0
    example.tokens[is_word] -= example.tokens[is_word] % 25  # two words for each tile
    example.tables.alias[:, 1] -= example.tables.alias[:, 1] % 25
    assert check.largest_error(gpu, objective(sg=sg), example) < 0.005


@pytest.mark.parametrize(("sg", "composed"), [(0, False), (1, False), (1, True)])
def test_windows_reach_into_the_next_tile(gpu, sg, composed):
    example = check.make_example(objective(sg=sg), composed, rate=1e-4)  # so small that the order hardly matters
    one_sentence = np.append(example.tokens[example.tokens >= 0], SENTENCE_END).astype(np.int32)
    assert check.largest_error(gpu, objective(sg=sg), example._replace(tokens=one_sentence)) < 0.01


def test_a_run_of_tiles_may_be_divided_among_launches(gpu, monkeypatch):
    monkeypatch.setattr(weights, "_WAVES_IN_A_LAUNCH", 1)
    assert check.largest_error(gpu, objective(sg=1), check.make_example(objective(sg=1), composed=False)) < 0.005


@pytest.mark.parametrize(
    ("fault", "message"), [(lambda *_: None, "differ from the reference"), (lambda *_: 1 / 0, "cannot run.*by zero")]
)
def test_faulty_code_fails_the_check(gpu, monkeypatch, fault, message):
    monkeypatch.setattr(weights.GpuWeights, "_launch", fault)
    with pytest.raises(TrainingError, match=message):
        check.check_kernels(gpu, objective(vector_size=3))


def test_subsampling_windows_and_negatives_follow_the_tables(gpu):
    tables = check.make_example(objective(), composed=False).tables
    tables.lookup[50:52, 1] = 2**29, 0
    noise = np.array([0.6, 0.25, 0.1, 0.05, 0])
    planner = TilePlanner(tables._replace(alias=alias_table(noise)), objective(window=4), gpu.device)
    passage = planner.passage(np.tile(np.append(np.arange(52), SENTENCE_END), 1000).astype(np.int32))
    tiles, again, other = (planner.plan(passage, Step(0, None, (seed,), (0.02, 0.01))) for seed in (1, 1, 2))
    words, behind, ahead, order, negatives = (tensor.cpu().numpy() for tensor in tiles[:5])

    assert np.bincount(words, minlength=52)[49:] == pytest.approx([1000, 250, 0], abs=40)
    positions = np.arange(len(words))
    assert (words[positions - behind] == words - behind).all() and (words[positions + ahead] == words + ahead).all()
    assert (behind == np.minimum(ahead, words))[words < 40].all()
    np.testing.assert_allclose(np.bincount(ahead[words < 40]) / 40_000, [0, 0.25, 0.25, 0.25, 0.25], atol=0.01)
    np.testing.assert_allclose(np.bincount(negatives, minlength=5) / len(negatives), noise, atol=0.01)
    assert sorted(order) == list(range(-(-len(words) // 56))) != order.tolist()
    assert tiles.first_rate + tiles.rate_step * len(order) == pytest.approx(0.01)
    assert tiles.negatives.equal(again.negatives) and not tiles.negatives[:99].equal(other.negatives[:99])


def test_a_tiles_negatives_cover_a_small_vocabulary_evenly(gpu):
    tables = check.make_example(objective(), composed=False).tables._replace(alias=alias_table(np.full(32, 1 / 32)))
    planner = TilePlanner(tables, objective(), gpu.device)
    tiles = planner.plan(planner.passage(np.arange(40, dtype=np.int32)), Step(0, None, (1,), (0.02, 0.01)))
    assert tiles.negatives.bincount().tolist() == [2] * 32
