"""The network that labels an image, and what it saw."""

import math
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from natmal._support.arrays import Array
from natmal.nn.convolutions import Block, ImageEncoder, Layer, as_images, layers_of
from natmal.nn.devices import sent, without_autocast
from natmal.nn.heads import LabelHead
from natmal.nn.network import Network, Shape

_MOST_DISTORTION = 0.12  # how far an image is turned (in radians), stretched and sheared
_MOST_SHIFT = 0.15  # of half the image


@dataclass(frozen=True)
class ImageShape(Shape):
    classes: int
    image: list[int]  # channels, height, width
    blocks: list[list[int]]
    pooling: str
    padding_mode: str
    augment: bool

    @property
    def depth(self) -> int:
        return len(self.blocks)

    @property
    def convolution_blocks(self) -> list[Block]:
        return [Block(*fields) for fields in self.blocks]

    @property
    def layers(self) -> list[Layer]:
        channels, height, width = self.image
        return layers_of(self.convolution_blocks, (channels, height, width), self.padding_mode)


def warped(images: Tensor, transforms: Tensor) -> Tensor:
    """Each image under its own affine transform. What lies outside an image repeats its border."""
    _, _, height, width = images.shape
    with without_autocast(images.device):
        grid = nn.functional.affine_grid(transforms, list(images.shape), align_corners=False)
        # Keeping within the outermost pixels' centres is padding_mode="border", which MPS lacks in older PyTorch.
        grid[..., 0].clamp_(1 / width - 1, 1 - 1 / width)
        grid[..., 1].clamp_(1 / height - 1, 1 - 1 / height)
        return nn.functional.grid_sample(images, grid, align_corners=False)


def _augmented(images: Tensor) -> Tensor:
    device = images.device
    limits = sent(np.array([_MOST_DISTORTION, _MOST_DISTORTION, _MOST_SHIFT], np.float32), device)
    noise = (2 * torch.rand(len(images), 2, 3, device=device) - 1) * limits
    moved = warped(images, torch.eye(2, 3, device=device) + noise)
    # The channels go last in memory again. contiguous() would leave one channel's strides, which say otherwise.
    return moved.clone(memory_format=torch.channels_last)


class ImageNetwork(Network):
    shape_class = ImageShape
    shape: ImageShape

    def __init__(self, embedding: None, shape: ImageShape) -> None:
        super().__init__(embedding, shape)
        features = math.prod(shape.layers[-1].shape)
        self.encoder = ImageEncoder(shape.image[0], shape.convolution_blocks, shape.pooling, shape.padding_mode)
        self.head = LabelHead(features, shape.classes, shape.hidden_size, shape.dropout)

    def _logits(self, last_maps: Tensor) -> Tensor:
        return self.head(last_maps.permute(0, 2, 3, 1).flatten(1))

    def forward(self, rows: Tensor, lengths: Tensor) -> Tensor:
        """An image is fed as a sequence of its rows, so all the lengths are its height."""
        images = as_images(rows)
        if self.training and self.shape.augment:
            images = _augmented(images)
        return self._logits(self.encoder(images))

    def activations(self, pixels: Array) -> tuple[list[Array], Array]:
        """Each layer's maps for one image, and where they speak for its likeliest class.

        That heat map is the last convolution's maps times their gradients (HiResCAM, of Draelos and Carin):
        unlike Grad-CAM, it stays true to a head that knows where each feature is.
        """
        image = as_images(torch.from_numpy(pixels[None].copy()).to(self.device))
        ends_with_pooling = self.shape.convolution_blocks[-1].pool_size > 1
        with torch.enable_grad():
            maps = list(self.encoder.maps(image))
            logits = self._logits(maps[-1])[0]
            last_convolution = maps[-2] if ends_with_pooling else maps[-1]
            (grad,) = torch.autograd.grad(logits.max() - logits.mean(), last_convolution)
        heat = (grad * last_convolution)[0].sum(dim=0).relu()
        return [each[0].detach().cpu().numpy() for each in maps], heat.detach().cpu().numpy()
