"""Each kind of input, from what the user gives to a feed for its input layer.

A source has a ``kind``, what it ``takes``, its ``layer``, and ``feed(rows, workers)``.
Its record leaves out the layer's weights, which are the network's.
"""

from typing import Any

from natmal.formats.container import Record
from natmal.nn.devices import without_memory
from natmal.nn.inputs.frames import FrameSource
from natmal.nn.inputs.pictures import PictureSource, StripSource
from natmal.nn.inputs.tokens import TokenSource
from natmal.nn.inputs.words import WordSource
from natmal.text import TokenizerLike

_SOURCES: dict[str, Any] = {
    source.kind: source for source in (FrameSource, PictureSource, StripSource, TokenSource, WordSource)
}


def source_from_record(record: Record, tokenizer: TokenizerLike | None = None) -> Any:
    """Its layer has no weights until the network that holds it is loaded."""
    with without_memory():
        return _SOURCES[record.kind].from_record(record, tokenizer)
