"""Blocks of two-dimensional convolutions, and the sizes of what they give."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from natmal.errors import InputError
from natmal.nn.input_layers import padding_of


class Block(NamedTuple):
    """A convolution, batch normalisation, ReLU, and pooling over ``pool_size`` pixels each way (1 for none)."""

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


def layers_of(blocks: Sequence[Block], image: tuple[int, int, int], padding_mode: str = "zeros") -> list[Layer]:
    """Each layer's output for an image of this shape. Settings that cannot work are refused."""
    layers, field, jump = [Layer("image", image, 1)], 1, 1
    for number, block in enumerate(blocks, 1):
        channels, *sides = layers[-1].shape
        if channels % block.groups or block.channels % block.groups:
            raise InputError(
                f"Block {number} goes from {channels} to {block.channels} channels, and groups={block.groups} "
                "must divide both. Give groups for each block, such as 1,2,2"
            )
        if padding_mode in ("reflect", "circular") and block.padding + (padding_mode == "reflect") > min(sides):
            raise InputError(f"Block {number} has too small a map, {sides[0]} x {sides[1]}, for {padding_mode} padding")
        span = (block.kernel_size - 1) * block.dilation + 1
        steps = [("conv", span, block.stride, block.padding), ("pool", block.pool_size, block.pool_size, 0)]
        for kind, window, stride, padding in steps[: 1 + (block.pool_size > 1)]:
            height, width = ((side + 2 * padding - window) // stride + 1 for side in sides)
            if min(height, width) < 1:
                raise InputError(
                    f"{kind}{number} would shrink a map of {sides[0]} x {sides[1]} to nothing: its window is {window} "
                    "wide. Use fewer blocks, less pooling or stride, more padding, or a larger image_size"
                )
            sides, field, jump = [height, width], field + (window - 1) * jump, jump * stride
            layers.append(Layer(f"{kind}{number}", (block.channels, height, width), field))
    return layers


class ImageEncoder(nn.Module):
    """Takes images as (batch, channels, height, width). ``pooling`` is ``max`` or ``average``."""

    def __init__(
        self, channels: int, blocks: Sequence[Block], pooling: str = "max", padding_mode: str = "zeros"
    ) -> None:
        super().__init__()
        self.pools = nn.ModuleList(
            (nn.MaxPool2d if pooling == "max" else nn.AvgPool2d)(each.pool_size) for each in blocks
        )
        self.filters = nn.ModuleList(
            nn.Conv2d(before, *block[:6], bias=False, padding_mode=padding_mode)  # type: ignore[arg-type]
            for before, block in zip([channels, *(block.channels for block in blocks)], blocks, strict=False)
        )
        self.norms = nn.ModuleList(nn.BatchNorm2d(block.channels) for block in blocks)

    def maps(self, images: Tensor) -> Iterator[Tensor]:
        """Each layer's output."""
        for filters, norm, pool in zip(self.filters, self.norms, self.pools, strict=True):
            yield (images := norm(filters(images)).relu())
            if pool.kernel_size != 1:
                yield (images := pool(images))

    def forward(self, images: Tensor, widths: Tensor | None = None) -> Tensor:
        """The last of ``maps``, in fewer passes. Beyond its width, if ``widths`` are given, an image is blank."""
        full = images.shape[3]
        for filters, norm, pool in zip(self.filters, self.norms, self.pools, strict=True):
            if widths is not None:
                images = images * ~padding_of(widths * images.shape[3] // full, images.shape[3])[:, None, None]
            if self.training or torch.is_grad_enabled():
                images = norm(filters(images))
            else:
                images = fuse_conv_bn_eval(filters, norm)(images)  # type: ignore[arg-type, type-var]
            images = pool(images).relu_() if isinstance(pool, nn.MaxPool2d) else pool(images.relu_())
        return images


def as_images(pixels: Tensor) -> Tensor:
    """Bytes as (batch, height, width, channels) to floats. Their order in memory stays: it is the faster one."""
    return (pixels.float() / 127.5 - 1).permute(0, 3, 1, 2)


class Columns(nn.Module):
    """An input layer that reads an image of any width from left to right, a vector for every STEP pixels."""

    STEP = 8

    def __init__(self, channels: int, height: int, size: int) -> None:
        super().__init__()
        blocks = [Block(16, 5, 2, 2, pool_size=1), Block(32), Block(64)]
        self.output_size, self.encoder = size, ImageEncoder(channels, blocks)
        depth, rows, _ = layers_of(blocks, (channels, height, self.STEP))[-1].shape
        self.mixer = nn.Linear(depth * rows, size)

    def read(self, columns: Tensor, widths: Tensor) -> tuple[Tensor, Tensor]:
        """``columns`` is (batch, width, height, channels), and each width is a multiple of STEP."""
        maps = self.encoder(as_images(columns.transpose(1, 2).contiguous()), widths)
        return self.mixer(maps.permute(0, 3, 2, 1).flatten(2)).relu(), widths // self.STEP
