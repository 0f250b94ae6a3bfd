"""Fourier transforms. A last axis of 2 holds complex numbers."""

from __future__ import annotations

from opweld._errors import Error, UnsupportedError
from opweld._frontend import Value, fourier
from opweld._frontend.dtypes import FLOAT64
from opweld._frontend.matrix import Matrix
from opweld.onnx._node import Node, Rows
from opweld.onnx._ops.operands import fixed, only_size


def _scalar(x: Value, role: str) -> int:
    return fixed(only_size(x, role), role)


def _transformed(x: Value, length: int, is_inverse: bool, is_onesided: bool) -> Value:
    """Along axis -2. In float64, since a long sum rounds much more than short butterflies do."""
    *batch, given, parts = x.shape
    if not isinstance(parts, int) or parts not in (1, 2):
        raise Error(f"the last axis of {x} should have a size of 1 or 2")
    if length < 1:
        raise Error(f"the length of the transform is {length}")
    half, others = length // 2 + 1, [0] * len(batch)
    x = x.to(FLOAT64).pad([*others, 0, 0], [*others, (half if is_inverse else length) - given, 0])
    signal = Matrix(*(x.narrow(-1, k, 1).squeeze(-1) for k in range(parts)))
    if is_inverse:
        return fourier.inverse(fourier.mirrored(signal, length), -1, length).real.unsqueeze(-1)
    spectrum = fourier.transform(signal, -1, length).narrow(-1, 0, half if is_onesided else length)
    return x.builder.concat([part.unsqueeze(-1) for part in spectrum.parts], -1)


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
    """A fixed length, with no prime factor above 2,048. The inverse must be onesided."""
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
    """Frames of a fixed length, as for DFT."""
    # PyTorch's older exporter leaves out the last axis of a real signal.
    signal = signal.unsqueeze(-1) if signal.rank == 2 else signal
    if signal.rank != 3 or (window is not None and window.rank != 1):
        raise Error("the signal must have rank 2 or 3, and the window rank 1")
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
