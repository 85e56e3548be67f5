"""Networks on accelerators: simulated ones everywhere, and CUDA where there is one."""

import dataclasses
import threading
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

import natmal
from natmal import NatmalError
from natmal.nn import Embedding, RecurrentEncoder, batches, devices, encoders
from natmal.nn.devices import CPU, choose_device, seeded
from natmal.nn.inference import Runtime
from natmal.nn.inputs import lexicon
from natmal.nn.tagging import SequenceTagger, TaggerShape
from natmal.nn.trainer import Trainer
from tests.helpers.toy_data import made, named, reviews, sentences, strip

SMALL = {"hidden_size": 32, "vector_size": 24, "learning_rate": 0.02, "epochs": 12}
needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")


def test_a_device_that_is_not_there_is_named():
    with pytest.raises(NatmalError, match="cuda:99"):
        natmal.Classifier("cnn", device="cuda:99", vectors="random").fit(*reviews(30, 0))


def test_auto_never_chooses_mps(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: True)
    monkeypatch.setattr(devices, "_working_device", torch.device)
    assert choose_device("auto") == CPU and choose_device("mps").type == "mps"


def test_auto_chooses_cuda_only_if_it_works(monkeypatch):
    def broken(name):
        raise RuntimeError("Cannot re-initialize CUDA in forked subprocess")

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(devices, "_working_device", torch.device)
    assert choose_device("auto").type == "cuda"
    monkeypatch.setattr(devices, "_working_device", broken)
    assert choose_device("auto") == CPU
    with pytest.raises(NatmalError, match="forked subprocess"):
        choose_device("cuda")


def test_an_accelerator_gets_one_copy_and_one_thread_at_a_time():
    network = SequenceTagger(Embedding(5, 4), TaggerShape(4, 0.0, "lstm", 1, True, "tanh", 0, classes=2, crf=False))
    runtime = Runtime(torch.device("meta"), workers=4)  # meta stands in for any device but the CPU
    busy = threading.Lock()

    def alone(placed, batch):
        assert busy.acquire(blocking=False)
        time.sleep(0.001)
        busy.release()
        return placed

    with ThreadPoolExecutor(4) as pool:
        calls = pool.map(lambda _: runtime.map_batches(alone, network, [np.arange(1)] * 16), range(4))
        (placed,) = {placed for call in calls for placed in call}
    assert placed.device.type == "meta" and network.device == CPU


@pytest.mark.parametrize(("device", "sparse"), [("cpu", True), ("cuda", True), ("mps", False)])
def test_gradients_are_sparse_only_where_the_device_has_them(device, sparse):
    network = torch.nn.Sequential(Embedding(5, 4, sparse=True), torch.nn.Linear(4, 1))
    Trainer(network, torch.device(device), epochs=1, learning_rate=0.1)
    network(torch.tensor([1])).sum().backward()
    assert network[0].weight.grad.is_sparse == sparse


@pytest.mark.skipif(not hasattr(torch.backends.cudnn, "conv"), reason="this PyTorch has no fp32_precision")
def test_prediction_works_with_a_programs_own_precision_settings_and_restores_them(request):
    cudnn = torch.backends.cudnn
    for layers, precision in (cudnn.conv, "ieee"), (cudnn.rnn, "tf32"):
        request.addfinalizer(partial(setattr, layers, "fp32_precision", layers.fp32_precision))
        layers.fp32_precision = precision
    network = SequenceTagger(Embedding(5, 4), TaggerShape(4, 0.0, "lstm", 1, True, "tanh", 0, classes=2, crf=False))
    with Runtime(torch.device("meta"), workers=1).running(network):
        assert cudnn.rnn.fp32_precision == "ieee"
    assert (cudnn.conv.fp32_precision, cudnn.rnn.fp32_precision) == ("ieee", "tf32")


@pytest.mark.skipif(not hasattr(torch.backends.cudnn, "conv"), reason="this PyTorch has no fp32_precision")
def test_prediction_works_where_an_import_has_hidden_the_recurrent_layers_setting(monkeypatch):
    """As in pytorch#159828."""
    recurrent = torch.backends.cudnn.rnn
    monkeypatch.setattr(torch.backends.cudnn, "rnn", SimpleNamespace())
    with devices.without_tf32():
        assert recurrent.fp32_precision == "ieee"
    assert recurrent.fp32_precision == "tf32"


class Uploads(TorchDispatchMode):
    """Counts the numbers that are copied from the host, and how many such copies would wait for a GPU."""

    numbers = waiting = 0

    def __torch_dispatch__(self, operation, types, arguments=(), options=None):
        result = operation(*arguments, **options or {})
        on_host = [each for each in tree_leaves(arguments) if torch.is_tensor(each) and each.is_cpu and each.ndim]
        if torch.is_tensor(result) and result.is_meta:
            self.numbers += sum(each.numel() for each in on_host)
            is_pinned = any(frame.name == devices.sent.__name__ for frame in on_host and traceback.extract_stack())
            self.waiting += bool(on_host) and not is_pinned
        return result


@pytest.mark.parametrize(
    ("model", "data"),
    [
        (natmal.Classifier("lstm"), lambda: (*reviews(40, 0), reviews(900, 1)[0])),
        (natmal.Classifier("cnn", vectors="random"), lambda: reviews(40, 0)),
        (natmal.Tagger(), lambda: sentences(8, 0)),
        (natmal.Tagger(crf=False), lambda: sentences(8, 0)),
        (natmal.Seq2Seq(), lambda: made(named, named)(8, 0)),
        (natmal.Seq2Seq(), lambda: made(strip, named)(8, 0)),
        (natmal.LanguageModel(), lambda: reviews(8, 0)),
        (natmal.ImageClassifier(), lambda: made(strip, lambda code: code[0] < 2)(20, 0)),
    ],
    ids=["distilled lstm", "cnn", "tagger", "tagger without CRF", "seq2seq", "strips", "language model", "images"],
)
def test_a_training_step_never_waits_for_the_device_and_sends_it_no_examples(model, data, monkeypatch):
    """A tensor on the meta device has no values, so whatever would read one from a GPU raises there."""

    def two_steps(trainer, training, validation, first_epoch=None):
        trainer.network.to("meta").train()
        trainer = dataclasses.replace(trainer, optimizer="rmsprop")  # the meta device has no fused Adam
        for objective in filter(None, (first_epoch, training)):
            batch = objective.batches(np.random.default_rng(0))[0]
            trainer._step(objective.loss(batch)[0], 0.5)
            with Uploads() as uploads:
                trainer._step(objective.loss(batch)[0], 0.5)
            assert uploads.waiting == 0 and len(batch) <= uploads.numbers < 30 * len(batch)
        raise InterruptedError

    monkeypatch.setattr(Trainer, "fit", two_steps)
    monkeypatch.setattr(lexicon, "_WORTH_SPARSE", 0)
    with pytest.raises(InterruptedError):
        model.set_params(device="cpu", hidden_size=8).fit(*data())


def test_data_over_the_limit_is_sent_a_batch_at_a_time(monkeypatch):
    monkeypatch.setattr(batches, "_MOST_RESIDENT_BYTES", 999)
    with Uploads() as uploads:
        batches.Feed(batches.Sequences.of([np.arange(5)] * 100)).take(np.arange(2), torch.device("meta"))
    assert (uploads.numbers, uploads.waiting) == (2 * 5 + 2, 0)


def test_seeding_touches_one_simulated_gpu_and_restores_it(monkeypatch):
    gpu, generator = torch.device("cuda", 1), torch.Generator
    states = {gpu: "the caller's"}
    backend = SimpleNamespace(get_rng_state=states.get, set_rng_state=lambda state, at: states.update({at: state}))
    monkeypatch.setattr(torch, "get_device_module", lambda _: backend)
    monkeypatch.setattr(torch, "Generator", lambda _: generator())
    monkeypatch.setattr(torch.cuda, "manual_seed_all", lambda _: pytest.fail("every GPU was seeded"))
    with seeded(5, gpu):
        assert torch.equal(states[gpu], generator().manual_seed(5).get_state())
    assert states == {gpu: "the caller's"}


def test_a_simulated_cudnn_layer_runs_outside_autocast(monkeypatch):
    class OnCuda(torch.Tensor):
        is_cuda = True

    def layer(sequences, state):
        return sequences.dtype, torch.is_autocast_enabled("cuda")

    torch.set_autocast_enabled("cuda", True)
    try:
        seen = encoders._run(layer, torch.zeros(1, 2, 3, dtype=torch.bfloat16).as_subclass(OnCuda))
    finally:
        torch.set_autocast_enabled("cuda", False)
    assert seen == (torch.float32, False)


@needs_cuda
@pytest.mark.parametrize("cell", ["lstm", "gru", "rnn"])
def test_cuda_autocast_keeps_recurrent_layers_out_of_float16(cell):
    encoder, lengths = RecurrentEncoder(8, 8, cell, layers=2).cuda(), torch.tensor([5, 3]).cuda()
    with torch.autocast("cuda", torch.bfloat16):
        hidden = encoder(torch.randn(2, 5, 8).cuda().bfloat16(), lengths)
    (hidden.sum() * 1e-12).backward()  # float16 would turn these gradients into zeros
    assert hidden.dtype == torch.float32 and all(parameter.grad.any() for parameter in encoder.parameters())


@needs_cuda
def test_cuda_reads_over_65535_steps():
    torch.manual_seed(0)
    encoder, sequences, lengths = RecurrentEncoder(4, 8), torch.randn(2, 70_000, 4), torch.tensor([70_000, 70_000])
    with torch.no_grad():
        expected = encoder(sequences, lengths)
    hidden = encoder.cuda()(sequences.cuda(), lengths.cuda())
    hidden.sum().backward()
    torch.testing.assert_close(hidden.detach().cpu(), expected, atol=5e-3, rtol=0)  # cuDNN uses TF32 here


@needs_cuda
@pytest.mark.parametrize("device", ["cpu", "cuda"])
def test_training_leaves_every_cuda_generator_as_it_was(device):
    torch.manual_seed(123)
    torch.rand(3, device="cuda")
    before = [torch.get_rng_state(), *torch.cuda.get_rng_state_all()]
    natmal.Tagger(device=device, epochs=1).fit(*sentences(20, 0))
    assert all(map(torch.equal, before, [torch.get_rng_state(), *torch.cuda.get_rng_state_all()]))


@needs_cuda
def test_a_seed_decides_cudas_random_numbers():
    def drawn(seed):
        with seeded(seed, choose_device("cuda")):
            return torch.rand(4, device="cuda").tolist()

    assert drawn(1) == drawn(1) != drawn(2)


@needs_cuda
@pytest.mark.parametrize(
    ("model", "data"),
    [
        (natmal.Classifier("lstm", **SMALL), reviews),
        (natmal.Classifier("cnn", **SMALL), reviews),
        (natmal.Tagger(**SMALL), sentences),
        (natmal.Seq2Seq(**SMALL), made(named, named)),
        (natmal.ImageClassifier(channels=(8, 16), image_size=16, epochs=8), made(strip, lambda code: code[0] < 2)),
    ],
    ids=["lstm", "cnn", "tagger", "seq2seq", "images"],
)
def test_cuda_learns_at_its_default_precision_and_serves_threads_as_the_cpu_does(model, data):
    model.fit(*data(400, 0))
    inputs, targets = data(60, 1)
    alone = list(model.predict(inputs))
    assert np.mean([guess == target for guess, target in zip(alone, targets, strict=True)]) > 0.8
    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(lambda _: list(model.predict(inputs)), range(32)))
    assert results == [alone] * 32, "threads change the answers"
    assert alone == list(model.set_params(device="cpu").predict(inputs)), "the device changes the answers"


@needs_cuda
def test_cuda_trains_sparse_tables_and_distils():
    unlabelled = [f"{text} w{number}" for number, text in enumerate(reviews(9000, 5)[0])]
    classifier = natmal.Classifier("lstm", freeze=False, tokenizer="whitespace", hidden_size=32, epochs=4)
    assert classifier.fit(*reviews(200, 0), unlabelled=unlabelled).score(*reviews(60, 1)) > 0.9
