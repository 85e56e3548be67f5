"""Networks as input → encoder → head, and their one trainer. The only package that imports PyTorch."""

from natmal.errors import import_extra

import_extra("torch", "nn")

from natmal.nn.convolutions import Block, ImageEncoder  # noqa: E402
from natmal.nn.crf import CRF  # noqa: E402
from natmal.nn.encoders import ConvolutionalEncoder, Pooling, RecurrentEncoder  # noqa: E402
from natmal.nn.heads import LabelHead  # noqa: E402
from natmal.nn.input_layers import Embedding  # noqa: E402

__all__ = [
    "CRF",
    "Block",
    "ConvolutionalEncoder",
    "Embedding",
    "ImageEncoder",
    "LabelHead",
    "Pooling",
    "RecurrentEncoder",
]
