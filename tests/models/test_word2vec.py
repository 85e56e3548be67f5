import gzip
import io
import os
import pickle
import signal
import subprocess
import sys
import threading
from unittest import mock

import gensim
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import natmal
from natmal import FastText, KeyedVectors, Word2Vec
from natmal.errors import TrainingError
from natmal.models.callbacks import CallbackAny2Vec
from natmal.models.doc2vec import Doc2Vec, TaggedDocument
from natmal.vectors.presets import PRESETS

MODES = [{"sg": sg, **loss} for sg in (0, 1) for loss in ({}, {"loss": "hs"}, {"hs": 1}, {"loss": "softmax"})]
SMALL = {"vector_size": 24, "min_count": 1, "sample": 0}


def topic_purity(wv):
    found = wv.most_similar_batch(wv.index_to_key, 5)
    return np.mean(
        [word[:2] == other[:2] for word, near in zip(wv.index_to_key, found, strict=True) for other, _ in near]
    )


def again(model, sentences, epochs=2, **options):
    return model.train(sentences, total_examples=len(sentences), epochs=epochs, **options)


@pytest.mark.parametrize("kind", [Word2Vec, FastText])
@pytest.mark.parametrize("mode", MODES, ids=str)
def test_every_mode_learns_and_its_loss_does_not_depend_on_workers(topics, kind, mode):
    one, four = (kind(topics, workers=workers, epochs=4, **SMALL, **mode) for workers in (1, 4))
    assert min(topic_purity(one.wv), topic_purity(four.wv)) > 0.95
    # A high rate flatters the loss, in gensim too, so only epochs at one rate can be compared.
    steady = kind(topics, workers=1, epochs=4, min_alpha=one.alpha, **SMALL, **mode)
    assert len(one.history) == 4 and 0 < steady.history[-1] < steady.history[0]
    np.testing.assert_allclose(four.history, one.history, rtol=0.05)


@pytest.mark.parametrize("sg", [0, 1])
def test_untrained_loss_is_what_arithmetic_says(topics, sg):
    frozen = {"alpha": 0, "min_alpha": 0, "epochs": 1, "sg": sg, **SMALL}
    model = Word2Vec(topics, **frozen)
    counts = model.wv.counts
    skipped = (counts / counts.sum()) @ (counts**0.75 / (counts**0.75).sum())  # negatives that are the word itself
    assert model.history == pytest.approx([(1 + 5 * (1 - skipped)) * np.log(2)], rel=3e-4)
    assert Word2Vec(topics, loss="softmax", **frozen).history == pytest.approx([np.log(300)], rel=1e-4)


@pytest.mark.parametrize(
    "setting",
    [
        {"vector_size": 7},
        {"vector_size": 513},
        {"negative": 1},
        {"negative": 20},
        {"window": 1},
        {"window": 15},
        {"window": 10**9},
    ],
    ids=str,
)
@pytest.mark.parametrize("sg", [0, 1])
def test_unusual_settings(topics, setting, sg):
    model = Word2Vec(topics, sg=sg, **SMALL | setting)
    assert topic_purity(model.wv) > 0.9 and model.wv.vectors.flags.c_contiguous


def test_two_word_sentences_and_one_giant_line(topics, write):
    assert topic_purity(Word2Vec([s[at : at + 2] for s in topics for at in range(9)], sg=1, **SMALL).wv) > 0.9
    line = " ".join(" ".join(sentence) for sentence in sorted(topics, key=lambda s: s[0][:2]) * 4)
    model = Word2Vec(corpus_file=write("line.txt", line), sg=1, epochs=2, **SMALL)
    assert (model.corpus_count, model.corpus_total_words) == (1, 240_000) and topic_purity(model.wv) > 0.9


def test_every_form_of_a_corpus_gives_the_same_vectors(topics, write):
    texts = [" ".join(sentence) for sentence in topics]
    path = write("corpus.gz", gzip.compress("\n".join(texts).encode()))
    options = {"workers": 1, "epochs": 1, **SMALL}
    expected = Word2Vec(topics, **options).wv.vectors
    for corpus in ((s for s in topics), map(str.split, texts), path, natmal.models.word2vec.LineSentence(path)):
        assert np.array_equal(Word2Vec(corpus, **options).wv.vectors, expected)
    assert np.array_equal(Word2Vec(iter(texts), tokenizer="whitespace", **options).wv.vectors, expected)
    stepwise, once = Word2Vec(**options), iter(topics)
    stepwise.build_vocab(once)
    stepwise.train(once, total_examples=stepwise.corpus_count, epochs=1)
    assert np.array_equal(stepwise.wv.vectors, expected)


def test_vocabulary_and_subsampling_match_gensim(topics):
    for limits in ({"min_count": 100}, {"max_final_vocab": 77}):
        ours, theirs = Word2Vec(**limits), gensim.models.Word2Vec(**limits)
        for model in (ours, theirs):
            model.scan_vocab(topics)
        assert ours.prepare_vocab() == theirs.prepare_vocab()
        assert ours.wv.key_to_index.keys() == theirs.wv.key_to_index.keys()
    assert Word2Vec([["a", "b", "c", "c"]], min_count=1).wv.index_to_key == ["c", "b", "a"]


def test_workers():
    assert Word2Vec(workers=-1).workers == Word2Vec().workers == natmal._support.cores.usable_cores()
    with pytest.raises(ValueError, match="workers"):
        Word2Vec(workers=0)


@pytest.mark.parametrize(
    ("corpus", "options", "message"),
    [
        (["영화 좋다"], {}, "tokenizer="),
        ([["a"], None], {}, "Row 1"),
        ([["a"], float("nan")], {}, "Row 1"),
        ([["a"]] * 70_000 + [["b", None]], {}, "Row 70000"),
        ([["a"], ["b"], ["c", float("nan")]], {}, "Row 2"),
        (["영화", "좋다", float("nan")], {"tokenizer": "mecab"}, "Row 2"),
        ([None, "좋다"], {"tokenizer": "mecab"}, "Row 0"),
        ([["a"]], {"vector_size": 0}, "vector_size"),
        ([["a"]], {"alpha": -1}, "alpha"),
        ([["a"]], {"loss": "nce"}, "loss"),
    ],
)
def test_bad_input_is_named(corpus, options, message):
    with pytest.raises(ValueError, match=message):
        Word2Vec(corpus, **options)


def test_an_empty_vocabulary_says_why():
    with pytest.raises(RuntimeError, match="min_count=5"):
        Word2Vec([["a", "b"]])
    with pytest.raises(RuntimeError, match="no words"):
        Word2Vec([])


def test_a_stream_serves_both_build_vocab_and_train(topics):
    source = natmal.TextSource(io.BytesIO("\n".join(map(" ".join, topics)).encode()))
    model = Word2Vec(**SMALL)
    model.build_vocab(source)
    assert model.train(source, total_examples=model.corpus_count, epochs=1) == (60_000, 60_000)


def test_the_end_of_a_long_sentence_is_trained():
    corpus = [[f"w{at % 500}" for at in range(10_000)] + ["끝", "말"] * 50]
    before, after = (Word2Vec(corpus, epochs=epochs, **SMALL).wv["끝"] for epochs in (0, 2))
    assert np.linalg.norm(after - before) > 0.05


@pytest.mark.parametrize("mode", MODES, ids=str)
def test_divergence_is_an_error_and_nothing_is_saved(topics, mode, tmp_path):
    model = Word2Vec(alpha=50, **SMALL, **mode)
    model.build_vocab(topics)
    with pytest.raises(TrainingError, match="alpha"):
        again(model, topics)
    with pytest.raises(TrainingError, match="diverged"):
        model.save(tmp_path / "m")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("tokenizer", [None, "auto"])
def test_the_iterators_exception_reaches_the_caller(tokenizer):
    def corpus():
        yield from ["좋은 영화" if tokenizer else ["a", "b"]] * 100_000
        raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        Word2Vec(corpus(), tokenizer=tokenizer)


def test_a_model_too_large_for_memory_is_refused(topics):
    with pytest.raises(TrainingError, match="GB"):
        Word2Vec(topics, vector_size=10**10)


@pytest.mark.parametrize("kind", [Word2Vec, FastText])
def test_callbacks_see_current_vectors(topics, kind):
    class Recorder(CallbackAny2Vec):
        def on_epoch_end(self, model):
            seen.append((len(model.history), model.wv.vectors.copy(), model.get_latest_training_loss()))

    seen = []
    model = kind(topics, epochs=2, callbacks=[Recorder()], **SMALL)
    assert [each[0] for each in seen] == [1, 2] and seen[0][2] < seen[1][2]
    assert not np.allclose(seen[0][1], seen[1][1])
    np.testing.assert_allclose(seen[1][1], model.wv.vectors, atol=1e-6)


@pytest.mark.parametrize("kind", [Word2Vec, FastText])
def test_counts_add_up_across_updates_and_saves(topics, kind, tmp_path):
    model = kind(topics, vector_size=8, epochs=1, hs=1, keep_rare_counts=True)
    keys, vectors, entered = list(model.wv.index_to_key), model.wv.vectors.copy(), []
    for _ in range(3):
        model.build_vocab([["새말", "t0w0"]] * 3, update=True)
        entered.append("새말" in model.wv.key_to_index)
        model.save(tmp_path / "m")
        assert entered[-1] or "새말".encode() not in (tmp_path / "m").read_bytes()
        model = natmal.load(tmp_path / "m")
    assert entered == [False, True, True] and model.wv.get_vecattr("새말", "count") == 9
    assert model.wv.index_to_key == [*keys, "새말"]
    np.testing.assert_allclose(model.wv.vectors[:-1], vectors, atol=1e-6)


def test_an_update_keeps_what_the_tree_learned(topics):
    model = Word2Vec(topics, loss="hs", sg=1, workers=1, **SMALL)
    before = model.score(topics[:200])
    model.build_vocab([[f"new{at}" for at in range(50)]] * 40, update=True)
    assert np.mean(np.isclose(model.score(topics[:200]), before)) > 0.9
    again(model, topics)
    assert topic_purity(model.wv.first(300)) > 0.95


@pytest.mark.parametrize("kind", [Word2Vec, FastText])
def test_frozen_rows_from_a_vector_file_stay(topics, kind, tmp_path):
    start = KeyedVectors(24)
    start.add_vectors(["t0w0", "t1w1", "absent"], np.random.default_rng(0).normal(0, 0.1, (3, 24)))
    start.save_word2vec_format(tmp_path / "v.txt")
    frozen, free = (kind(topics, vectors=tmp_path / "v.txt", freeze=freeze, **SMALL) for freeze in (True, False))
    np.testing.assert_allclose(frozen.wv[start.index_to_key], start.vectors, atol=1e-6)
    assert len(frozen.wv) == 301 and not np.allclose(free.wv["t0w0"], start["t0w0"], atol=0.01)
    assert frozen.wv.similarity("t2w0", "t2w1") > 0.8


def test_intersect_freezes_by_default(topics, tmp_path):
    start = Word2Vec(topics[:1], **SMALL).wv
    start.save_word2vec_format(tmp_path / "v.bin", binary=True)
    model = Word2Vec(**SMALL)
    model.build_vocab(topics)
    model.wv.intersect_word2vec_format(tmp_path / "v.bin", binary=True)
    again(model, topics)
    assert np.array_equal(model.wv[start.index_to_key], start.vectors)


def test_replaced_matrices_are_checked_or_converted(topics):
    model = Word2Vec(topics, epochs=1, **SMALL)
    model.wv.vectors = np.asfortranarray(model.wv.vectors, np.float64)
    again(model, topics)
    assert topic_purity(model.wv) > 0.95
    model.wv.vectors = model.wv.vectors[:10]
    with pytest.raises(TrainingError, match="shape"):
        again(model, topics)


@pytest.mark.parametrize("kind", [Word2Vec, FastText])
def test_a_saved_or_pickled_model_resumes_exactly(topics, kind, tmp_path):
    model = kind(topics, workers=1, epochs=1, hs=1, **SMALL)
    model.save(tmp_path / "m.natmal")
    saved, copies = (
        (tmp_path / "m.natmal").read_bytes(),
        [kind.load(tmp_path / "m.natmal"), pickle.loads(pickle.dumps(model))],
    )
    for each in (model, *copies):
        each.workers = 1
        again(each, topics, 1)
    assert all(np.array_equal(each.wv.vectors, model.wv.vectors) and each.history == model.history for each in copies)
    assert (tmp_path / "m.natmal").read_bytes() == saved


def test_score_and_prediction_match_gensim(topics, tmp_path):
    for sg in (0, 1):
        theirs = gensim.models.Word2Vec(topics, hs=1, sg=sg, epochs=1, **SMALL)
        theirs.save(str(tmp_path / "g.model"))
        ours = Word2Vec.load(tmp_path / "g.model")
        np.testing.assert_allclose(
            ours.score(topics[:20]), theirs.score(topics[:20], 20), rtol=0.03
        )  # its table is off by 2%
        expected = theirs.predict_output_word(["t1w0", "t1w3"], 3)
        assert dict(ours.predict_output_word(["t1w0", "t1w3"], 3)) == pytest.approx(dict(expected), rel=1e-3)


def test_ctrl_c_leaves_a_usable_model_and_no_new_threads(topics):
    Word2Vec(topics, loss="softmax", epochs=1, **SMALL)  # its idle threads serve the next run
    model = Word2Vec(topics, loss="softmax", epochs=0, **SMALL)
    threads = threading.active_count()

    class Interrupter(CallbackAny2Vec):
        def on_epoch_begin(self, model):
            if len(model.history) == 1:
                signal.raise_signal(signal.SIGINT)

    with pytest.raises(KeyboardInterrupt):
        again(model, topics, 1000, callbacks=[Interrupter()])
    assert len(model.history) == 1 and model.wv.vectors.flags.c_contiguous and topic_purity(model.wv) > 0.9
    assert threading.active_count() <= threads


@pytest.mark.skipif(os.name == "nt", reason="needs a pseudo-terminal")
def test_a_terminal_shows_progress_and_ctrl_c_stops_the_command(topics, write, tmp_path):
    import pty
    import termios

    corpus = write("corpus.txt", "\n".join(map(" ".join, topics)))
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 120))
    command = [sys.executable, "-m", "natmal", "train", "vectors", corpus, "-o", tmp_path / "m", "--epochs", "1000000"]
    with subprocess.Popen(command, stderr=terminal) as process:
        os.close(terminal)
        shown = b""
        while b"loss" not in shown or b"left" not in shown:
            shown += os.read(screen, 1000)
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 130
    os.close(screen)
    assert b"words/s" in shown and list(tmp_path.iterdir()) == [corpus]


@pytest.mark.parametrize("kind", [Word2Vec, FastText])
@pytest.mark.parametrize("options", [{"alpha": 0.1}, {"alpha": 0.05, "window": 20}, {"alpha": 0.05, "negative": 25}])
def test_skipgram_bears_the_rates_that_gensim_does(topics, kind, options):
    long_rows = [[word for row in topics[at : at + 40 : 10] for word in row] for at in range(3000)]
    wv = kind(long_rows, sg=1, epochs=2, workers=1, **options).wv
    nearest = wv.most_similar_batch(wv.index_to_key, 1)
    assert np.mean([near[0][0][:2] == word[:2] for word, near in zip(wv.index_to_key, nearest, strict=True)]) > 0.95


@pytest.mark.parametrize(("sg", "size"), [(1, 3), (1, 37), (0, 3), (0, 100)])
def test_score_is_the_log_probability_down_the_tree(topics, sg, size):
    model = Word2Vec(topics[:500], sg=sg, loss="hs", vector_size=size, window=2, min_count=1, workers=1)
    (starts, nodes, turns), rows = model.tree.paths, [model.wv.key_to_index[word] for word in topics[0]]
    expected = 0
    for at, word in enumerate(rows):
        around = model.wv.vectors[rows[max(at - 2, 0) : at] + rows[at + 1 : at + 3]]
        path = slice(starts[word], starts[word + 1])
        scores = (around if sg else around.mean(axis=0)) @ model.syn1[nodes[path]].T
        expected -= np.logaddexp(0, -scores * turns[path]).sum()
    given = [(*topics[0][:3], "unknown", *topics[0][3:]), [], ["unknown"]]
    np.testing.assert_allclose(model.score(given), [expected, 0, 0], rtol=1e-4)


@pytest.mark.parametrize("kind", [Word2Vec, FastText])
@pytest.mark.parametrize("options", [{"sg": 1}, {"hs": 1}])
def test_a_short_text_trains_a_large_model_in_place_and_as_it_would_on_a_copy(topics, kind, options):
    def trained(dtype):
        model = kind(topics[:500], vector_size=20, min_count=1, sample=0, epochs=1, workers=1, **options)
        for owner, name in ((model.wv.store, "weights"), (model, "syn1neg"), (model, "syn1")):
            if getattr(owner, name) is not None:
                setattr(owner, name, getattr(owner, name).astype(dtype))
        outputs, before = model.syn1neg, model.wv.vectors.copy()
        again(model, topics[:5], 1)
        assert (model.syn1neg is outputs) == (dtype == np.float32)
        return model.wv.vectors - before

    change, expected = trained(np.float32), trained(np.float64)
    assert np.abs(expected).max() > 1e-4
    np.testing.assert_allclose(change, expected, atol=1e-6)


def test_negatives_follow_changed_counts(topics):
    model = Word2Vec(topics[:500], vector_size=16, min_count=1, epochs=1, workers=1)
    model.wv.expandos["count"][100:], before = 0, model.syn1neg.copy()
    again(model, [model.wv.index_to_key[:100]] * 50, 1)
    assert (model.syn1neg != before).any(axis=1).nonzero()[0].max() < 100


@pytest.mark.parametrize("kind", [Word2Vec, FastText, Doc2Vec])
@pytest.mark.parametrize("tokenizer", [None, "whitespace"])
def test_a_word_that_was_left_out_leaves_no_trace(topics, kind, tokenizer):
    def saved_and_pickled(secret):
        rows = [*topics[:200], ["t0w0", secret, "t0w1"], *topics[200:400]]
        rows = [" ".join(row) for row in rows] if tokenizer else rows
        rows = [TaggedDocument(row, [number]) for number, row in enumerate(rows)] if kind is Doc2Vec else rows
        model = kind(iter(rows), tokenizer=tokenizer, vector_size=8, epochs=1, min_count=2)
        model.save(file := io.BytesIO())
        return file.getvalue(), pickle.dumps(model)

    assert saved_and_pickled("010-1234-5678") == saved_and_pickled("홍길동")


def test_rare_counts_add_up_in_memory_but_not_across_a_save(topics):
    model = Word2Vec(topics[:300], vector_size=8, epochs=1)
    model.build_vocab([["새말"]] * 3, update=True)
    copy = pickle.loads(pickle.dumps(model))
    for each in (model, copy):
        each.build_vocab([["새말"]] * 3, update=True)
    assert "새말" in model.wv and "새말" not in copy.wv


@pytest.mark.parametrize("kind", [Word2Vec, FastText])
def test_arrays_from_a_callback_keep_their_rows(topics, kind):
    class Keeper(CallbackAny2Vec):
        def on_epoch_end(self, model):
            arrays = model.wv["t1w1"], model.wv.vectors[7], model.wv.vectors, model.syn1neg
            kept.extend((array, array.copy()) for array in arrays)

    kept = []
    kind(topics, vector_size=100, epochs=1, callbacks=[Keeper()])
    assert len(kept) == 4 and all(np.array_equal(array, copy) for array, copy in kept)


class Editions:
    """Pass n has the same rows as ever, and then, from pass ``first`` on, some rows of its own."""

    def __init__(self, rows, first):
        self.rows, self.first, self.passes = rows, first, 0

    def __iter__(self):
        number, self.passes = self.passes, self.passes + 1
        yield from self.rows
        if number >= self.first:
            yield from [["t0w0", "t0w1"]] * number


@pytest.mark.parametrize("first", [1, 3, 99])
def test_each_epoch_reads_its_own_pass_as_in_gensim(topics, first):
    def words_read(kind):
        corpus, model = Editions(topics[:40], first), kind(workers=1, **SMALL)
        model.build_vocab(corpus)
        return model.train(corpus, total_examples=model.corpus_count, epochs=4), corpus.passes

    assert words_read(Word2Vec) == words_read(gensim.models.Word2Vec)
    corpus, stepwise = Editions(topics[:40], first), Word2Vec(workers=1, **SMALL)
    stepwise.build_vocab(corpus)
    stepwise.train(corpus, total_examples=1, epochs=4)
    assert Word2Vec(Editions(topics[:40], first), workers=1, epochs=4, **SMALL).history == stepwise.history


@pytest.mark.parametrize("in_a_file", [False, True])
def test_a_corpus_that_a_callback_changes(topics, write, in_a_file):
    def store():
        return write("corpus.txt", "\n".join(map(" ".join, rows))) if in_a_file else rows

    class Shortener(CallbackAny2Vec):
        def on_epoch_end(self, model):
            del rows[-10:]
            store()

    rows = topics[:30]
    model = Word2Vec(rows, epochs=0, **SMALL)
    expected = sum(len(row) for count in (30, 20, 10) for row in rows[:count])
    assert model.train(store(), total_examples=30, epochs=3, callbacks=[Shortener()]) == (expected, expected)


class Passes:
    def __init__(self, *passes):
        self.passes = iter(passes)

    def __iter__(self):
        return iter(next(self.passes))


def test_an_unchanging_corpus_is_cut_into_tokens_once(topics):
    def split(text):
        cut.append(text)
        return text.split()

    cut, texts = [], [" ".join(row) for row in topics]
    model = Word2Vec(Passes(*[texts] * 4), tokenizer=split, epochs=3, workers=1, **SMALL)
    assert cut == texts
    assert np.array_equal(model.wv.vectors, Word2Vec(topics, epochs=3, workers=1, **SMALL).wv.vectors)


@given(st.integers(0, 100), st.integers(0, 100), st.booleans(), st.booleans())
def test_a_pass_that_differs_anywhere_is_trained_on_whole(topics, kept, added, raw, tagged):
    def rows(sentences):
        texts = [" ".join(words) if raw else words for words in sentences]
        return [TaggedDocument(text, [len(text) % 3, "all"]) for text in texts] if tagged else texts

    def trained(corpus, callbacks=()):
        model = (Doc2Vec if tagged else Word2Vec)(tokenizer="whitespace" if raw else None, workers=1, **SMALL)
        model.build_vocab(rows(first))
        model.train(corpus, total_examples=1, epochs=2, callbacks=callbacks)
        return model.wv.vectors.tobytes(), tagged and model.dv.vectors.tobytes()

    class Replacer(CallbackAny2Vec):
        def on_epoch_end(self, model):
            replaced[:] = rows(second)

    first = [*topics[:5], [], *topics[6:96]]
    second = first[: kept + 1] + topics[100 : 100 + added]
    replaced = rows(first)
    with mock.patch("natmal.training.passes._ROWS_IN_A_DIGEST", 1000):  # so that no row of the first is reused
        expected = trained(replaced, [Replacer()])
    assert trained(Passes(rows(first), rows(second))) == expected


def test_an_iterable_is_read_on_the_callers_thread_alone(topics):
    class Rows:
        def __iter__(self):
            for row in topics:
                threads.add(threading.get_ident())
                yield row

    threads = set()
    assert Word2Vec(Rows(), workers=1, **SMALL).history == Word2Vec(topics, workers=1, **SMALL).history
    assert threads == {threading.get_ident()}


@pytest.mark.parametrize("fault", [OSError, KeyboardInterrupt])
def test_a_fault_in_the_next_pass_is_raised_and_leaves_no_training_behind(topics, fault):
    def failing():
        yield from topics[:50]
        raise fault

    model = Word2Vec(topics, epochs=0, **SMALL)
    with pytest.raises(fault):
        model.train(Passes(topics, failing()), total_examples=1, epochs=3)
    assert not any(thread.name.startswith("natmal-epoch") for thread in threading.enumerate())


def test_an_iterable_that_can_be_read_only_once_serves_every_epoch(topics):
    class Once:
        rows = iter(topics)

        def __iter__(self):
            return self.rows

    assert Word2Vec(Once(), workers=1, **SMALL).history == Word2Vec(topics, workers=1, **SMALL).history


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"loss": "hs", "negative": 10}, "negative=10"),
        ({"sg": 1, "cbow_mean": 0}, "cbow_mean"),
        ({"hs": 1, "negative": 0, "ns_exponent": 0}, "ns_exponent"),
        ({"freeze": True}, "freeze"),
        ({"callbacks": [CallbackAny2Vec()]}, "callbacks"),
        ({"loss": "hs"}, None),
    ],
)
def test_an_unused_setting_gets_a_note(caplog, options, named):
    Word2Vec(**options)
    assert named in caplog.text if named else not caplog.text


def test_a_cache_that_cannot_be_used_is_refused(topics, tmp_path):
    with pytest.raises(ValueError, match="not a file"):
        Word2Vec(topics, cache=tmp_path)


def test_a_subclass_loads_as_itself_with_gensims_small_attributes(topics, tmp_path):
    class Mine(Word2Vec):
        def __init__(self, rows):
            super().__init__(rows, epochs=1, min_alpha=0.001, comment="mine", **SMALL)

    Mine(topics[:300]).save(tmp_path / "m")
    model = Mine.load(tmp_path / "m")
    assert type(model) is Mine and (model.comment, model.layer1_size) == ("mine", 24)
    assert (model.min_alpha_yet_reached, Word2Vec().min_alpha_yet_reached) == pytest.approx((0.001, 0.025))


@pytest.mark.parametrize("preset", PRESETS)
def test_presets(reviews, preset):
    model = natmal.train_vectors(iter(reviews), preset, vector_size=8, min_count=2)
    recipe = PRESETS[preset]
    assert (model.kind, model.min_count, model.wv["배우"].shape) == (recipe.model, 2, (8,))
    assert model.sg == (preset != "glove")
    assert len(model.history) == (recipe.budget.most_epochs if recipe.budget else recipe.settings["epochs"])


@pytest.mark.parametrize("tokenizer", ["auto", "words"])
def test_identifiers_in_raw_text_stay_out_of_the_vocabulary(tokenizer):
    texts = ["연락은 010 4821 7395 또는 hong@example.com"] * 5
    masked, kept = (Word2Vec(texts, tokenizer=tokenizer, epochs=0, mask_identifiers=mask) for mask in (True, False))
    assert {"7395", "hong"} <= set(kept.wv.key_to_index) - set(masked.wv.key_to_index)
    assert masked.tokenizer == kept.tokenizer
