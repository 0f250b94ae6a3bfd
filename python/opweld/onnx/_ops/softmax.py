"""Softmax and its relatives."""

from __future__ import annotations

from opweld._errors import Error
from opweld._frontend import Value, sizes
from opweld._frontend.dtypes import FLOAT16
from opweld.onnx._history import History
from opweld.onnx._node import Node, Rows
from opweld.onnx._ops.reductions import position_of


def _axes(node: Node, x: Value, axis: int | None) -> list[int]:
    """Before opset 13, all from `axis` on count as one."""
    if x.rank == 0:
        raise Error("its input has rank 0")
    if node.opset >= 13:
        return [x.axis(-1 if axis is None else axis)]
    return list(range(x.axis(1 if axis is None else axis), x.rank))


def _softmax(node: Node, x: Value, *, axis: int | None = None) -> Value:
    """In float16 each of its steps rounds, as in its function body."""
    axes = _axes(node, x, axis)
    if x.dtype != FLOAT16:
        return node.builder.composite("Softmax", x, axis=axes)
    weights = (x - x.reduce("max", axes)).map("exp").widen()
    total = weights.reduce("sum", axes)
    rounded = total.to(FLOAT16).widen()
    # A sum that would overflow stays wide.
    return (weights / rounded.map("is_inf").where(total, rounded)).to(FLOAT16)


def log_softmax(x: Value, axes: list[int]) -> Value:
    return x.builder.composite("LogSoftmax", x, axis=axes, precise=True)


def spelled_log_softmax(history: History, z: Value, logarithm: Value) -> Value | None:
    """z − logarithm, if those are the steps of LogSoftmax's body, which alone lose its digits."""
    match history.operands_of(z, "Sub"), history.operands_of(logarithm, "Log"):
        case [x, peak], [total] if x.rank == peak.rank and peak.shape == total.shape:
            terms = history.operands_of(total, "ReduceSum")[:1]
            axes = [k for k, size in enumerate(x.shape) if size != peak.shape[k]]
            is_shifted = history.operands_of(peak, "ReduceMax")[:1] == [x]
            if axes and is_shifted and terms and history.operands_of(terms[0], "Exp") == [z]:
                return log_softmax(x, axes)
    return None


def _hardmax(node: Node, x: Value, *, axis: int | None = None) -> Value:
    axes = _axes(node, x, axis)
    length = sizes.product(x.shape[k] for k in axes)
    rows = x.reshape([*x.shape[: axes[0]], length, sizes.product(x.shape[axes[-1] + 1 :])])
    is_first = position_of("max", rows, axes[0]).map("eq", node.builder.iota(length).unsqueeze(1))
    return is_first.to(x.dtype).reshape(x.shape)


ROWS: Rows = {
    "Hardmax": _hardmax,
    "LogSoftmax": lambda node, x, *, axis=None: log_softmax(x, _axes(node, x, axis)),
    "Softmax": _softmax,
}
