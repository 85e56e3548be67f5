"""The network that labels an image, and what it saw."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from natmal._support.arrays import Array
from natmal.nn.convolutions import Block, ImageEncoder, Layer, as_images, layers_of
from natmal.nn.heads import LabelHead
from natmal.nn.network import Network, Shape

_JITTER = 0.12  # the most that an image is turned (in radians), stretched and sheared; it is shifted a little more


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
    def layers(self) -> list[Layer]:
        channels, height, width = self.image
        return layers_of([Block(*block) for block in self.blocks], (channels, height, width), self.padding_mode)


def _jittered(images: Tensor) -> Tensor:
    noise = (2 * torch.rand(len(images), 2, 3, device=images.device) - 1) * _JITTER
    noise[..., 2] *= 1.25
    with torch.autocast(images.device.type, enabled=False):
        grid = nn.functional.affine_grid(torch.eye(2, 3, device=images.device) + noise, list(images.shape), False)
        moved = nn.functional.grid_sample(images, grid, padding_mode="border", align_corners=False)
    return moved.permute(0, 2, 3, 1).contiguous().permute(0, 3, 1, 2)


class ImageNetwork(Network):
    shape_class = ImageShape

    def __init__(self, embedding: None, shape: ImageShape) -> None:
        super().__init__(embedding, shape)
        features = math.prod(shape.layers[-1].shape)
        blocks = [Block(*block) for block in shape.blocks]
        self.encoder = ImageEncoder(shape.image[0], blocks, shape.pooling, shape.padding_mode)
        self.head = LabelHead(features, shape.classes, shape.hidden_size, shape.dropout)

    def _scores(self, last_maps: Tensor) -> Tensor:
        return self.head(last_maps.permute(0, 2, 3, 1).flatten(1))

    def forward(self, rows: Tensor, _: Tensor) -> Tensor:
        """An image is fed as a sequence of its rows."""
        images = as_images(rows)
        return self._scores(self.encoder(_jittered(images) if self.training and self.shape.augment else images))

    def activations(self, pixels: Array) -> tuple[list[Array], Array]:
        """Each layer's maps for one image, and where they speak for its likeliest class.

        That heat map is the last convolution's maps times their gradients (HiResCAM, of Draelos and Carin):
        unlike Grad-CAM, it stays true to a head that knows where each feature is.
        """
        with torch.enable_grad():
            maps = list(self.encoder.maps(as_images(torch.from_numpy(pixels[None].copy()).to(self.device))))
            scores, last = self._scores(maps[-1])[0], maps[-1 - (self.shape.blocks[-1][-1] > 1)]
            (gradient,) = torch.autograd.grad(scores.max() - scores.mean(), last)
        heat = (gradient * last)[0].sum(dim=0).relu()
        return [each[0].detach().cpu().numpy() for each in maps], heat.detach().cpu().numpy()
