"""The update loop against plain NumPy and finite differences."""

import dataclasses
import itertools
import os

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from natmal._support.arrays import aligned_zeros, padded, starts_of
from natmal.kernels.records import BADLY_WRONG, QUESTIONS_AT_ONCE, SENTENCE_END, Bags
from natmal.kernels.sampling import draw
from natmal.training.plans import Settings, Tables, plan_batch
from natmal.training.vector_trainer import plain_bags
from natmal.training.worker import Weights, train_on
from natmal.vocab.chances import alias_table
from natmal.vocab.tree import Tree

WORDS = 200
LOSSES = {"ns": (3, False, False), "hs": (0, True, False), "both": (8, True, False), "softmax": (0, False, True)}


class Case:
    """A random model and one planned batch."""

    def __init__(self, skipgram, loss, dim=20, window=3, ngrams=False, mean=True, length=60, hot=0, seed=0):
        rng = np.random.default_rng(seed)
        self.negative, self.hs, self.softmax = LOSSES[loss]
        self.dim, self.hot = dim, hot
        self.settings = Settings(skipgram, mean, window, True, self.negative, self.softmax)
        bags = plain_bags(np.ones(WORDS, np.float32))
        if ngrams:
            sizes = rng.integers(1, 5, WORDS)
            rows = rng.integers(0, WORDS, sizes.sum()).astype(np.int32)
            weights = np.repeat(1 / sizes, sizes).astype(np.float32)
            bags = Bags(starts_of(sizes), rows, weights, np.ones_like(weights), sizes.astype(np.float32))
        counts = np.sort(rng.integers(1, 100, WORDS))[::-1]
        lookup = np.stack([np.arange(WORDS), np.full(WORDS, 2**31)], axis=1).astype(np.uint32)
        self.tables = Tables(lookup, alias_table(counts / counts.sum()), bags, Tree.huffman(counts).paths, not ngrams)
        self.tokens = np.append(rng.integers(0, 40, length), SENTENCE_END).astype(np.int32)
        self.tokens[rng.integers(0, length, length // 12)] = SENTENCE_END
        used = (True, self.negative or self.softmax, self.hs)
        self.start = [rng.normal(0, dim**-0.25 / 2, (WORDS * bool(use), dim)).astype(np.float32) for use in used]

    def plan(self, rate):
        return plan_batch(self.tokens, self.tables, self.settings, (1,), (rate, rate))

    def run(self, rate):
        weights = Weights(*(aligned_zeros(len(each), padded(self.dim)) for each in self.start))
        for matrix, start in zip(weights, self.start, strict=True):
            matrix[:, : self.dim] = start
        rows = (self.hot * self.tables.plain, self.hot * bool(self.negative), self.hot * self.hs)
        damping = tuple(np.ones(count, np.float32) for count in rows)
        loss, predictions, _ = train_on(self.plan(rate), weights, self.tables, damping, np.zeros(1, np.int32))
        assert not any(matrix[:, self.dim :].any() for matrix in weights)
        return (
            loss,
            predictions,
            [matrix[:, : self.dim] - start for matrix, start in zip(weights, self.start, strict=True)],
        )

    def reference(self, inputs, outputs, tree):
        """The batch's loss, its predictions, and word2vec's update for a rate of one, pair by pair."""
        (words, first, last, _), negatives, recipe, settings = self.plan(0)
        bags, paths = self.tables.bags, self.tables.paths
        steps, total, predictions = [np.zeros(each.shape) for each in (inputs, outputs, tree)], 0.0, 0

        def ask(hidden, which, row, sign, weight=1.0):
            nonlocal total
            vector = (inputs, outputs, tree)[which][row]
            total += weight * np.logaddexp(0, -sign * hidden @ vector)
            step = weight * sign / max(1 + np.exp(z := sign * hidden @ vector), -z / BADLY_WRONG)
            steps[which][row] += step * hidden
            return step * vector

        for position in range(len(words)):
            around = [each for each in range(first[position], last[position] + 1) if each != position]
            examples = (
                [([each], position) for each in around] if settings.skipgram else [(around, position)] * bool(around)
            )
            if settings.skipgram and self.softmax:
                examples = [([position], each) for each in around]
            for sources, target in examples:
                rows = np.concatenate([bags.rows[bags.starts[w] : bags.starts[w + 1]] for w in words[sources]])
                averaged = recipe.mean or settings.skipgram
                hidden, word, back = (inputs[rows].sum(axis=0) / (len(rows) if averaged else 1), words[target], 0)
                if self.softmax:
                    chances = np.exp(outputs @ hidden) / np.exp(outputs @ hidden).sum()
                    total -= np.log(chances[word])
                    step = np.eye(WORDS)[word] - chances
                    steps[1] += np.outer(step, hidden)
                    back = step @ outputs
                if self.negative:
                    back += ask(hidden, 1, word, 1)
                    block = (sources[0] if settings.skipgram else position) // recipe.sharing
                    for drawn in negatives[block * recipe.draws : (block + 1) * recipe.draws]:
                        back += ask(hidden, 1, drawn, -1, self.negative / recipe.draws)
                for at in range(paths.starts[word], paths.starts[word + 1]) if self.hs else ():
                    back += ask(hidden, 2, paths.nodes[at], int(paths.turns[at]))
                np.add.at(steps[0], rows, back if averaged else back / len(rows))
                predictions += 1
        return total, predictions, steps

    def check(self, rate=2e-4):
        """The rate is small, so that the order of the updates hardly matters."""
        expected_loss, expected_predictions, steps = self.reference(*(each.astype(np.float64) for each in self.start))
        loss, predictions, _ = self.run(0)
        assert predictions == expected_predictions
        assert loss == pytest.approx(expected_loss, rel=1e-4)
        for change, step in zip(self.run(rate)[2], steps, strict=True):
            assert np.linalg.norm(change / rate - step) <= 0.04 * np.linalg.norm(step)


@pytest.mark.parametrize("ngrams", [False, True])
@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("skipgram", [False, True])
def test_loss_and_update_match_numpy(skipgram, loss, ngrams):
    Case(skipgram, loss, ngrams=ngrams).check()


@pytest.mark.parametrize("skipgram", [False, True])
def test_more_questions_than_are_asked_at_once(skipgram):
    case = Case(skipgram, "both", window=40, length=50)
    case.tokens[:-1] = np.abs(case.tokens[:-1])  # one long sentence
    case.settings = dataclasses.replace(case.settings, negative=30)
    case.negative = 30
    deep = Tree.huffman(np.maximum(2**40 >> np.arange(WORDS).clip(max=40), 1)).paths
    case.tables = case.tables._replace(paths=deep)
    assert np.diff(deep.starts)[case.tokens[:-1]].max() > QUESTIONS_AT_ONCE
    case.check(2e-5)


@pytest.mark.parametrize("skipgram", [False, True])
def test_a_badly_wrong_score_takes_a_shorter_step(skipgram):
    case = Case(skipgram, "both")
    case.start = [7 * each for each in case.start]
    case.check()


@pytest.mark.parametrize("ngrams", [False, True])
def test_cbow_by_the_sum(ngrams):
    Case(False, "ns", mean=False, ngrams=ngrams).check()


@given(
    st.booleans(),
    st.sampled_from(list(LOSSES)),
    st.integers(1, 140),
    st.integers(1, 15),
    st.booleans(),
    st.integers(0, 30),
    st.integers(0, 99),
)
def test_any_shape_matches_numpy(skipgram, loss, dim, window, ngrams, hot, seed):
    Case(skipgram, loss, dim, window, ngrams, length=24, hot=hot, seed=seed).check()


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("skipgram", [False, True])
def test_update_is_the_gradient_of_the_kernels_own_loss(skipgram, loss):
    case, rate = Case(skipgram, loss, dim=513 if loss == "ns" else 7, length=30), 2e-4
    start, changes = case.start, case.run(rate)[2]
    # In CBOW, word2vec gives each neighbour the whole gradient of their mean, so only outputs are compared.
    for which in [which for which in range(not skipgram, 3) if len(start[which])]:
        direction = changes[which] / np.linalg.norm(changes[which])
        losses = []
        for shift in (-0.02, 0.02):
            case.start = [each + shift * direction if at == which else each for at, each in enumerate(start)]
            losses.append(case.run(0)[0])
        assert (losses[0] - losses[1]) / 0.04 == pytest.approx(np.linalg.norm(changes[which]) / rate, rel=0.03)


def test_with_bounds_checks_and_another_vector_width(python):
    """LLVM splits 16 lanes on a processor that has 8, so the AVX-512 layout can be checked anywhere."""
    from natmal.kernels.simd import LANES

    features = "+avx512f" if LANES == 8 else ""
    program = f"""
import runpy, numpy as np, unittest.mock
with unittest.mock.patch("numba.core.codegen.get_host_cpu_features", return_value={features!r}):
    import natmal.kernels.simd
module = runpy.run_path({__file__!r})
for loss in ("both", "softmax"):
    for skipgram in (False, True):
        for dim, window in ((7, 1), (100, 15), (33, 5), (20, 40)):
            module["Case"](skipgram, loss, dim, window, skipgram == (loss == "softmax"), hot=9).check()
import natmal
texts = ["가 나다 라마바 %d" % i for i in range(9000)]
natmal.Classifier(epochs=1).fit(list(zip(texts, texts[::-1])), [i % 7 for i in range(9000)])
model = natmal.FastText(texts, tokenizer="whitespace", min_count=1, hs=1, epochs=1)
assert (model.score(texts) < 0).all()
words = model.wv
words.save_word2vec_format("v.txt")
assert np.array_equal(natmal.load("v.txt")["나다"], words["나다"])
case = module["Case"](True, "both")
case.tokens[0] = 10**6
try:
    case.check()
except IndexError:
    print("caught")
"""
    assert (
        python("-c", program, env=os.environ | {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": "cache"}).stdout
        == "caught\n"
    )


@given(st.lists(st.integers(0, 10**6), min_size=1, max_size=60).filter(any))
def test_alias_table_holds_the_distribution(counts):
    chances = np.array(counts) / sum(counts)
    keep, other = alias_table(chances).T
    held = keep / 2**32 + np.bincount(other, 1 - keep / 2**32, len(counts))
    np.testing.assert_allclose(held / len(counts), chances, atol=1e-7)


def test_draws_follow_the_table():
    chances, drawn = np.array([0.6, 0.25, 0.1, 0.05, 0]), np.empty(200_000, np.int32)
    draw(drawn, alias_table(chances), np.uint64(7))
    np.testing.assert_allclose(np.bincount(drawn[:-1], minlength=5) / len(drawn), chances, atol=0.004)


def test_windows_shrink_evenly_stay_in_their_sentence_and_words_are_thinned():
    case = Case(True, "ns", window=4)
    case.tokens = np.tile(np.append(np.arange(50), SENTENCE_END), 400).astype(np.int32)
    words, first, last, seen = case.plan(0).windows
    assert (words[first] <= words).all() and (words[last] >= words).all()
    reach = (last - np.arange(len(words)))[words < 40]
    np.testing.assert_allclose(np.bincount(reach)[1:] / len(reach), 0.25, atol=0.02)
    assert seen.sum() == (last - first).sum()
    case.tables.lookup[:2, 1] = 2**29, 0
    assert np.bincount(case.plan(0).windows.words)[:3] == pytest.approx([100, 0, 400], abs=30)


@given(st.lists(st.integers(1, 1000), min_size=2, max_size=40), st.integers(1, 39))
def test_tree_is_optimal_and_a_graft_keeps_old_paths(counts, split):
    import heapq

    counts, heap, cost = np.array(counts), sorted(counts), 0
    while len(heap) > 1:
        cost += (merged := heapq.heappop(heap) + heapq.heappop(heap))
        heapq.heappush(heap, merged)
    assert Tree.huffman(counts).depths() @ counts == cost

    def codes(tree):
        starts, nodes, turns = tree.paths
        return [list(zip(nodes[a:b], turns[a:b], strict=True)) for a, b in itertools.pairwise(starts)]

    old = Tree.huffman(counts[:split])
    new = codes(old.grafted(counts))
    assert all(after[: len(before)] == before for before, after in zip(codes(old), new, strict=False))
    assert sum(2.0 ** -len(code) for code in new) == 1 and len(set(map(tuple, new))) == len(counts)
