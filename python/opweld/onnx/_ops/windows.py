"""The attributes that slide a window over an image, which convolutions and pools share."""

from __future__ import annotations

import dataclasses
import itertools
from collections.abc import Sequence

from opweld._errors import Error, UnsupportedError
from opweld._frontend import Operand, Size, Value, sizes

Integers = Sequence[int] | None

_AUTO_PADS = "NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"


def per_axis(name: str, given: Integers, count: int, least: int) -> list[int]:
    """An attribute whose entries are `least` by default."""
    if not given:
        return [least] * count
    if len(given) != count or min(given) < least:
        raise Error(f"{name} is {list(given)}, expected {count} numbers from {least} up")
    return list(given)


def spatial_rank(x: Value) -> int:
    if x.rank < 3:
        raise Error(f"the image {x} has no spatial axis")
    return x.rank - 2


def per_channel(vector: Value, rank: int) -> Value:
    """[C] for broadcasting against [N, C, ...]."""
    if vector.rank != 1:
        raise Error(f"{vector} should be a vector with an element for each channel")
    return vector.reshape([*vector.shape, *[1] * (rank - 2)])


@dataclasses.dataclass(frozen=True)
class Windows:
    """Each list has an entry for each spatial axis."""

    kernel: list[int]
    strides: list[int]
    dilations: list[int]
    before: list[Size]
    after: list[Size]
    auto_pad: str

    @classmethod
    def of(
        cls,
        spatial: int,
        kernel_shape: Integers,
        strides: Integers = None,
        dilations: Integers = None,
        pads: Integers = None,
        auto_pad: str = "NOTSET",
    ) -> Windows:
        if not kernel_shape:
            raise Error("kernel_shape is missing")
        if (auto_pad := auto_pad or "NOTSET") not in _AUTO_PADS:
            raise Error(f"auto_pad is {auto_pad!r}, expected one of {', '.join(_AUTO_PADS)}")
        margins: list[Size] = [
            *per_axis("pads", pads if auto_pad == "NOTSET" else (), 2 * spatial, 0)
        ]
        return cls(
            per_axis("kernel_shape", kernel_shape, spatial, 1),
            per_axis("strides", strides, spatial, 1),
            per_axis("dilations", dilations, spatial, 1),
            margins[:spatial],
            margins[spatial:],
            auto_pad,
        )

    @property
    def is_same(self) -> bool:
        return self.auto_pad.startswith("SAME")

    @property
    def reaches(self) -> list[int]:
        """From the first tap to the last."""
        return [(k - 1) * d + 1 for k, d in zip(self.kernel, self.dilations, strict=True)]

    @property
    def pad_list(self) -> list[Size]:
        """In the order of the op table."""
        return list(itertools.chain(*zip(self.before, self.after, strict=True)))

    def op_name(self, pattern: str) -> str:
        """Such as Conv2D for "Conv{}D"."""
        if len(self.kernel) > 3:
            raise UnsupportedError("the image has more than 3 spatial axes")
        return pattern.format(len(self.kernel))

    def padded_by(self, totals: Sequence[Size]) -> Windows:
        """With each total split between the ends. Without SAME, one below 0 is all at the end."""
        odd = int(self.auto_pad != "SAME_UPPER")
        before = [((n if self.is_same else sizes.maximum(n, 0)) + odd) // 2 for n in totals]
        after = [total - margin for total, margin in zip(totals, before, strict=True)]
        return dataclasses.replace(self, before=before, after=after)

    def fitted_to(self, lengths: Sequence[Size]) -> Windows:
        """With the margins that `auto_pad` stands for."""
        if not self.is_same:
            return self
        axes = zip(lengths, self.strides, self.reaches, strict=True)
        return self.padded_by(
            [sizes.maximum((sizes.ceil_div(n, s) - 1) * s + reach - n, 0) for n, s, reach in axes]
        )

    def counts(self, lengths: Sequence[Size]) -> list[Size]:
        """How many windows fit."""
        axes = zip(lengths, self.before, self.after, self.reaches, self.strides, strict=True)
        return [(a + n + b - reach) // stride + 1 for n, a, b, reach, stride in axes]

    def extents(self, counts: Sequence[Size]) -> list[Size]:
        """How far so many windows reach, padding included."""
        axes = zip(counts, self.strides, self.reaches, strict=True)
        return [(count - 1) * stride + reach for count, stride, reach in axes]

    def over(self, x: Value, counts: Sequence[Size], fill: Operand) -> Value:
        """[N, C, window..., tap...]."""
        spatial = range(2, x.rank)
        # With ceil_mode or SAME, the last window may end anywhere within these margins.
        after = [reach + stride for reach, stride in zip(self.reaches, self.strides, strict=True)]
        return x.pad([0, 0, *self.before], [0, 0, *after], fill).walk(
            [0] * x.rank,
            [
                (0, x.shape[0], 1),
                (1, x.shape[1], 1),
                *zip(spatial, counts, self.strides, strict=True),
                *zip(spatial, self.kernel, self.dilations, strict=True),
            ],
        )
