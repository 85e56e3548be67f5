"""The helpers of ``fasttext.util``."""

from typing import NoReturn

import numpy as np

from natmal.errors import InputError, UnsupportedError
from natmal.fasttext.interface import Model
from natmal.fasttext.matrix_model import MatrixModel

_ROWS_FOR_COMPONENTS = 100_000


def reduce_model(ft_model: Model, target_dim: int) -> Model:
    """Give a model fewer dimensions, by keeping the principal components of its first 100,000 input rows.

    Args:
        ft_model: The model, which is changed in place.
        target_dim: The number of dimensions to keep.

    Returns:
        The same model.
    """
    if not isinstance(ft_model, MatrixModel) or not 0 < target_dim <= ft_model.get_dimension():
        raise InputError("reduce_model takes word vectors or a model from a .bin file, and 1 to all of its dimensions")
    inputs = ft_model.get_input_matrix()
    _, eigenvectors = np.linalg.eigh(np.atleast_2d(np.cov(inputs[:_ROWS_FOR_COMPONENTS], rowvar=False)))
    components = eigenvectors[:, ::-1][:, :target_dim].astype(np.float32)
    ft_model.set_matrices(inputs @ components, ft_model.get_output_matrix() @ components)
    return ft_model


def download_model(lang_id: str, if_exists: str = "strict", dimension: int | None = None) -> NoReturn:
    """Say that natmal downloads no models.

    Args:
        lang_id: The language's code, such as ``ko``.
        if_exists: Unused.
        dimension: Unused.
    """
    raise UnsupportedError(
        f"natmal downloads no models. Get cc.{lang_id}.300.bin.gz from https://fasttext.cc/docs/en/crawl-vectors.html; "
        "load_model opens it as it is"
    )
