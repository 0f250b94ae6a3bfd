"""Convolutions and pooling."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import torch
import torch.nn.functional as F

from benchmarks.products.case import Case, Input, Sizes, Varying, Ways
from opweld import Graph, Tensor


@dataclass(frozen=True)
class Image:
    """`layout` is as in NCW, NHWC or NCDHW."""

    layout: str
    side: int
    channels: int
    batch: int = 2

    @property
    def rank(self) -> int:
        return len(self.layout) - 2

    @property
    def has_channels_last(self) -> bool:
        return self.layout.endswith("C")

    def shape(self, first: int, channels: int, side: int) -> tuple[int, ...]:
        sides: Sequence[int] = [side] * self.rank
        return (first, *sides, channels) if self.has_channels_last else (first, channels, *sides)

    def input(self) -> Input:
        return Input(self.shape(Varying(self.batch, "batch"), self.channels, self.side))

    def to_torch(self, x: torch.Tensor) -> torch.Tensor:
        return x.movedim(-1, 1) if self.has_channels_last else x

    def from_torch(self, y: torch.Tensor) -> torch.Tensor:
        return y.movedim(1, -1) if self.has_channels_last else y

    def ways(
        self, name: str, function: Callable[..., torch.Tensor], *tensors: torch.Tensor
    ) -> Ways:
        """As the image lies, or copied to the other layout and back."""
        x, *rest = map(self.to_torch, tensors)

        def copied() -> torch.Tensor:
            other = (
                x.contiguous()
                if self.has_channels_last
                else x.movedim(1, -1).contiguous().movedim(-1, 1)
            )
            return self.from_torch(function(other, *rest)).contiguous()

        return {
            name: lambda: self.from_torch(function(x, *rest)).contiguous(),
            "other layout": copied,
        }


def convolution(
    kind: str,
    image: Image,
    out: int,
    window: int,
    stride: int = 1,
    *,
    groups: int = 1,
    dilation: int = 1,
) -> Case:
    pad = window // 2 * dilation
    attrs = {"stride": [stride], "dilation": [dilation], "pad_list": [pad] * 2 * image.rank}

    def build(g: Graph, x: Tensor, w: Tensor) -> Tensor:
        y = g.op(f"Conv{image.rank}D", x, w, groups=groups, format=image.layout, **attrs)
        rectified: Tensor = g.Maximum(y, 0.0)
        return rectified

    def library(x: torch.Tensor, w: torch.Tensor) -> torch.Tensor:
        function = [F.conv1d, F.conv2d, F.conv3d][image.rank - 1]
        return function(x, w, None, stride, pad, dilation, groups).relu_()

    inputs = [image.input(), Input(image.shape(out, image.channels // groups, window))]
    form = f"{image.layout} stride {stride}"
    return Case(kind, form, inputs, build, partial(image.ways, "conv", library))


def cases(near: Sizes) -> Iterator[Case]:
    def image(layout: str, side: int, channels: int) -> Image:
        return Image(layout, near(side), near(channels, 8) if channels > 3 else channels)

    for layout in ("NHWC", "NCHW"):
        yield convolution("dense", image(layout, 224, 3), near(64, 8), 7, 2)
        yield convolution("dense", image(layout, 56, 64), near(64, 8), 3)
        yield convolution("dense", image(layout, 14, 256), near(256, 8), 3)
        yield convolution("pointwise", image(layout, 28, 512), near(128, 8), 1)
        for side, channels, window, stride in [(56, 144, 3, 2), (14, 384, 7, 1)]:
            x = image(layout, side, channels)
            yield convolution("depthwise", x, x.channels, window, stride, groups=x.channels)
    for layout, side, width in [("NHWC", 56, 4), ("NCHW", 14, 32)]:
        groups = near(32) if width == 4 else near(8)
        x = Image(layout, near(side), groups * width)
        yield convolution("grouped", x, x.channels, 3, groups=groups)
    yield convolution("dilated", image("NHWC", 33, 128), near(128, 8), 3, dilation=4)
    yield convolution("3d", image("NCDHW", 16, 32), near(32, 8), 3)
