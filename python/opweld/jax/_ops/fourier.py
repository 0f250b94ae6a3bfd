"""Fourier transforms over the last axes."""

from __future__ import annotations

from opweld._frontend import Value, fourier
from opweld._frontend.matrix import Matrix
from opweld.jax._row import Op, Row


def _fft(op: Op, x: Value, *, fft_type: str, fft_length: list[int]) -> Value:
    *outer, length = fft_length
    kept = length // 2 + 1 if fft_type == "RFFT" and length else length
    if 0 in x.shape or 0 in fft_length:
        return op.builder.full(x.resized(-1, kept), 0, op.dtype)
    transform = fourier.inverse if fft_type.startswith("I") else fourier.transform
    y = Matrix.of(x)
    for axis, size in enumerate(outer, -len(fft_length)):
        y = transform(y, axis, size)
    if fft_type == "IRFFT":
        return transform(fourier.mirrored(y, length), -1, length).real
    return transform(y, -1, length).narrow(-1, 0, kept).value


ROWS = {
    "stablehlo.fft": Row(_fft, f"No length may have a prime factor above {fourier.MAX_PRIME:,}.")
}
