import numpy as np
import pytest
import torch
from test_classifier import QUICK, TEST, TRAIN, rows
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

import natmal
from natmal import Classifier, NatmalError
from natmal.nn import ConvolutionalEncoder, Embedding, Pooling, RecurrentEncoder
from natmal.nn.trainer import Trainer

LENGTHS = torch.tensor([7, 1, 4, 2])


@pytest.fixture
def sequences():
    torch.manual_seed(0)
    return torch.randn(4, 7, 5)


@pytest.mark.parametrize(("cell", "kind"), [("rnn", torch.nn.RNN), ("lstm", torch.nn.LSTM), ("gru", torch.nn.GRU)])
def test_the_recurrent_encoder_is_pytorchs_on_packed_sequences(sequences, cell, kind):
    ours, theirs = RecurrentEncoder(5, 6, cell, layers=2), kind(5, 6, 2, batch_first=True, bidirectional=True)
    for number, layer in enumerate(ours.cells):
        for name, value in layer.named_parameters():
            getattr(theirs, f"{name[:-1]}{number // 2}{'_reverse' * (number % 2)}").data = value.data
    packed, last = theirs(pack_padded_sequence(sequences, LENGTHS, batch_first=True, enforce_sorted=False))
    states, expected = ours(sequences, LENGTHS), pad_packed_sequence(packed, batch_first=True)[0]
    inside = torch.arange(7) < LENGTHS[:, None]
    torch.testing.assert_close(states[inside], expected[inside])
    torch.testing.assert_close(
        Pooling(12, "last", 2)(states, LENGTHS), torch.cat(list((last[0] if cell == "lstm" else last)[-2:]), dim=1)
    )


@pytest.mark.parametrize(("stride", "dilation"), [(1, 1), (2, 1), (3, 2)])
def test_the_convolutional_encoder_on_each_sequence_alone(sequences, stride, dilation):
    encoder = ConvolutionalEncoder(5, 3, (1, 2, 5), stride, dilation)
    for sequence, length, result in zip(sequences, LENGTHS, encoder(sequences, LENGTHS), strict=True):
        torch.testing.assert_close(
            result, torch.cat([layer(sequence[:length].T).relu().amax(dim=1) for layer in encoder.filters])
        )


def test_vectors_from_a_file_are_frozen_or_tuned(tmp_path):
    start = natmal.FastText(TRAIN[0], tokenizer="whitespace", vector_size=16, min_count=1, min_n=1).wv
    start.save(tmp_path / "v")
    frozen, tuned = (
        Classifier("cnn", vectors=tmp_path / "v", freeze=freeze, **QUICK).fit(*TRAIN) for freeze in (None, False)
    )
    assert np.allclose(frozen.wv["최고"], start["최고"]) and not np.allclose(tuned.wv["최고"], start["최고"], atol=1e-3)
    assert frozen.tokenizer_.name == "whitespace"
    assert not np.allclose(*frozen.predict_proba(["최고다", "최악이다"]), atol=0.01)  # both unseen
    assert Embedding.from_vectors(start)(torch.arange(len(start))).mean(dim=0).abs().max() < 1e-5


def test_unlabelled_text_adds_words():
    assert "낱말" in Classifier("cnn", **QUICK).fit(*TRAIN, unlabelled=iter(["낱말 최고"] * 9)).wv


@pytest.mark.parametrize("model", ["lstm", "cnn", "best"])
def test_a_lesson_on_unlabelled_text_comes_first_and_leaves_no_trace(model, tmp_path):
    options = QUICK | {"epochs": 4, "checkpoint": tmp_path, "resume": True}
    classifier = Classifier(model, **options).fit(*TRAIN, unlabelled=rows(900, seed=5)[0])
    assert len(classifier.history_) == 5 and classifier.history_[0]["validation_loss"] < 0.6
    classifier.save(tmp_path / "m")
    assert natmal.load(tmp_path / "m").score(*TEST) > 0.95 and b"neighbours" not in (tmp_path / "m").read_bytes()
    classifier.fit(*TRAIN, unlabelled=rows(900, seed=5)[0]).save(tmp_path / "resumed")
    assert (tmp_path / "resumed").read_bytes() == (tmp_path / "m").read_bytes()


@pytest.mark.parametrize(
    "options",
    [{"optimizer": "rmsprop"}, {"optimizer": "sgd", "learning_rate": 0.2}, {"precision": "bfloat16"}],
    ids=str,
)
def test_other_ways_to_train(options):
    assert Classifier("cnn", vectors="random", **QUICK | options).fit(*TRAIN).score(*TEST) > 0.95


def test_training_stops_early_and_keeps_the_best_epoch():
    labels = np.random.default_rng(0).integers(0, 2, 200)
    classifier = Classifier("cnn", vectors="random", patience=2, validation=0.3, **QUICK | {"epochs": 60}).fit(
        TRAIN[0], labels
    )
    losses = [epoch["validation_loss"] for epoch in classifier.history_]
    assert len(losses) < 60 and np.argmin(losses) == len(losses) - 3


def test_a_resumed_run_ends_as_an_unbroken_one(tmp_path, monkeypatch):
    state = torch.random.get_rng_state()
    expected = Classifier("lstm", **QUICK).fit(*TRAIN).predict_proba(TEST[0])
    assert torch.equal(state, torch.random.get_rng_state())
    train_epoch, epochs = Trainer._train_epoch, []

    def breaking_once(self, objective, epoch):
        epochs.append(epoch)
        if len(epochs) == 3:
            raise KeyboardInterrupt
        return train_epoch(self, objective, epoch)

    monkeypatch.setattr(Trainer, "_train_epoch", breaking_once)
    classifier = Classifier("lstm", checkpoint=tmp_path, resume=True, **QUICK)
    with pytest.raises(KeyboardInterrupt):
        classifier.fit(*TRAIN)
    assert np.array_equal(classifier.fit(*TRAIN).predict_proba(TEST[0]), expected) and epochs[:5] == [0, 1, 2, 2, 3]
    with pytest.raises(NatmalError, match="other data or settings"):
        classifier.fit(*TEST)


def test_a_device_that_is_not_there_is_named():
    with pytest.raises(NatmalError, match="cuda:99"):
        Classifier("cnn", device="cuda:99", vectors="random").fit(*TRAIN)
