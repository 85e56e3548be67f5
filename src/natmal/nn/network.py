"""What every whole network has: an input layer, a shape, and a record in a model file."""

import dataclasses
from collections.abc import Mapping
from typing import Any, ClassVar, Self

import torch
from torch import nn

from natmal.formats.container import Record
from natmal.nn.devices import without_memory
from natmal.nn.encoders import RecurrentEncoder
from natmal.nn.weights import as_record, load_weights

_MOST_LAYERS = 100  # in a file; building more would take long


@dataclasses.dataclass(frozen=True)
class Shape:
    """All that is needed, beside its input layer, to build a network again."""

    hidden_size: int
    dropout: float

    @classmethod
    def among(cls, values: Mapping[str, Any]) -> Self:
        return cls(**{field.name: values[field.name] for field in dataclasses.fields(cls)})

    @property
    def depth(self) -> int:
        return 1


@dataclasses.dataclass(frozen=True)
class RecurrentShape(Shape):
    model: str
    layers: int
    bidirectional: bool
    nonlinearity: str
    proj_size: int

    @property
    def depth(self) -> int:
        return self.layers

    def encoder(self, input_size: int, bidirectional: bool = True) -> RecurrentEncoder:
        options = self.layers, self.bidirectional and bidirectional, self.dropout, self.nonlinearity, self.proj_size
        return RecurrentEncoder(input_size, self.hidden_size, self.model, *options)


class Network(nn.Module):
    shape_class: ClassVar[type[Shape]]

    def __init__(self, embedding: Any, shape: Any) -> None:
        super().__init__()
        self.embedding, self.shape = embedding, shape

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device

    def to_record(self) -> Record:
        return Record("network", dataclasses.asdict(self.shape), as_record(self.state_dict()).arrays)

    @classmethod
    def from_record(cls, record: Record, embedding: Any) -> Self:
        """``embedding`` is the input layer, which gets its weights too. It may be on the meta device."""
        shape = cls.shape_class(**record.header)
        record.require(shape.depth <= _MOST_LAYERS, "shape")
        with without_memory():
            network = cls(embedding, shape)
        load_weights(network, record)
        return network.eval()
