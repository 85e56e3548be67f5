"""The CRF, the searches and the convolution blocks, each against a slow and plain way to the same result."""

import itertools

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from natmal import NatmalError
from natmal.metrics.entities import entities, report
from natmal.nn import CRF, Block, Embedding, ImageEncoder, row_adam
from natmal.nn import crf as crf_module
from natmal.nn.batches import Feed, ResidentSequences, Sequences
from natmal.nn.convolutions import as_images, layers_of
from natmal.nn.devices import CPU
from natmal.nn.generator import END, UNKNOWN, GeneratorShape, SequenceGenerator, TeacherForcing
from natmal.nn.image_network import _augmented, warped
from natmal.nn.softmax import softmax_loss
from natmal.nn.token_search import beam_search


@given(
    st.lists(st.integers(1, 4), min_size=1, max_size=3), st.integers(1, 3), st.sampled_from([1, 60]), st.integers(0, 99)
)
def test_the_crf_is_the_sum_over_every_path(lengths, tags, spread, seed):
    torch.manual_seed(seed)
    crf, scores = CRF(tags).double(), (torch.randn(len(lengths), 4, tags, dtype=torch.double) * spread).requires_grad_()
    torch.nn.init.normal_(crf.transitions)
    targets = torch.randint(tags, (len(lengths), 4))

    def score(row, path):
        transitions = sum(crf.transitions[a, b] for a, b in itertools.pairwise([tags, *path, tags]))
        return transitions + sum(scores[row, at, tag] for at, tag in enumerate(path))

    expected, decoded = 0, crf.decode(scores, torch.tensor(lengths))
    for row, length in enumerate(lengths):
        paths = list(itertools.product(range(tags), repeat=length))
        totals = torch.stack([score(row, path) for path in paths])
        expected = expected + totals.logsumexp(0) - score(row, targets[row, :length].tolist())
        assert tuple(decoded[row, :length].tolist()) == paths[totals.argmax()]
    loss = crf(scores, torch.tensor(lengths), targets)
    torch.testing.assert_close(loss, expected)
    torch.testing.assert_close(*(torch.autograd.grad(3 * each, [scores, crf.transitions]) for each in (loss, expected)))


@pytest.mark.parametrize("on_a_gpu", [crf_module._log_partition_by_products, crf_module._log_partition_by_steps])
@given(st.lists(st.integers(1, 90), min_size=1, max_size=4), st.integers(1, 9), st.sampled_from([1, 60]))
def test_the_crfs_sums_for_a_gpu_give_the_kernels_sum_and_gradient(on_a_gpu, lengths, tags, spread):
    torch.manual_seed(0)
    scores = (torch.randn(len(lengths), max(lengths), tags) * spread).requires_grad_()
    transitions = (torch.randn(tags + 1, tags + 1) * 3).requires_grad_()
    ways = on_a_gpu, crf_module._LogPartition.apply
    sums = [way(scores, transitions, torch.tensor(lengths)) for way in ways]
    torch.testing.assert_close(*sums, rtol=1e-4, atol=1e-3)
    torch.testing.assert_close(
        *(torch.autograd.grad(each, [scores, transitions]) for each in sums), rtol=1e-3, atol=1e-3
    )


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5)), min_size=1), st.sampled_from([(), (2, 3)]))
def test_sequences_that_stay_on_a_device_give_the_hosts_batches(pairs, step_shape):
    rng = np.random.default_rng(0)
    arrays = [rng.integers(9, size=(length, *step_shape), dtype=np.uint8) for length in np.ravel(pairs)]
    sequences, examples = Sequences.of(arrays)._replace(sides=2), rng.integers(len(pairs), size=3)
    found = ResidentSequences(sequences, 9, CPU).padded(examples)
    torch.testing.assert_close(found, sequences.padded(examples, 9, CPU))


@pytest.mark.parametrize("as_on_a_gpu", [False, True])
def test_row_adam_updates_as_pytorchs_sparse_adam_does(as_on_a_gpu, monkeypatch):
    if as_on_a_gpu:
        monkeypatch.setattr(row_adam, "_row_gradients", row_adam._summed_with_repeats)
    tables = []
    for kind in row_adam.RowAdam, torch.optim.SparseAdam:
        torch.manual_seed(0)
        layer = Embedding(30, 4, sparse=True)
        optimizer = kind(layer.parameters(), lr=0.1)
        for _ in range(9):
            (layer(torch.randint(30, (3, 5))) * layer(torch.randint(9, (5,)))).sum().backward()
            optimizer.step()
            optimizer.zero_grad()
        tables.append(layer.weight)
    torch.testing.assert_close(*tables)


@pytest.mark.parametrize("cell", ["lstm", "gru"])
@pytest.mark.parametrize("width", [1, 3, 50])
@torch.no_grad()
def test_the_batched_search_is_the_plain_one(cell, width):
    torch.manual_seed(width)
    shape = GeneratorShape(8, 0.0, cell, 2, True, "tanh", 0, tokens=6, vector_size=8, attention=True, conditions=0)
    network, sources, lengths = (
        SequenceGenerator(Embedding(9, 8), shape).eval(),
        torch.randint(9, (12, 5)),
        torch.arange(12) % 5 + 1,
    )
    for parameter in network.parameters():
        parameter.normal_(std=0.7)

    def log_probabilities(row, path):
        context = network.context(sources[row : row + 1, : lengths[row]], lengths[row : row + 1], torch.zeros(0, 8))
        scores = network.logits(network(torch.tensor([[END, *path]]), context)[0][0, -1])
        return scores.index_fill(0, torch.tensor(UNKNOWN), -torch.inf).log_softmax(0).tolist()

    def search(row, limit=3):
        beam, best = [(0.0, [])], (-np.inf, None)
        for length in range(1, limit + 2):
            longer = [
                (total + each, [*path, at])
                for total, path in beam
                for at, each in enumerate(log_probabilities(row, path))
            ]
            beam = sorted((each for each in longer if each[1][-1] != END), reverse=True)[:width]
            ends = (each for each in longer if each[1][-1] == END and (each[0] >= beam[-1][0] or length > limit))
            best = max([best, *((total / length, path[:-1]) for total, path in ends)], key=lambda each: each[0])
            if best[0] >= beam[0][0] / length:
                break
            beam = [each for each in beam if each[0] > -np.inf]
        return best[1]

    found = beam_search(network, network.context(sources, lengths, torch.zeros(0, 8)), 3, width)
    assert found == [search(row) for row in range(12)] and len(set(map(tuple, found))) > 1


blocks = st.builds(
    Block,
    st.just(2),
    st.integers(1, 4),
    st.integers(1, 2),
    st.integers(0, 2),
    st.integers(1, 2),
    st.integers(1, 2),
    st.integers(1, 2),
)


@given(
    st.lists(blocks, min_size=1, max_size=3),
    st.integers(1, 20),
    st.sampled_from(["zeros", "reflect", "replicate", "circular"]),
)
def test_derived_shapes_are_pytorchs_and_what_it_refuses_is_refused(blocks, height, mode):
    encoder, image = ImageEncoder(2, blocks, "max", mode).eval(), torch.randn(1, 2, height, 30)
    try:
        shapes = [tuple(each.shape[1:]) for each in encoder.maps(image)]
    except RuntimeError:
        with pytest.raises(NatmalError, match="to nothing|too small"):
            layers_of(blocks, (2, height, 30), mode)
    else:
        assert [layer.shape for layer in layers_of(blocks, (2, height, 30), mode)[1:]] == shapes
        with torch.inference_mode():
            torch.testing.assert_close(encoder(image), [*encoder.maps(image)][-1])


@given(st.lists(blocks, min_size=1, max_size=2))
def test_the_receptive_field_is_where_gradients_reach(blocks):
    encoder, image = ImageEncoder(2, blocks, "average").eval(), torch.ones(1, 2, 120, 120, requires_grad=True)
    for layer in encoder.filters:
        torch.nn.init.ones_(layer.weight)
    for layer, maps in zip(layers_of(blocks, (2, 120, 120))[1:], encoder.maps(image), strict=True):
        (gradient,) = torch.autograd.grad(maps[0, 0, maps.shape[2] // 2, maps.shape[3] // 2], image, retain_graph=True)
        columns = gradient.sum(dim=(0, 1, 2)).nonzero()
        assert columns.max() - columns.min() + 1 == layer.receptive_field


@pytest.mark.parametrize(
    ("tags", "expected"),
    [
        ("B-A I-A O B-A B-A I-B", [(0, 2, "A"), (3, 4, "A"), (4, 5, "A"), (5, 6, "B")]),
        ("I-A I-A O I-A", [(0, 2, "A"), (3, 4, "A")]),
        ("S-A B-A E-A B-A I-A E-A", [(0, 1, "A"), (1, 3, "A"), (3, 6, "A")]),
        ("PER_B PER_I - B-WORK-OF-ART", [(0, 2, "PER"), (3, 4, "WORK-OF-ART")]),
    ],
)
def test_entities_are_conllevals(tags, expected):
    assert list(entities(tags.split())) == expected


def test_an_entity_counts_only_if_it_is_whole():
    result = report([["B-A", "I-A", "O", "B-B"]], [["B-A", "O", "B-A", "B-B"]])
    assert [result[name] for name in ("accuracy", "entity_precision", "entity_recall")] == [0.5, 1 / 3, 0.5]
    assert result["entity_f1"] == 0.4 and "entity_f1" not in report([["ADJ", "NOUN"]], [["ADJ", "VERB"]])


@pytest.mark.parametrize(("words", "smoothing"), [(7, 0.0), (7, 0.2), (900, 0.1)])
def test_the_fused_softmax_has_pytorchs_gradient(words, smoothing):
    torch.manual_seed(0)
    tensors = [torch.randn(size, dtype=torch.double, requires_grad=True) for size in ((700, 3), (words, 3), (words,))]
    targets, scores = torch.randint(words, (700,)), torch.nn.functional.linear(*tensors)
    ours, loss = softmax_loss(*tensors, targets, smoothing), torch.nn.functional.cross_entropy
    torch.testing.assert_close(ours, loss(scores, targets, reduction="sum"))
    theirs = loss(scores, targets, label_smoothing=smoothing)
    torch.testing.assert_close(torch.autograd.grad(ours / 700, tensors), torch.autograd.grad(theirs, tensors))


@pytest.mark.parametrize("size", [(7, 9), (1, 4)])
def test_warping_repeats_the_border_as_pytorch_does(size):
    torch.manual_seed(0)
    images, transforms = torch.randn(5, 3, *size), torch.randn(5, 2, 3)
    grid = torch.nn.functional.affine_grid(transforms, images.shape, align_corners=False)
    expected = torch.nn.functional.grid_sample(images, grid, padding_mode="border", align_corners=False)
    torch.testing.assert_close(warped(images, transforms), expected)


@pytest.mark.parametrize("channels", [1, 3])
def test_augmented_images_keep_the_layout_that_convolves_fastest(channels):
    images = as_images(torch.zeros(4, 8, 8, channels, dtype=torch.uint8))
    assert ImageEncoder(channels, [Block(8)])(_augmented(images)).is_contiguous(memory_format=torch.channels_last)


@pytest.mark.parametrize("source_scale", [1, 3])
def test_batches_of_pairs_hold_every_pair_once_with_little_padding(source_scale):
    rng = np.random.default_rng(0)
    shared = rng.integers(3, 30, 3000)
    sides = [scale * (shared + rng.integers(0, 4, 3000)) for scale in (source_scale, 1)]
    sources, targets = (Sequences.of([np.ones(length, np.int64) for length in side]) for side in sides)
    shape = GeneratorShape(4, 0.0, "lstm", 1, True, "tanh", 0, tokens=5, vector_size=4, attention=True, conditions=0)
    batches = TeacherForcing(SequenceGenerator(Embedding(5, 4), shape), Feed(sources), targets, 32).batches(rng)
    assert sorted(np.concatenate(batches)) == list(range(3000))
    for lengths in sides:
        assert sum(len(batch) * lengths[batch].max() for batch in batches) < 1.15 * lengths.sum()
