"""Deterministic training, checkpoints, and runs that are killed."""

import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import numpy as np
import psutil
import pytest

import natmal
from natmal import FastText, NatmalError, Word2Vec
from natmal.kernels.vectors.records import Weights
from natmal.models.doc2vec import Doc2Vec, TaggedDocument
from natmal.training import vector_trainer as vectors
from natmal.training.matrices import aligned_copy
from natmal.training.plans import Step, plan_step
from natmal.training.touched_rows import train_on_copies
from natmal.training.worker import Worker
from natmal.vectors import training_run

MODES = {
    "skipgram": {"sg": 1},
    "cbow": {},
    "skipgram tree": {"sg": 1, "loss": "hs"},
    "cbow both": {"hs": 1},
    "softmax": {"sg": 1, "loss": "softmax"},
}
SMALL = {"vector_size": 16, "epochs": 2, "deterministic": True}


# Each kind and mode is a kernel of its own to compile, so n-grams are tried in only two of the modes.
KINDS_AND_MODES = [(Word2Vec, mode) for mode in MODES] + [(FastText, "skipgram"), (FastText, "cbow both")]


@pytest.mark.parametrize(
    ("kind", "mode"), [*(each for each in KINDS_AND_MODES if each[1] != "softmax"), (Doc2Vec, "cbow")]
)
def test_a_batch_on_copies_is_the_batch_on_the_model(topics, kind, mode):
    rows = topics[:600]
    if kind is Doc2Vec:
        rows = [TaggedDocument(row, [number, row[0][:2]]) for number, row in enumerate(rows)]
    model = kind(rows, vector_size=16, epochs=1, workers=1, **MODES[mode])
    state, data, stop = model._model, model._read(rows).latest, np.zeros(1, np.int32)
    tables = training_run.tables_for(state, training_run.word_tables(state), data)
    objective, step = (
        state.settings.objective(kind is Doc2Vec, long_run=True),
        Step(0, np.array([3, 1]), (5,), (0.02, 0.01)),
    )
    with ExitStack() as stack:
        weights = training_run.lend_weights(state, tables, False, stack)
        expected = Weights(*map(aligned_copy, weights))
        outcome = Worker(expected, tables).train(plan_step(data.corpus, tables, objective, step), stop)

        assert train_on_copies(plan_step(data.corpus, tables, objective, step), weights, tables, stop) == outcome
        for ours, theirs in zip(weights, expected, strict=True):
            np.testing.assert_allclose(ours, theirs, atol=1e-6)


@pytest.mark.parametrize(("kind", "mode"), KINDS_AND_MODES)
def test_the_same_bytes_under_load_and_with_any_number_of_workers(long_file, kind, mode):
    def trained(workers):
        return kind(long_file, workers=workers, **SMALL, **MODES[mode]).wv.vectors.tobytes()

    with ThreadPoolExecutor(3) as pool:
        assert len(set(pool.map(trained, (1, 2, 64)))) == 1


def test_the_same_file_again(long_file, tmp_path):
    for name in "ab":
        FastText(long_file, sg=1, workers=5, **SMALL).save(tmp_path / name)
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()


def test_divergence_stops_the_run(long_file):
    with pytest.raises(NatmalError, match="diverged"):
        Word2Vec(long_file, sg=1, alpha=1e4, workers=2, **SMALL)


class Breaking(natmal.models.callbacks.CallbackAny2Vec):
    def on_epoch_end(self, model):
        raise KeyboardInterrupt


@pytest.mark.parametrize("kind", [Word2Vec, FastText])
def test_a_run_resumes_within_an_epoch(long_file, monkeypatch, tmp_path, kind):
    options, save, calls = SMALL | {"workers": 2, "hs": 1, "vector_size": 10}, vectors.Checkpoint.save, []
    monkeypatch.setattr(vectors, "_STEPS_AT_A_TIME", 16)
    monkeypatch.setattr(vectors, "CHECKPOINT_SECONDS", 0)
    kind(long_file, **options).save(tmp_path / "unbroken")

    def breaking(self, weights, progress):
        save(self, weights, progress)
        calls.append((len(progress.epochs), progress.steps))
        if len(calls) in (1, 4):
            raise KeyboardInterrupt

    monkeypatch.setattr(vectors.Checkpoint, "save", breaking)
    options |= {"checkpoint": tmp_path / "state", "resume": True}
    for _ in range(2):
        with pytest.raises(KeyboardInterrupt):
            kind(long_file, **options)
    kind(long_file, **options).save(tmp_path / "resumed")
    assert calls == [(0, 16), (0, 32), (1, 0), (1, 16), (1, 32), (2, 0)]
    assert (tmp_path / "resumed").read_bytes() == (tmp_path / "unbroken").read_bytes()
    with pytest.raises(NatmalError, match="other data or settings"):
        kind(long_file, **options | {"window": 3})


def test_shared_rows_resume_too_and_other_text_is_refused(topics, tmp_path):
    options = {"vector_size": 16, "epochs": 3, "checkpoint": tmp_path, "resume": True, "deterministic": False}
    with pytest.raises(KeyboardInterrupt):
        Word2Vec(topics, callbacks=[Breaking()], **options)
    history = Word2Vec(topics, **options).history
    assert (
        len(history) == 3
        and history[0] > history[2]
        and Word2Vec(topics, callbacks=[Breaking()], **options).history == history
    )
    with pytest.raises(NatmalError, match="other data"):
        Word2Vec([*topics[:-1], topics[-1][::-1]], **options)
    with pytest.raises(NatmalError, match="checkpoint folder"):
        Word2Vec(topics, resume=True)


def test_a_checkpoint_and_a_cache_may_be_under_the_home_folder(topics, write, tmp_path, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(tmp_path / "home"))
    monkeypatch.chdir(tmp_path)
    Word2Vec(write("corpus.txt", "\n".join(map(" ".join, topics[:300]))), checkpoint="~/state", cache="~/kept", **SMALL)
    assert sorted(each.name for each in (tmp_path / "home").iterdir()) == ["kept", "state"]
    assert any((tmp_path / "home/state").iterdir()) and not (tmp_path / "~").exists()


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.002)
    return result


def started(tmp_path, *arguments):
    (tmp_path / "temporary").mkdir(exist_ok=True)
    environment = os.environ | {"TMPDIR": str(tmp_path / "temporary")}
    return subprocess.Popen([sys.executable, *map(str, arguments)], cwd=tmp_path, env=environment)


def test_a_killed_command_resumes_to_the_same_bytes(cli, long_file, tmp_path):
    command = "train", "vectors", long_file, "--deterministic", "--workers", 2, "--epochs", 12, "--dim", 32
    cli(*command, "-o", "unbroken")
    resumable, state = (*command, "-o", "resumed", "--checkpoint", "state", "--resume"), tmp_path / "state"
    for moment in (lambda: any(state.glob("*.checkpoint")), lambda: any(state.glob(".*.part"))):
        with started(tmp_path, "-m", "natmal", *resumable) as process:
            wait_until(lambda process=process, moment=moment: moment() or process.poll() is not None)
            process.kill()
    cli(*resumable)
    assert (tmp_path / "resumed").read_bytes() == (tmp_path / "unbroken").read_bytes()
    assert [each.name for each in (*state.iterdir(), *(tmp_path / "temporary").iterdir())] == ["vectors0.checkpoint"]


def test_a_kill_during_a_save_leaves_the_earlier_file_and_the_next_save_tidies_up(tmp_path):
    folder, small = tmp_path / "out", natmal.KeyedVectors(2)
    folder.mkdir()
    small.add_vectors(["a"], [[1, 2]])
    small.save(folder / "m")
    program = """
import natmal, numpy
wv = natmal.KeyedVectors(50_000)
wv.add_vectors(range(999), numpy.ones((999, 50_000), "f"))
wv.save("out/m")"""
    with started(tmp_path, "-c", program) as process:
        wait_until(lambda: any(folder.glob(".*.part/*")))
        process.kill()
    assert natmal.load(folder / "m")["a"].tolist() == [1, 2] and len([*folder.iterdir()]) == 2
    small.save(folder / "m")
    assert [each.name for each in folder.iterdir()] == ["m"]


@pytest.mark.skipif(os.name == "nt", reason="it has no limit on a file's size")
@pytest.mark.parametrize("name", ["m.natmal", "m.natmal.gz"])
def test_a_full_disk_leaves_the_earlier_file(cli, sample_file, write, tmp_path, name):
    import resource

    def little_room():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))

    write(name, "earlier")
    run = cli("train", "vectors", sample_file, "-o", name, status=1, preexec_fn=little_room)
    assert "too large" in run.stderr and {each.name: each.read_text() for each in tmp_path.iterdir()} == {
        name: "earlier"
    }


@pytest.mark.parametrize("how", ["kill", "terminate"])
def test_a_stopped_command_leaves_no_process_and_no_file(tmp_path, reviews, write, how):
    write("raw.txt", "\n".join(reviews * 2000))
    options = "-o", "m", "--tokenizer", "mecab", "--workers", 2, "--epochs", 100_000
    with started(tmp_path, "-m", "natmal", "train", "vectors", "raw.txt", *options) as process:
        command = psutil.Process(process.pid)
        wait_until(lambda: command.cpu_times().user > 3)
        assert not command.children()
        getattr(process, how)()
    assert process.returncode != 0
    assert sorted(each.name for each in tmp_path.rglob("*")) == ["raw.txt", "temporary"]


def test_what_cannot_end_well_is_refused_before_the_text_is_read(cli, write):
    write("file", "")
    write("bad.txt", b"\xff\xfe\x00")
    for arguments in (("-o", "file/m"), ("-o", "m", "--checkpoint", "file/state")):
        assert "file/" in cli("train", "vectors", "bad.txt", *arguments, status=1).stderr
