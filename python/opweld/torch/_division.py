"""Division of integers, and what eager makes of a divisor of zero.

The CPU raises an error. PyTorch's CUDA kernels just divide, and get what NVIDIA's routines give:
all bits set, in the quotient and the remainder alike. PyTorch's own tests rely on that.
"""

from __future__ import annotations

import torch

from opweld.torch import _releases
from opweld.torch._call import Call
from opweld.torch._value import Value


def _by_zero_on_gpu(kind: str, x: Value) -> Value:
    is_floored = kind == "floor_div" and x.dtype.is_signed
    if is_floored and _releases.GPU_FLOOR_DIVISION_CHECKS_ZERO:
        return x.builder.cast(0, x.dtype)
    ones = x.builder.cast(-1 if x.dtype.is_signed else torch.iinfo(x.dtype).max, x.dtype)
    if x.dtype == torch.int64:
        # Operands that fit in 32 bits take a shortcut through the unsigned 32-bit routine.
        ones = ((x >= 0) & (x < 2**32)).where(2**32 - 1, ones)
    # The remainder is not zero, so a negative dividend is rounded down once more.
    return (x < 0).where(ones - 1, ones) if is_floored else ones


def divide_integers(call: Call, kind: str, x: Value, divisor: Value) -> Value:
    """The kind is "div", which rounds toward zero, "floor_div", "mod" or "floor_mod"."""
    is_zero, result = divisor.map("eq", 0), x.map(kind, divisor)
    if call.results[0].is_cuda:
        return is_zero.where(_by_zero_on_gpu(kind, x), result)
    call.builder.forbid(is_zero, "an integer is divided by zero")
    return result
