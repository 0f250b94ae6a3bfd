"""Resize, and Upsample, which it replaced."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from opweld._errors import Error, UnsupportedError
from opweld._frontend import Size, Value
from opweld._frontend.dtypes import FLOAT32, FLOAT64, is_integer
from opweld._frontend.sizes import product
from opweld.onnx._node import Node, Rows
from opweld.onnx._ops.operands import distinct_axes, shaped

_POLICIES = {"not_larger": min, "not_smaller": max}


def _fraction(scale: float) -> Fraction:
    """A simple one that rounds to this float32, so that 0.7 takes 10 pixels to 7 and not to 6."""
    if not 2**-24 <= scale <= 2**24:
        raise (UnsupportedError if scale > 0 else Error)(f"a scale is {scale}")
    nearest = (Fraction(scale).limit_denominator(1 << bits) for bits in itertools.count())
    return next(x for x in nearest if np.float32(float(x)) == np.float32(scale))


def _common_scale(policy: str, wanted: Sequence[Size], lengths: Sequence[Size]) -> Fraction:
    if policy not in _POLICIES:
        raise Error(f"keep_aspect_ratio_policy is {policy!r}")
    scales = []
    for count, length in zip(wanted, lengths, strict=True):
        if not (isinstance(count, int) and isinstance(length, int) and length > 0):
            raise UnsupportedError("it keeps the aspect ratio of run-time or empty sizes")
        scales.append(Fraction(count, length))
    return _POLICIES[policy](scales)


def _given(x: Value | None) -> Value | None:
    """Before opset 13, an input that is not meant has no elements."""
    return None if x is None or 0 in x.shape else x


def _target(
    x: Value, axes: list[int], scales: Value | None, counts: Value | None, policy: str
) -> tuple[list[Size], list[Fraction] | None]:
    """The sizes along `axes`, with the scales unless those follow from them."""
    lengths = [x.shape[axis] for axis in axes]
    if scales is not None and counts is None:
        given = shaped("scales", scales, len(axes)).array("the scale")
        factors = [_fraction(float(scale)) for scale in given]
        return [
            n * f.numerator // f.denominator for n, f in zip(lengths, factors, strict=True)
        ], factors
    if counts is None:
        raise Error("it needs either scales or sizes")
    if scales is not None:
        x.builder.require(product(scales.shape), 0, "it needs either scales or sizes")
    wanted = shaped("sizes", counts, len(axes)).sizes("the size")
    if policy == "stretch":
        return wanted, None
    common = _common_scale(policy, wanted, lengths)
    up, down = common.as_integer_ratio()
    return [(2 * n * up + down) // (2 * down) for n in lengths], [common] * len(axes)


def _for_all_axes(roi: Value | None, axes: list[int], rank: int) -> Value:
    if roi is None:
        raise Error("tf_crop_and_resize needs roi")
    roi = shaped("roi", roi, 2 * len(axes))
    columns = [axes.index(axis) if axis in axes else 0 for axis in range(rank)]
    return roi.reshape([2, len(axes)]).take(1, roi.builder.constant(columns))


def _resized(x: Value, *roi: Value, mode: str, **attrs: Any) -> Value:  # noqa: ANN401
    """Integers are interpolated as floats, and rounded."""
    if not is_integer(x.dtype) or mode == "nearest":
        return x.builder.composite("Resize", x, *roi, mode=mode, **attrs)
    real = x.to(FLOAT32 if x.dtype.itemsize <= 2 else FLOAT64)
    return _resized(real, *roi, mode=mode, **attrs).map("round").to(x.dtype)


def _resize(
    node: Node,
    x: Value,
    roi: Value | None = None,
    scales: Value | None = None,
    sizes: Value | None = None,
    *,
    antialias: int = 0,
    axes: Sequence[int] | None = None,
    coordinate_transformation_mode: str = "half_pixel",
    cubic_coeff_a: float = -0.75,
    exclude_outside: int = 0,
    extrapolation_value: float = 0.0,
    keep_aspect_ratio_policy: str = "stretch",
    mode: str = "nearest",
    nearest_mode: str = "round_prefer_floor",
) -> Value:
    """The scales must be constants. Only fixed sizes keep their aspect ratio."""
    if node.opset < 11:
        roi, scales, coordinate_transformation_mode = None, roi, "asymmetric"
        nearest_mode = "floor"
    listed = distinct_axes(x, axes or range(x.rank))
    counts, factors = _target(x, listed, _given(scales), _given(sizes), keep_aspect_ratio_policy)
    shape, fractions = list(x.shape), [[1, 1]] * x.rank
    for k, axis in enumerate(listed):
        node.builder.require(0, counts[k], "a size is negative")
        shape[axis] = counts[k]
        if factors:
            fractions[axis] = list(factors[k].as_integer_ratio())
    if 0 in shape:
        return node.builder.full(shape, 0, x.dtype)
    crops = coordinate_transformation_mode == "tf_crop_and_resize"
    return _resized(
        x,
        *([_for_all_axes(_given(roi), listed, x.rank)] if crops else []),
        shape=shape,
        axes=listed,
        scales=factors and fractions,
        mode=mode,
        coordinate_transformation_mode=coordinate_transformation_mode,
        nearest_mode=nearest_mode,
        cubic_coeff_a=cubic_coeff_a,
        antialias=bool(antialias),
        exclude_outside=bool(exclude_outside),
        extrapolation_value=extrapolation_value,
    )


def _upsample(
    node: Node,
    x: Value,
    factors: Value | None = None,
    *,
    mode: str = "nearest",
    scales: Sequence[float] = (),
) -> Value:
    """The scales must be constants."""
    return _resize(node, x, factors or node.builder.constant(scales, FLOAT32), mode=mode)


ROWS: Rows = {"Resize": _resize, "Upsample": _upsample}
