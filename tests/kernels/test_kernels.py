"""The update loop against plain NumPy and finite differences."""

import dataclasses
import itertools
import os

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from natmal._support.arrays import aligned_zeros, padded, starts_of
from natmal.kernels.vectors.records import CLIP_SCORE, SENTENCE_END, STALE_PAIRS, Bags, Tags, Weights
from natmal.kernels.vectors.sampling import draw_negatives
from natmal.training.lookup_tables import NO_PATHS, NO_TAGS, DocumentTable, Tables, single_row_bags
from natmal.training.plans import Objective, Shortcuts, Step, is_like_text, is_long_run, plan_tokens
from natmal.training.worker import Worker
from natmal.vocab.distributions import alias_table
from natmal.vocab.tree import Tree

WORDS, TAGS = 200, 7
LOSSES = {"ns": (3, False, False), "hs": (0, True, False), "both": (8, True, False), "softmax": (0, False, True)}
# (skip-gram, a bag predicts, the bag is one tag, there are tags)
MODELS = {
    "skipgram": (True, False, False, False),
    "cbow": (False, True, False, False),
    "dm": (False, True, False, True),
    "dbow": (False, True, True, True),
    "dbow+words": (True, True, True, True),
}
SHARED_NEGATIVES = Shortcuts(draw_weight=2.5, cbow_block=12, sharing=2, reuse=3)
TREE_IN_TILES = SHARED_NEGATIVES._replace(tree_rows=12)


class Case:
    """A random model and one planned batch."""

    def __init__(self, model, loss, dim=20, window=3, ngrams=False, mean=True, length=60, hot=0, seed=0, tiles=False):
        rng = np.random.default_rng(seed)
        negative, self.hs, softmax = LOSSES[loss]
        *parts, tagged = MODELS[model]
        self.dim, self.hot = dim, hot
        shortcuts = TREE_IN_TILES if tiles else SHARED_NEGATIVES
        self.objective = Objective(dim, *parts, mean, window, True, negative, softmax, shortcuts)
        bags = single_row_bags(np.ones(WORDS, np.float32))
        if ngrams:
            sizes = rng.integers(1, 5, WORDS)
            rows = rng.integers(0, WORDS, sizes.sum()).astype(np.int32)
            weights = np.repeat(1 / sizes, sizes).astype(np.float32)
            bags = Bags(starts_of(sizes), rows, weights, np.ones_like(weights), sizes.astype(np.float32))
        counts = np.sort(rng.integers(1, 100, WORDS))[::-1]
        lookup = np.stack([np.arange(WORDS), np.full(WORDS, 2**31)], axis=1).astype(np.uint32)
        self.tokens = np.append(rng.integers(0, 40, length), SENTENCE_END).astype(np.int32)
        self.tokens[rng.integers(0, length, length // 12)] = SENTENCE_END
        self.tags, documents = NO_TAGS, None
        if tagged:
            starts = starts_of((np.arange(length) + 2) % 4)
            locks = rng.choice(np.array([1, 0.5], np.float32), starts[-1])
            self.tags = Tags(starts, rng.integers(0, TAGS, starts[-1]).astype(np.int32), locks)
            documents = DocumentTable(self.tags, np.zeros(0), np.zeros(0))
        self.tables = Tables(lookup, alias_table(counts / counts.sum()), bags, NO_PATHS, 0, not ngrams, documents)
        if self.hs:
            self.use_tree(counts)
        heights = WORDS, WORDS * bool(negative or softmax), WORDS * self.hs, TAGS * tagged
        self.start = [rng.normal(0, dim**-0.25 / 2, (height, dim)).astype(np.float32) for height in heights]

    def use_tree(self, counts):
        tree = Tree.huffman(counts)
        self.tables = self.tables._replace(paths=tree.paths, depth=int(tree.depths().max()))

    def plan(self, rate, seed=1):
        return plan_tokens(self.tokens, self.tags, self.tables, self.objective, Step(0, None, (seed,), (rate, rate)))

    def run(self, rate, damping=1):
        weights = Weights(*(aligned_zeros(len(each), padded(self.dim)) for each in self.start))
        for matrix, start in zip(weights, self.start, strict=True):
            matrix[:, : self.dim] = start
        counts = self.hot * self.tables.one_row_per_word, self.hot * bool(self.objective.negative), self.hot * self.hs
        hot = tuple(np.full(count, damping, np.float32) for count in counts)
        loss, predictions, _ = Worker(weights, self.tables, hot).train(self.plan(rate), np.zeros(1, np.int32))
        assert not any(matrix[:, self.dim :].any() for matrix in weights)
        changes = [matrix[:, : self.dim] - start for matrix, start in zip(weights, self.start, strict=True)]
        return loss, predictions, changes

    def examples(self):
        """Each prediction: (the words in its bag, its places in the tags, its word, its negatives, their weight)."""
        (words, first, last, sentence, _), negatives, tags, plan, objective = self.plan(0)
        for position, word in enumerate(words):
            around = [each for each in range(first[position], last[position] + 1) if each != position]
            for neighbour in around if objective.skipgram else ():
                drawn = negatives[neighbour // plan.block * plan.new_draws :][: plan.skipgram_draws]
                source, target = (word, words[neighbour]) if objective.softmax else (words[neighbour], word)
                yield [source], [], target, drawn, objective.negative / max(plan.skipgram_draws, 1)
            if objective.cbow:
                block, place = divmod(position, plan.block)
                start = block * plan.new_draws + plan.skipgram_draws + place // plan.sharing * objective.negative
                own_tags = [] if tags is NO_TAGS else list(range(*tags.starts[sentence[position] :][:2]))
                bags = [([], [tag]) for tag in own_tags] if objective.tags_alone else [(words[around], own_tags)]
                for sources, some_tags in bags:
                    if len(sources) or some_tags:
                        yield sources, some_tags, word, negatives[start:][: objective.negative], 1

    def reference(self, *matrices):
        """The batch's loss, its predictions, and word2vec's update for a rate of one, pair by pair."""
        inputs, outputs, _, documents = matrices
        bags, paths, objective = self.tables.bags, self.tables.paths, self.objective
        steps, total, predictions = [np.zeros(each.shape) for each in matrices], 0.0, 0

        def logistic(hidden, matrix, row, sign, weight=1.0):
            nonlocal total
            margin = sign * hidden @ matrices[matrix][row]
            total += weight * np.logaddexp(0, -margin)
            step = weight * sign / max(1 + np.exp(margin), -margin / CLIP_SCORE)
            steps[matrix][row] += step * hidden
            return step * matrices[matrix][row]

        for sources, tags, word, negatives, weight in self.examples():
            rows = [row for source in sources for row in bags.rows[bags.starts[source] : bags.starts[source + 1]]]
            pooled = np.concatenate([inputs[rows], documents[self.tags.rows[tags]]])
            averaged = objective.mean or objective.skipgram
            hidden, grad = pooled.mean(axis=0) if averaged else pooled.sum(axis=0), np.zeros(self.dim)
            if objective.softmax:
                probabilities = np.exp(outputs @ hidden) / np.exp(outputs @ hidden).sum()
                total -= np.log(probabilities[word])
                step = np.eye(WORDS)[word] - probabilities
                steps[1] += np.outer(step, hidden)
                grad = step @ outputs
            if objective.negative:
                grad += logistic(hidden, 1, word, 1)
                for negative in negatives[negatives != word]:
                    grad += logistic(hidden, 1, negative, -1, weight)
            for at in range(paths.starts[word], paths.starts[word + 1]) if self.hs else ():
                grad += logistic(hidden, 2, paths.nodes[at], int(paths.turns[at]))
            grad = grad if averaged else grad / len(pooled)
            np.add.at(steps[0], rows, grad)
            np.add.at(steps[3], self.tags.rows[tags], np.outer(self.tags.locks[tags], grad))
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


WORD_MODELS = ["cbow", "skipgram"]
# Each of these is a kernel of its own to compile. Both losses together cover the code of each.
COMPILED = [(model, loss, False) for model in WORD_MODELS for loss in LOSSES]
COMPILED += [(model, "both", True) for model in WORD_MODELS]
COMPILED += [("dm", "ns", False), ("dm", "hs", False), ("dbow", "ns", False), ("dbow+words", "ns", False)]


@pytest.mark.parametrize(("model", "loss", "ngrams"), COMPILED)
def test_loss_and_update_match_numpy(model, loss, ngrams):
    Case(model, loss, ngrams=ngrams).check()


@given(st.booleans(), st.integers(1, 240), st.integers(1, 15), st.integers(0, 30), st.integers(0, 99))
def test_neighbours_that_go_down_the_tree_together_match_numpy(ngrams, dim, window, hot, seed):
    case = Case("skipgram", "both", dim, window, ngrams, length=24, hot=hot, seed=seed, tiles=True)
    assert case.plan(2e-4).plan.tree_rows == 12
    case.check()


@pytest.mark.parametrize(("model", "tiles"), [("cbow", False), ("skipgram", False), ("skipgram", True)])
def test_wide_windows_deep_trees_and_many_negatives(model, tiles):
    case = Case(model, "both", window=40, length=50, tiles=tiles)
    case.tokens[:-1] = np.abs(case.tokens[:-1])  # one long sentence
    case.objective = dataclasses.replace(case.objective, negative=30)
    case.use_tree(np.maximum(2**40 >> np.arange(WORDS).clip(max=40), 1))
    assert np.diff(case.tables.paths.starts)[case.tokens[:-1]].max() > STALE_PAIRS
    case.check(2e-5)


@pytest.mark.parametrize("model", WORD_MODELS)
def test_a_badly_wrong_score_takes_a_shorter_step(model):
    case = Case(model, "both")
    case.start = [7 * each for each in case.start]
    case.check()


@pytest.mark.parametrize("model", WORD_MODELS)
def test_a_negative_that_is_the_word_itself_is_skipped(model):
    case = Case(model, "ns")
    case.tokens[case.tokens > 0] %= 3
    case.tables = case.tables._replace(alias=alias_table((np.arange(WORDS) < 3) / 3))
    case.check(2e-5)


@pytest.mark.parametrize(("model", "ngrams"), [("cbow", False), ("cbow", True), ("dm", False)])
def test_pooling_by_the_sum(model, ngrams):
    Case(model, "both" if ngrams else "ns", mean=False, ngrams=ngrams).check()


def test_a_merge_keeps_the_damped_share_of_a_hot_rows_change():
    case = Case("skipgram", "both", hot=9)
    for whole, damped in zip(case.run(0.01)[2][:3], case.run(0.01, damping=0.25)[2][:3], strict=True):
        assert whole[:9].any()
        np.testing.assert_allclose(damped[:9], whole[:9] / 4, atol=1e-6)
        np.testing.assert_array_equal(damped[9:], whole[9:])


def test_rounding_small_gradients_keeps_the_expected_update():
    case = Case("cbow", "ns", length=40_000)
    case.tokens[case.tokens > 0] %= 4
    case.tables = case.tables._replace(alias=alias_table((np.arange(WORDS) < 8) / 8))
    case.start[0], case.start[1][:8] = np.abs(case.start[0]) / 100, -100 * np.abs(case.start[1][:8])
    exact = case.run(1e-6)[2][0]
    case.objective = dataclasses.replace(case.objective, shortcuts=SHARED_NEGATIVES._replace(least_gradient=0.6))
    rounded = case.run(1e-6)[2][0]
    assert 0 < np.linalg.norm(rounded - exact) < 0.03 * np.linalg.norm(exact)


@given(st.sampled_from(COMPILED), st.integers(1, 240), st.integers(1, 15), st.integers(0, 30), st.integers(0, 99))
def test_any_shape_matches_numpy(compiled, dim, window, hot, seed):
    model, loss, ngrams = compiled
    Case(model, loss, dim, window, ngrams, length=24, hot=hot, seed=seed).check()


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("model", WORD_MODELS)
def test_update_is_the_gradient_of_the_kernels_own_loss(model, loss):
    case, rate = Case(model, loss, dim=513 if loss == "ns" else 7, length=30), 2e-4
    start, changes = case.start, case.run(rate)[2]
    # In CBOW, word2vec gives each neighbour the whole gradient of their mean, so only outputs are compared.
    for which in [which for which in range(model == "cbow", 3) if len(start[which])]:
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
natmal.kernels.simd._STRIP_VECTORS = 2  # a check on every load of the widest strips would take minutes to compile
Case = runpy.run_path({__file__!r})["Case"]
for model, loss, ngrams in (("dbow+words", "both", False), ("skipgram", "softmax", True)):
    for dim, window in ((7, 1), (100, 15), (233, 5), (20, 40)):
        Case(model, loss, dim, window, ngrams, hot=9, tiles=window > 5).check()
case = Case("dbow+words", "both")
case.tokens[0] = 10**6
try:
    case.check()
except IndexError:
    print("caught")
"""
    # Optimising the checked code would take minutes.
    environment = os.environ | {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": "cache", "NUMBA_OPT": "0"}
    assert python("-c", program, env=environment).stdout == "caught\n"


@given(st.lists(st.integers(0, 10**6), min_size=1, max_size=60).filter(any))
def test_alias_table_holds_the_distribution(counts):
    probabilities = np.array(counts) / sum(counts)
    keep, other = alias_table(probabilities).T
    held = keep / 2**32 + np.bincount(other, 1 - keep / 2**32, len(counts))
    np.testing.assert_allclose(held / len(counts), probabilities, atol=1e-7)


def test_draws_follow_the_table():
    probabilities, drawn = np.array([0.6, 0.25, 0.1, 0.05, 0]), np.empty(200_000, np.int32)
    draw_negatives(drawn, alias_table(probabilities), np.uint64(7))
    np.testing.assert_allclose(np.bincount(drawn[:-1], minlength=5) / len(drawn), probabilities, atol=0.004)


def test_windows_shrink_evenly_stay_in_their_sentence_and_words_are_thinned():
    case = Case("skipgram", "ns", window=4)
    case.tokens = np.tile(np.append(np.arange(50), SENTENCE_END), 400).astype(np.int32)
    words, first, last, _, coverage = case.plan(0).windows
    assert (words[first] <= words).all() and (words[last] >= words).all()
    reach = (last - np.arange(len(words)))[words < 40]
    np.testing.assert_allclose(np.bincount(reach)[1:] / len(reach), 0.25, atol=0.02)
    assert coverage.sum() == (last - first).sum()
    case.tables.lookup[:2, 1] = 2**29, 0
    assert np.bincount(case.plan(0).windows.words)[:3] == pytest.approx([100, 0, 400], abs=30)


@given(st.lists(st.integers(1, 1000), min_size=2, max_size=40), st.integers(1, 39))
def test_tree_is_optimal_and_a_graft_keeps_old_paths(counts, split):
    import heapq

    counts, heap, cost = np.array(counts), sorted(counts), 0
    while len(heap) > 1:
        cost += (merged := heapq.heappop(heap) + heapq.heappop(heap))
        heapq.heappush(heap, merged)
    assert Tree.huffman(counts).depths() @ counts == Tree.huffman(counts, "gensim").depths() @ counts == cost

    def codes(tree):
        starts, nodes, turns = tree.paths
        return [list(zip(nodes[a:b], turns[a:b], strict=True)) for a, b in itertools.pairwise(starts)]

    old = Tree.huffman(counts[:split])
    new = codes(old.grafted(counts))
    assert all(after[: len(before)] == before for before, after in zip(codes(old), new, strict=False))
    assert sum(2.0 ** -len(code) for code in new) == 1 and len(set(map(tuple, new))) == len(counts)


@given(st.lists(st.integers(1, 6), min_size=2, max_size=60))
def test_the_tree_is_gensims_own_where_counts_are_equal(counts):
    import gensim

    theirs = gensim.models.Word2Vec(hs=1, negative=0, min_count=1, vector_size=1)
    theirs.build_vocab_from_freq({f"w{at}": count for at, count in enumerate(counts)})
    starts, _, turns = Tree.huffman(theirs.wv.expandos["count"], "gensim").paths
    for row in range(len(counts)):
        assert (turns[starts[row] : starts[row + 1]] > 0).tolist() == theirs.wv.get_vecattr(row, "code").tolist()


@pytest.mark.parametrize(
    ("counts", "sample", "expected"),
    [([1000] * 10, 1e-3, False), ([100] * 10**4, 1e-3, True), ([100] * 10**4, 0, False), ([10**5] * 10, 0, True)],
)
def test_which_runs_take_shortcuts(counts, sample, expected):
    assert is_long_run(sum(counts), np.array(counts), 5, sample) == expected


def test_only_a_subsampled_corpus_with_a_long_tail_is_like_text():
    zipf = 10**6 // np.arange(1, 100_000)
    walks = np.random.default_rng(0).pareto(3, 10_000) * 400 + 200
    assert is_like_text(zipf, 1e-3)
    assert not is_like_text(zipf, 0)
    assert not is_like_text(walks.astype(int), 1e-3)
