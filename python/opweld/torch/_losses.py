"""The losses whose decompositions in PyTorch differ from eager."""

from __future__ import annotations

import torch

from opweld.torch._call import Call, Rows
from opweld.torch._promotion import promote
from opweld.torch._reductions import average
from opweld.torch._releases import CPU_HUBER_WIDENS_HALF
from opweld.torch._sizes import product
from opweld.torch._value import Operand, Value, widened

aten = torch.ops.aten

# ATen's numbers for `reduction`.
_NONE, _MEAN = 0, 1


def _reduced(call: Call, loss: Value, reduction: int) -> Value:
    if reduction == _NONE:
        return loss
    loss, axes = call.cast(loss).widen(), range(loss.rank)
    return average(loss, axes) if reduction == _MEAN else loss.reduce("sum", axes)


def _share(call: Call, reduction: int, dtype: torch.dtype) -> Value:
    """Each element's weight in the loss."""
    count = product(call.shape) if reduction == _MEAN else 1
    return (1 / call.builder.cast(count, torch.float64)).to(dtype)


def _operands(call: Call, widens: torch.dtype | None, *operands: Value) -> list[Value]:
    """The CPU widens one 16-bit type for such a loss. Otherwise each step and number is rounded."""
    rounded = [call.cast(x) for x in operands]
    return [x.widen() for x in rounded] if call.is_cpu and call.dtype == widens else rounded


def _binary_cross_entropy(
    call: Call, x: Value, target: Value, weight: Value | None = None, reduction: int = _MEAN
) -> Value:
    """PyTorch's decomposition lacks the check of the range."""
    x, target = x.widen(), target.widen()
    for y in (x, target):
        call.builder.forbid(~((y >= 0) & (y <= 1)), "a probability is not between 0 and 1")
    of_false, of_true = (log.map("max", -100) for log in ((-x).map("log1p"), x.map("log")))
    loss = (target - 1) * of_false - target * of_true
    return _reduced(call, loss if weight is None else loss * weight.to(loss.dtype), reduction)


def _huber(
    call: Call, x: Value, target: Value, reduction: int = _MEAN, delta: Operand = 1.0
) -> Value:
    x, target = _operands(call, torch.float16 if CPU_HUBER_WIDENS_HALF else None, x, target)
    distance, delta = (x - target).map("abs"), call.builder.cast(delta, x.dtype)
    loss = (distance >= delta).where(delta * (distance - 0.5 * delta), 0.5 * distance * distance)
    return _reduced(call, loss, reduction)


def _huber_gradient(
    call: Call, gradient: Value, x: Value, target: Value, reduction: int, delta: Operand
) -> Value:
    gradient, x, target, delta = map(call.cast, (gradient, x, target, delta))
    clipped = (x - target).map("max", -delta).map("min", delta)
    return _share(call, reduction, x.dtype) * clipped * gradient


def _smooth_l1(
    call: Call, x: Value, target: Value, reduction: int = _MEAN, beta: Operand = 1.0
) -> Value:
    x, target = _operands(call, torch.bfloat16, x, target)
    distance, beta = (x - target).map("abs"), call.builder.cast(beta, x.dtype)
    loss = (distance >= beta).where(distance - 0.5 * beta, 0.5 * distance * distance / beta)
    return _reduced(call, loss, reduction)


def _smooth_l1_gradient(
    call: Call, gradient: Value, x: Value, target: Value, reduction: int, beta: Operand
) -> Value:
    gradient, x, target = (promote(call, y) for y in (gradient, x, target))
    difference = x - target
    slope = difference.map("abs").map("ge", beta).where(difference.map("sign"), difference / beta)
    return _share(call, reduction, x.dtype) * slope * gradient


def _soft_margin(call: Call, x: Value, target: Value, reduction: int = _MEAN) -> Value:
    return _reduced(call, (-call.cast(x) * call.cast(target)).map("exp").map("log1p"), reduction)


def _soft_margin_gradient(
    call: Call, gradient: Value, x: Value, target: Value, reduction: int
) -> Value:
    gradient, x, target = map(call.cast, (gradient, x, target))
    z = (-target * x).map("exp")
    slope = promote(call, target * z) * -_share(call, reduction, widened(x.dtype))
    return call.cast(slope) / (z + 1) * gradient


ROWS: Rows = {
    aten.binary_cross_entropy: _binary_cross_entropy,
    aten.huber_loss: _huber,
    aten.huber_loss_backward: _huber_gradient,
    aten.smooth_l1_loss: _smooth_l1,
    aten.smooth_l1_loss_backward: _smooth_l1_gradient,
    aten.soft_margin_loss: _soft_margin,
    aten.soft_margin_loss_backward: _soft_margin_gradient,
}
