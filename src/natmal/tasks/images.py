"""Image classification."""

from pathlib import Path
from typing import Any, Self

import numpy as np

from natmal._support.arrays import Array
from natmal._support.files import PathLike
from natmal._support.memory import check_memory
from natmal.errors import InputError
from natmal.formats.container import Record
from natmal.nn.convolutions import Block
from natmal.nn.devices import choose_device, seeded
from natmal.nn.image_network import ImageNetwork, ImageShape
from natmal.nn.inputs.pictures import PictureSource
from natmal.readers.image_sets import images_in
from natmal.readers.in_memory import rows_of
from natmal.readers.sources import Labelled, TextSource
from natmal.tasks.base import Split
from natmal.tasks.classifier.examples import Texts
from natmal.tasks.classifier.labeller import Labeller
from natmal.tasks.classifier.network_member import NetworkMember
from natmal.tasks.network_training import Budget
from natmal.tasks.settings import MOST_LAYERS, ImageSettings
from natmal.text import TokenizerLike
from natmal.writers.activation_maps import write_activations

_BUDGET = Budget(steps=3000, fewest_epochs=10, most_epochs=60, largest_batch=64)
_BYTES_FOR_A_WEIGHT = 24  # with its gradient, the optimiser's state and the best epoch's copy


class ImageClassifier(Labeller, ImageSettings):
    """A convolutional network; docs/images.md has the settings.

    An image is a file's path, a Pillow image, or an array of height x width, with or without channels.
    """

    kind = "image_classifier"
    takes = "images"
    _rows_at_a_time = 4096

    def _checked(self, texts: Any) -> Texts:
        return Texts(rows_of(texts, "images"), 1)

    def _blocks(self) -> list[list[int]]:
        count, columns = np.size(self.channels), dict[str, Array]()
        for name in Block._fields:
            value = getattr(self, name)
            if np.size(value) not in (1, count) or count > MOST_LAYERS:
                raise InputError(f"{name} is one number, or one for each of the {count} blocks (at most {MOST_LAYERS})")
            columns[name] = np.broadcast_to(value, count)
        if self.padding is None:
            columns["padding"] = (columns["kernel_size"] - 1) * columns["dilation"] // 2
        return np.stack([*columns.values()], axis=1).tolist()

    def fit(self, images: Any, labels: Any) -> Self:
        self._begin_fit()
        classes, everything, is_labelled = self._examples(self._checked(images), labels)
        if not is_labelled.all():
            raise InputError(f"Row {is_labelled.argmin()} (from 0) has a label that is missing")
        source = PictureSource.learn(everything.texts.flat, self.image_size)
        shape = ImageShape.among(
            vars(self) | {"classes": len(classes), "image": source.shape, "blocks": self._blocks()}
        )
        weights = int(np.prod(shape.layers[-1].shape)) * self.hidden_size
        check_memory(weights * _BYTES_FOR_A_WEIGHT, "The head", "Add blocks, or lower image_size")
        with seeded(self.seed, choose_device(self.device)):
            member = NetworkMember(ImageNetwork(None, shape), source)
        # Read before they are shuffled, so that an error names the right row.
        pixels = Texts(source.pixels(everything.texts.flat, self.workers), 1)
        everything = everything._replace(texts=pixels)
        part, held_out = map(everything.take, self._hold_out(everything))
        member.fit(member.feed(part.texts.flat, 1, self), part, held_out, self, _BUDGET, "images")
        self._adopt(classes, [member], everything.labels, held_out)
        return self

    def read_examples(self, source: TextSource, split: Split = "test") -> Labelled:
        return images_in(source, split)

    def _seen(self, image: Any) -> tuple[Array, dict[str, Array], Array]:
        member = self._fitted()[0]
        (pixels,) = member.source.pixels([image], 1)
        maps, heat = member.network.to(choose_device(self.device)).activations(pixels)
        return pixels, dict(zip((layer.name for layer in member.network.shape.layers[1:]), maps, strict=True)), heat

    def activations(self, image: Any) -> dict[str, Array]:
        """Each layer's maps as (channels, height, width), and as ``heat`` the evidence for the likeliest class."""
        _, maps, heat = self._seen(image)
        return maps | {"heat": heat}

    def save_activations(self, image: Any, folder: PathLike, name: str = "image") -> list[Path]:
        """Write ``NAME.LAYER.png`` for each layer, and ``NAME.heat.png`` over the image; return their paths."""
        return write_activations(Path(folder), name, *self._seen(image))

    def describe(self) -> dict[str, Any]:
        network = self._fitted()[0].network
        layers = {
            name: {"output": " x ".join(map(str, shape)), "receptive_field": field}
            for name, shape, field in network.shape.layers
        }
        return super().describe() | {"parameters": sum(each.numel() for each in network.parameters()), "layers": layers}

    @classmethod
    def from_record(cls, record: Record, tokenizer: TokenizerLike | None = None) -> Self:
        return cls(**record.header["settings"])._restore(record, NetworkMember.from_record)
