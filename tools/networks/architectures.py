"""The candidate networks. All are fully convolutional, for sizes that are multiples of 8."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional


def convolution(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv3d(inputs, outputs, kernel, stride, (kernel - 1) // 2, bias=False),
        nn.BatchNorm3d(outputs),
        nn.ReLU(inplace=True),
    )


def rare_event_head(inputs: int, outputs: int) -> nn.Conv3d:
    head = nn.Conv3d(inputs, outputs, 1)
    assert head.bias is not None
    nn.init.constant_(head.bias, -3.0)
    return head


def enlarged_onto(coarse: Tensor, fine: Tensor) -> Tensor:
    """The sum of the two, with each coarse voxel repeated twice along each axis."""
    if not torch.onnx.is_in_onnx_export():
        return functional.interpolate(coarse, scale_factor=2.0) + fine
    # onnxruntime has a fast way to enlarge planes, and none for volumes.
    planes = functional.interpolate(coarse.flatten(0, 1), scale_factor=2.0).flatten(0, 1)
    pairs = fine.reshape(planes.shape[0], 2, -1)
    return (pairs + planes.reshape(planes.shape[0], 1, -1)).reshape(fine.shape)


class Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.body = nn.Sequential(convolution(width, width), convolution(width, width)[:2])

    def forward(self, features: Tensor) -> Tensor:
        return functional.relu(features + self.body(features))


class UNet(nn.Module):
    """Thin at full resolution, where a CPU spends its time; skips are added, not stacked."""

    def __init__(self, inputs: int, outputs: int, widths: Sequence[int]) -> None:
        super().__init__()
        self.encoder = nn.ModuleList([convolution(inputs, widths[0])])
        self.encoder.extend(
            nn.Sequential(convolution(fine, coarse, 2, 2), Residual(coarse))
            for fine, coarse in pairwise(widths)
        )
        self.narrow = nn.ModuleList(nn.Conv3d(coarse, fine, 1) for fine, coarse in pairwise(widths))
        self.decoder = nn.ModuleList(convolution(width, width) for width in widths[:-1])
        self.head = rare_event_head(widths[0], outputs)

    def forward(self, features: Tensor) -> Tensor:
        skips = []
        for stage in self.encoder:
            features = stage(features)
            skips.append(features)
        for level in reversed(range(len(self.decoder))):
            features = self.decoder[level](
                enlarged_onto(self.narrow[level](features), skips[level])
            )
        logits: Tensor = self.head(features)
        return logits


class DeepMedic(nn.Module):
    """Chen et al. 2018: two pathways of eight layers, for detail and for context.

    The context pathway is subsampled by 4, not 3, so that both designs take the same sizes.
    """

    WIDTHS = (30, 30, 40, 40, 40, 40, 50, 50)

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.detail, self.context = (
            nn.Sequential(*(convolution(a, b) for a, b in pairwise((inputs, *self.WIDTHS))))
            for _ in range(2)
        )
        self.fuse = nn.Sequential(
            convolution(2 * self.WIDTHS[-1], 150, 1),
            convolution(150, 150, 1),
            rare_event_head(150, outputs),
        )

    def forward(self, image: Tensor) -> Tensor:
        context = self.context(functional.avg_pool3d(image.float(), 4))
        both = [self.detail(image), functional.interpolate(context, scale_factor=4.0)]
        logits: Tensor = self.fuse(torch.cat(both, dim=1))
        return logits


class SeriesNet(nn.Module):
    """Names a series by local votes within the brain (input channel 1).

    The strongest vote counts beside the mean, since contrast agent shows in a few vessels only.
    """

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.votes = nn.Sequential(
            convolution(inputs, 16, 2, 2),
            convolution(16, 16),
            convolution(16, 32, 2, 2),
            Residual(32),
            convolution(32, 64, 2, 2),
            convolution(64, 64),
        )
        self.head = nn.Sequential(nn.Linear(128, 64), nn.ReLU(), nn.Linear(64, outputs))

    def forward(self, image: Tensor) -> Tensor:
        brain = functional.avg_pool3d(image[:, 1:].float(), 8)
        votes = self.votes(image) * brain
        mean = votes.sum((2, 3, 4)) / (brain.sum((2, 3, 4)) + 1)
        logits: Tensor = self.head(torch.cat([mean, votes.amax((2, 3, 4)) / 4], dim=1))
        return logits
