import numpy as np
import pytest
from scipy.sparse import csr_array

from natmal.documents import term_vectors
from natmal.documents.centring import centre, mean_direction


def test_associations_made_by_rows_follow_their_formula(monkeypatch):
    monkeypatch.setattr(term_vectors, "_ROWS_AT_A_TIME", 7)
    has_word = (np.random.default_rng(0).random((200, 30)) < 0.1).astype(np.float32)
    meetings = has_word.T @ (has_word / np.sqrt(np.maximum(has_word.sum(axis=1, keepdims=True), 1)))
    np.fill_diagonal(meetings, 0)
    totals = meetings.sum(axis=1)
    expected = np.maximum(np.log((meetings + 1) / (np.outer(totals, totals) / totals.sum() + 1)), 0)
    scales = np.linalg.norm(expected, axis=1) ** -0.5
    found = term_vectors._associations(csr_array(has_word), csr_array(has_word.T), 3)
    np.testing.assert_allclose(found.toarray(), expected * np.outer(scales, scales), atol=1e-5)


@pytest.mark.parametrize("rank", [0, 1, 20, 100])
def test_main_directions_are_those_of_a_matrix_of_any_rank(rank):
    rng = np.random.default_rng(rank)
    directions = np.linalg.qr(rng.standard_normal((150, 150))).Q
    values = np.where(np.arange(150) < rank, (-0.97) ** np.arange(150), 0)
    matrix = csr_array((directions * values @ directions.T).astype(np.float32))
    found_values, found = term_vectors._main_directions(matrix, rng.standard_normal((150, 128), np.float32), 2)
    np.testing.assert_allclose(found_values, np.abs(values[:96]), atol=1e-3)
    np.testing.assert_allclose(np.abs(np.vecdot(found.T, directions.T[:96]))[:rank], 1, atol=1e-2)


def test_centring_keeps_zeros_and_counts_directions_alone(monkeypatch):
    monkeypatch.setattr("natmal.documents.centring._ROWS_AT_A_TIME", 2)
    vectors = np.array([[2, 0], [0, 0], [0, 5], [1, 0]], np.float32)
    mean = mean_direction(vectors, 2)
    assert mean.tolist() == [0.5, 0.25]
    assert centre(vectors, mean, 2).tolist() == [2, 0, 5, 1]
    first, second = np.array([2, -1]) / 5**0.5, np.array([-2, 3]) / 13**0.5
    np.testing.assert_allclose(vectors, [first, [0, 0], second, first], atol=1e-6)
