"""Convolutions and pooling."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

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
    attrs: dict[str, Any] = {
        "stride": [stride],
        "dilation": [dilation],
        "pad_list": [pad] * 2 * image.rank,
    }

    def build(g: Graph, x: Tensor, w: Tensor) -> Tensor:
        y = g.op(f"Conv{image.rank}D", x, w, groups=groups, format=image.layout, **attrs)
        rectified: Tensor = g.Maximum(y, 0.0)
        return rectified

    def library(x: torch.Tensor, w: torch.Tensor) -> torch.Tensor:
        y: torch.Tensor = getattr(F, f"conv{image.rank}d")(
            x, w, None, stride, pad, dilation, groups
        )
        return y.relu_()

    inputs = [image.input(), Input(image.shape(out, image.channels // groups, window))]
    form = f"{image.layout} stride {stride}"
    return Case(kind, form, inputs, build, partial(image.ways, "conv", library))


def transposed(image: Image, out: int, window: int, stride: int) -> Case:
    """Its result is `stride` times as long along each side."""
    pad, extra = (window - stride + 1) // 2, (window - stride) % 2
    attrs: dict[str, Any] = {
        "stride": [stride],
        "pad_list": [pad] * 2 * image.rank,
        "output_padding": [extra],
    }

    def build(g: Graph, x: Tensor, w: Tensor) -> Tensor:
        y: Tensor = g.op(f"Conv{image.rank}DTranspose", x, w, format=image.layout, **attrs)
        return y

    function = getattr(F, f"conv_transpose{image.rank}d")
    library = partial(function, stride=stride, padding=pad, output_padding=extra)
    inputs = [image.input(), Input(image.shape(image.channels, out, window))]
    form = f"{image.layout} stride {stride}"
    return Case("conv-transpose", form, inputs, build, partial(image.ways, "conv", library))


def pooling(kind: str, image: Image, window: int, stride: int, pad: int) -> Case:
    """`kind` is Max or Avg."""
    attrs: dict[str, Any] = {
        "kernel_size": [window],
        "strides": [stride],
        "pad_list": [pad] * 2 * image.rank,
    }

    def build(g: Graph, x: Tensor) -> Tensor:
        y: Tensor = g.op(f"{kind}Pool{image.rank}D", x, format=image.layout, **attrs)
        return y

    function = getattr(F, f"{kind.lower()}_pool{image.rank}d")
    library = partial(function, kernel_size=window, stride=stride, padding=pad)
    form = f"{kind} {image.layout} window {window} stride {stride}"
    return Case("pooling", form, [image.input()], build, partial(image.ways, "pool", library))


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
    yield convolution("1d", image("NCW", 1500, 80), near(384, 8), 3)
    yield convolution("1d", image("NWC", 1500, 256), near(256, 8), 3, 2)
    x = image("NCW", 1024, 512)
    yield convolution("1d", x, x.channels, 5, groups=x.channels)
    for layout in ("NCDHW", "NDHWC"):
        yield convolution("3d", image(layout, 16, 32), near(32, 8), 3)
    yield transposed(image("NCW", 256, 256), near(128, 8), 16, 8)
    yield transposed(image("NCHW", 32, 128), near(64, 8), 4, 2)
    yield transposed(image("NHWC", 32, 128), near(64, 8), 3, 2)
    yield transposed(image("NDHWC", 12, 64), near(32, 8), 2, 2)
    for layout in ("NHWC", "NCHW"):
        yield pooling("Max", image(layout, 112, 64), 3, 2, 1)
        yield pooling("Avg", image(layout, 35, 256), 3, 1, 1)
    yield pooling("Avg", image("NCW", 4096, 128), 4, 4, 0)
    yield pooling("Max", image("NDHWC", 32, 32), 2, 2, 0)
