"""Blocks of two-dimensional convolutions, and the sizes of what they give."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from natmal.errors import InputError
from natmal.nn.input_layers import InputLayer, padding_of


class Block(NamedTuple):
    """A convolution, batch normalisation, ReLU and pooling.

    Args:
        channels: The number of filters.
        kernel_size: A filter's width and height.
        stride: Pixels that a filter moves at each step.
        padding: Pixels added at each edge.
        dilation: The spacing of a filter's weights.
        groups: Groups of channels that are filtered apart.
        pool_size: The pooling window's width and height; 1 for no pooling.

    Example:
        >>> from natmal.nn import Block
        >>> Block(32, kernel_size=5, padding=2).pool_size
        2
    """

    channels: int
    kernel_size: int = 3
    stride: int = 1
    padding: int = 1
    dilation: int = 1
    groups: int = 1
    pool_size: int = 2


class Layer(NamedTuple):
    name: str
    shape: tuple[int, int, int]  # of its output: channels, height, width
    receptive_field: int  # pixels of the image, each way, that one output depends on
    jump: int = 1  # pixels of the image between neighbouring outputs

    def followed_by(self, name: str, channels: int, window: int, stride: int, padding: int = 0) -> "Layer":
        """The layer that slides a window over this one."""
        _, height, width = self.shape
        new_height, new_width = ((side + 2 * padding - window) // stride + 1 for side in (height, width))
        if min(new_height, new_width) < 1:
            raise InputError(
                f"{name} would shrink a map of {height} x {width} to nothing: its window is {window} wide. "
                "Use fewer blocks, less pooling or stride, more padding, or a larger image_size"
            )
        receptive_field = self.receptive_field + (window - 1) * self.jump
        return Layer(name, (channels, new_height, new_width), receptive_field, self.jump * stride)


def _check_block(number: int, block: Block, before: Layer, padding_mode: str) -> None:
    channels, height, width = before.shape
    if channels % block.groups or block.channels % block.groups:
        raise InputError(
            f"Block {number} goes from {channels} to {block.channels} channels, and groups={block.groups} "
            "must divide both. Give groups for each block, such as 1,2,2"
        )
    smallest_side = {"reflect": block.padding + 1, "circular": block.padding}.get(padding_mode, 0)
    if min(height, width) < smallest_side:
        raise InputError(f"Block {number} has too small a map, {height} x {width}, for {padding_mode} padding")


def layers_of(blocks: Sequence[Block], image: tuple[int, int, int], padding_mode: str = "zeros") -> list[Layer]:
    """The image and each layer's output, for an image of this shape. Settings that cannot work are refused."""
    layers = [Layer("image", image, 1)]
    for number, block in enumerate(blocks, 1):
        _check_block(number, block, layers[-1], padding_mode)
        span = (block.kernel_size - 1) * block.dilation + 1
        layers.append(layers[-1].followed_by(f"conv{number}", block.channels, span, block.stride, block.padding))
        if block.pool_size > 1:
            layers.append(layers[-1].followed_by(f"pool{number}", block.channels, block.pool_size, block.pool_size))
    return layers


class ImageEncoder(nn.Module):
    """Convolution blocks, one after another.

    Args:
        channels: The images' channels.
        blocks: The blocks, from the first.
        pooling: ``max`` or ``average``.
        padding_mode: ``zeros``, ``reflect``, ``replicate`` or ``circular``.

    Example:
        >>> import torch
        >>> from natmal.nn import Block, ImageEncoder
        >>> ImageEncoder(1, [Block(8), Block(16)])(torch.zeros(2, 1, 28, 28)).shape
        torch.Size([2, 16, 7, 7])
    """

    def __init__(
        self, channels: int, blocks: Sequence[Block], pooling: str = "max", padding_mode: str = "zeros"
    ) -> None:
        super().__init__()
        pool_class = nn.MaxPool2d if pooling == "max" else nn.AvgPool2d
        self.pools = nn.ModuleList(pool_class(block.pool_size) for block in blocks)
        self.filters = nn.ModuleList()
        for block in blocks:
            convolution = nn.Conv2d(
                channels,
                block.channels,
                block.kernel_size,
                block.stride,
                block.padding,
                block.dilation,
                block.groups,
                bias=False,
                padding_mode=padding_mode,  # type: ignore[arg-type]
            )
            self.filters.append(convolution)
            channels = block.channels
        self.norms = nn.ModuleList(nn.BatchNorm2d(block.channels) for block in blocks)

    def maps(self, images: Tensor) -> Iterator[Tensor]:
        """Encode images, and show each step.

        Args:
            images: (batch, channels, height, width).

        Returns:
            The feature maps after each convolution's ReLU, and after each pooling.
        """
        for filters, norm, pool in zip(self.filters, self.norms, self.pools, strict=True):
            images = norm(filters(images)).relu()
            yield images
            if pool.kernel_size != 1:
                images = pool(images)
                yield images

    def forward(self, images: Tensor, widths: Tensor | None = None) -> Tensor:
        """Encode images.

        Args:
            images: (batch, channels, height, width).
            widths: Each image's true width, if they are padded. Beyond it, an image counts as blank.

        Returns:
            The last of ``maps``, made in fewer passes.
        """
        full_width = images.shape[3]
        for filters, norm, pool in zip(self.filters, self.norms, self.pools, strict=True):
            if widths is not None:
                width = images.shape[3]
                images = images * ~padding_of(widths * width // full_width, width)[:, None, None]
            if self.training or torch.is_grad_enabled():
                images = norm(filters(images))
            else:
                images = fuse_conv_bn_eval(filters, norm)(images)  # type: ignore[arg-type, type-var]
            # ReLU gives the same after max pooling as before, on fewer numbers.
            images = pool(images).relu_() if isinstance(pool, nn.MaxPool2d) else pool(images.relu_())
        return images


def as_images(pixels: Tensor) -> Tensor:
    """Bytes as (batch, height, width, channels) to floats. Their order in memory stays, since it is the faster."""
    return (pixels.float() / 127.5 - 1).permute(0, 3, 1, 2)


class ColumnEncoder(InputLayer):
    """Reads an image of any width from left to right, and gives a vector for every STEP pixels."""

    STEP = 8

    def __init__(self, channels: int, height: int, size: int) -> None:
        super().__init__()
        blocks = [Block(16, kernel_size=5, stride=2, padding=2, pool_size=1), Block(32), Block(64)]
        self.output_size = size
        self.encoder = ImageEncoder(channels, blocks)
        depth, rows, _ = layers_of(blocks, (channels, height, self.STEP))[-1].shape
        self.mixer = nn.Linear(depth * rows, size)

    def read(self, columns: Tensor, widths: Tensor, /, *tables: Tensor) -> tuple[Tensor, Tensor]:
        """``columns`` is (batch, width, height, channels), and each width is a multiple of STEP."""
        maps = self.encoder(as_images(columns.transpose(1, 2).contiguous()), widths)
        return self.mixer(maps.permute(0, 3, 2, 1).flatten(2)).relu(), widths // self.STEP
