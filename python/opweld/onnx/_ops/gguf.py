"""DequantizePacked: tensors in the block formats of GGUF files."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np
from onnx import TensorProto

from opweld._errors import Error, UnsupportedError
from opweld._frontend import Value
from opweld._frontend.dtypes import FLOAT16, FLOAT32, DType
from opweld.onnx._node import Node, Rows
from opweld.onnx._ops.narrow_weights import look_up, unpack
from opweld.onnx._tensors import dtype_of

_IQ4_LEVELS = [-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113]
_FP4_LEVELS = [sign * level for sign in (1, -1) for level in (0, 1, 2, 3, 4, 6, 8, 12)]


class _Blocks:
    """Reads a field of all blocks at once, as [blocks, elements]. Places count bytes."""

    def __init__(self, data: Value) -> None:
        self._data = data

    def bytes(self, place: int, count: int) -> Value:
        return self._data.narrow(1, place, count)

    def signed(self, place: int, count: int) -> Value:
        return self.bytes(place, count).to("int8").to(FLOAT32)

    def real(self, place: int, dtype: DType = FLOAT16) -> Value:
        word = np.dtype(f"u{dtype.itemsize}")
        first, *others = (
            self.bytes(place + k, 1).to(word).map("shift_left", 8 * k) for k in range(word.itemsize)
        )
        return first.builder.composite("Bitcast", sum(others, first), dst_type=dtype.name).widen()

    def codes(self, place: int, count: int, bits: int, run: int) -> Value:
        """In each `run` of bytes, the lowest fields of all come first, and then the next."""
        blocks, size = self._data.shape[0], count * bits // 8
        runs = self.bytes(place, size).reshape([blocks, size // run, run])
        return unpack(runs, bits, 1).reshape([blocks, count])


def _joined(low: Value, high: Value, bits_of_low: int) -> Value:
    return (low | high.map("shift_left", bits_of_low)).to(FLOAT32)


def _in_groups(codes: Value, scales: Value, minima: Value | None = None) -> Value:
    """code·scale − minimum, where equally many neighbours share those."""
    groups = codes.reshape([*scales.shape, codes.shape[1] // scales.shape[1]])
    scaled = groups.to(FLOAT32) * scales.unsqueeze(2)
    return scaled - minima.unsqueeze(2) if minima else scaled


def _q4(b: _Blocks, place: int) -> Value:
    return b.codes(place, 32, 4, 16)


def _q5(b: _Blocks, place: int) -> Value:
    return _joined(_q4(b, place + 4), b.codes(place, 32, 1, 1), 4)


def _mxfp4(b: _Blocks) -> Value:
    scale = b.bytes(0, 1).builder.map("pow", 2, b.bytes(0, 1).to(FLOAT32) - 128)
    return look_up(_q4(b, 1), _FP4_LEVELS) * scale


def _q2_k(b: _Blocks) -> Value:
    factors = b.codes(0, 32, 4, 16).to(FLOAT32)
    scales, minima = (factors.narrow(1, 16 * k, 16) * b.real(80 + 2 * k) for k in (0, 1))
    return _in_groups(b.codes(16, 256, 2, 32), scales, minima)


def _q3_k(b: _Blocks) -> Value:
    scales = _joined(b.codes(96, 16, 4, 8), b.codes(104, 16, 2, 4), 4) - 32
    codes = _joined(b.codes(32, 256, 2, 32), b.codes(0, 256, 1, 32), 2) - 4
    return _in_groups(codes, scales * b.real(108))


def _with_six_bit_factors(b: _Blocks, codes: Value) -> Value:
    """Four scales or minima have a byte each, whose top bits belong to the other four."""

    def factors(k: int) -> Value:
        own, low = b.bytes(4 + 4 * k, 4), b.codes(12, 8, 4, 4).narrow(1, 4 * k, 4)
        halves = [(own & 63).to(FLOAT32), _joined(low, own.map("shift_right", 6), 4)]
        return own.builder.concat(halves, 1) * b.real(2 * k)

    return _in_groups(codes, factors(0), factors(1))


def _q5_k(b: _Blocks) -> Value:
    return _with_six_bit_factors(b, _joined(b.codes(48, 256, 4, 32), b.codes(16, 256, 1, 32), 4))


def _q6_k(b: _Blocks) -> Value:
    codes = _joined(b.codes(0, 256, 4, 64), b.codes(128, 256, 2, 32), 4) - 32
    return _in_groups(codes, b.signed(192, 16) * b.real(208))


# The elements of a block, its bytes, and its decoder.
_FORMATS: dict[str, tuple[int, int, Callable[[_Blocks], Value]]] = {
    "gguf:q4_0": (32, 18, lambda b: (_q4(b, 2).to(FLOAT32) - 8) * b.real(0)),
    "gguf:q4_1": (32, 20, lambda b: _q4(b, 4).to(FLOAT32) * b.real(0) + b.real(2)),
    "gguf:q5_0": (32, 22, lambda b: (_q5(b, 2) - 16) * b.real(0)),
    "gguf:q5_1": (32, 24, lambda b: _q5(b, 4) * b.real(0) + b.real(2)),
    "gguf:q8_0": (32, 34, lambda b: b.signed(2, 32) * b.real(0)),
    "gguf:q8_1": (32, 36, lambda b: b.signed(4, 32) * b.real(0)),
    "gguf:iq4_nl": (32, 18, lambda b: look_up(_q4(b, 2), _IQ4_LEVELS) * b.real(0)),
    "gguf:mxfp4": (32, 17, _mxfp4),
    "gguf:q2_k": (256, 84, _q2_k),
    "gguf:q3_k": (256, 110, _q3_k),
    "gguf:q4_k": (256, 144, lambda b: _with_six_bit_factors(b, b.codes(16, 256, 4, 32))),
    "gguf:q5_k": (256, 176, _q5_k),
    "gguf:q6_k": (256, 210, _q6_k),
    "gguf:q8_k": (256, 292, lambda b: b.signed(4, 256) * b.real(0, FLOAT32)),
}


def _dequantize_packed(
    node: Node, x: Value, *, format: str, shape: list[int], output_dtype: int = TensorProto.FLOAT
) -> Value:
    """The formats from `q4_0` to `q8_1` and from `q2_k` to `q8_k`, `iq4_nl` and `mxfp4`."""
    if format not in _FORMATS:
        raise UnsupportedError(f"opweld does not decode the format {format!r}")
    elements, size, decode = _FORMATS[format]
    if not shape or min(shape) < 0 or shape[-1] % elements:
        raise Error(f"the shape {shape} has no rows of whole blocks of {elements}")
    blocks = x.reshape([math.prod(shape) // elements, size])
    return decode(_Blocks(blocks)).reshape(shape).to(dtype_of(output_dtype))


ROWS: Rows = {"DequantizePacked": _dequantize_packed}
