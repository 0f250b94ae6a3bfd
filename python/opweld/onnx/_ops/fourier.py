"""Fourier transforms, as products with a matrix. A last axis of 2 holds complex numbers."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from opweld._errors import Error, UnsupportedError
from opweld._frontend import Value, sizes
from opweld._frontend.dtypes import FLOAT64
from opweld.onnx._node import Node, Rows
from opweld.onnx._ops.operands import fixed, only_size
from opweld.onnx._ops.products import multiply

_MAX_LENGTH = 4096


def _scalar(x: Value, role: str) -> int:
    return fixed(only_size(x, role), role)


def _matrix(length: int, parts: int, is_inverse: bool, is_onesided: bool) -> NDArray[np.float64]:
    """[input, part, output, part]. The transform is linear, so its rows are those of impulses."""
    if length < 1:
        raise Error(f"the length of the transform is {length}")
    if length > _MAX_LENGTH:
        raise UnsupportedError(f"the length of the transform is {length}, above {_MAX_LENGTH}")
    count = length // 2 + 1 if is_inverse else length
    impulses = np.eye(count)[:, None, :] * np.array([1, 1j] if parts == 2 else [1])[:, None]
    if is_inverse:
        return np.fft.irfft(impulses, length)[..., None]
    rows = np.fft.fft(impulses)
    rows = rows[..., : length // 2 + 1] if is_onesided else rows
    return np.stack([rows.real, rows.imag], -1)


def _transformed(x: Value, length: int, is_inverse: bool, is_onesided: bool) -> Value:
    """Along axis -2. In float64, since a long sum rounds much more than a fast transform does."""
    *batch, given, parts = x.shape
    if not isinstance(parts, int) or parts not in (1, 2):
        raise Error(f"the last axis of {x} should have a size of 1 or 2")
    matrix = _matrix(length, parts, is_inverse, is_onesided)
    count, others = len(matrix), [0] * len(batch)
    x = x.to(FLOAT64).pad([*others, 0, 0], [*others, count - given, 0])
    weights = x.builder.parameter("fourier", matrix.reshape(count * parts, -1))
    y = multiply(x.reshape([sizes.product(batch), count * parts]), weights)
    return y.reshape([*batch, *matrix.shape[2:]])


def _dft(
    node: Node,
    x: Value,
    dft_length: Value | None = None,
    given_axis: Value | None = None,
    *,
    axis: int = 1,
    inverse: int = 0,
    onesided: int = 0,
) -> Value:
    """A fixed length up to 4096, as a matrix product. The inverse must be onesided."""
    if inverse and not onesided:
        # ONNX's test of it expects the rounding errors of one particular FFT.
        raise UnsupportedError("opweld has the inverse only of a one-sided transform")
    if node.opset >= 20:
        axis = -2 if given_axis is None else _scalar(given_axis, "the axis")
    if (axis := x.axis(axis)) == x.rank - 1:
        raise Error("the last axis holds the parts of complex numbers")
    if dft_length is not None:
        length = _scalar(dft_length, "the length")
    else:
        length = fixed(2 * x.shape[axis] - 2 if inverse else x.shape[axis], "the length")
    y = _transformed(x.move_axis(axis, -2), length, bool(inverse), bool(onesided))
    return y.move_axis(-2, axis).to(x.dtype)


def _stft(
    node: Node,
    signal: Value,
    frame_step: Value,
    window: Value | None = None,
    frame_length: Value | None = None,
    *,
    onesided: int = 1,
) -> Value:
    """Frames of a fixed length up to 4096, as a matrix product."""
    if signal.rank != 3 or (window is not None and window.rank != 1):
        raise Error("the signal must have rank 3, and the window rank 1")
    (batch, samples, parts), step = signal.shape, _scalar(frame_step, "the step")
    if frame_length is not None:
        length = _scalar(frame_length, "the frame's length")
    else:
        length = fixed(samples if window is None else window.shape[0], "the frame's length")
    if min(step, length) < 1:
        raise Error("the step and the frame's length must be positive")
    node.builder.require(length, samples, "the signal is shorter than a frame")
    walks = [
        (0, batch, 1),
        (1, (samples - length) // step + 1, step),
        (1, length, 1),
        (2, parts, 1),
    ]
    frames = signal.walk([0, 0, 0], walks).to(FLOAT64)
    if window is not None:
        frames *= window.to(FLOAT64).reshape([length, 1])
    return _transformed(frames, length, False, bool(onesided)).to(signal.dtype)


ROWS: Rows = {"DFT": _dft, "STFT": _stft}
