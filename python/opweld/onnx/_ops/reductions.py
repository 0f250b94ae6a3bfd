"""The ops that reduce, search or accumulate along axes."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from opweld._frontend import Value, sizes
from opweld._frontend.dtypes import FLOAT64, INT64, is_float
from opweld.onnx._node import Node, Row, Rows
from opweld.onnx._ops.operands import fixed, integers, only_size

# It keeps the axes, which may be none, and may give a wider type.
_Reduction = Callable[[Value, list[int]], Value]


def _as_float(x: Value) -> Value:
    return x if is_float(x.dtype) else x.to(FLOAT64)


def _sum(x: Value, axes: list[int]) -> Value:
    return x.widen().reduce("sum", axes)


def _sum_of_squares(x: Value, axes: list[int]) -> Value:
    return _sum(x.widen() * x.widen(), axes)


def _mean(x: Value, axes: list[int]) -> Value:
    if axes and is_float(x.dtype):
        return x.builder.composite("ReduceMean", x, axis=axes, keep_dims=True)
    wide = x if is_float(x.dtype) else x.to(f"{x.dtype.kind}8")
    return wide.reduce("sum", axes) / sizes.product(x.shape[axis] for axis in axes)


def _log_sum_exp(x: Value, axes: list[int]) -> Value:
    return x.builder.composite("LogSumExp", _as_float(x), axis=axes, keep_dims=True) if axes else x


_REDUCTIONS: dict[str, _Reduction] = {
    "ReduceL1": lambda x, axes: _sum(x.map("abs"), axes),
    "ReduceL2": lambda x, axes: _sum_of_squares(_as_float(x), axes).map("sqrt"),
    "ReduceLogSum": lambda x, axes: _sum(_as_float(x), axes).map("log"),
    "ReduceLogSumExp": _log_sum_exp,
    "ReduceMax": lambda x, axes: x.reduce("max", axes),
    "ReduceMean": _mean,
    "ReduceMin": lambda x, axes: x.reduce("min", axes),
    "ReduceProd": lambda x, axes: x.widen().reduce("prod", axes),
    "ReduceSum": _sum,
    "ReduceSumSquare": _sum_of_squares,
}


def _reducing(reduction: _Reduction) -> Row:
    def row(
        node: Node,
        x: Value,
        given: Value | None = None,
        *,
        axes: Sequence[int] | None = None,
        keepdims: int = 1,
        noop_with_empty_axes: int = 0,
    ) -> Value:
        listed = [] if given is not None and 0 in given.shape else integers(given, "the axes", axes)
        reduced = sorted(
            set(map(x.axis, listed or ([] if noop_with_empty_axes else range(x.rank))))
        )
        y = reduction(x, reduced).to(x.dtype)
        return y if keepdims else y.squeeze(*reduced)

    return row


def position_of(kind: str, x: Value, axis: int) -> Value:
    """Of the first extreme along the axis, which keeps a size of 1."""
    if not is_float(x.dtype):
        # Only the order matters, and 0 and 1 are floats.
        x = x.map("eq", x.reduce(kind, [axis])).to("float32")
        kind = "max"
    name = f"Arg{kind.title()}WithValue"
    return x.builder.composite(name, x, axis=axis, keep_dims=True).to(INT64)


def _searching(kind: str) -> Row:
    def row(
        node: Node, x: Value, *, axis: int = 0, keepdims: int = 1, select_last_index: int = 0
    ) -> Value:
        axis = x.axis(axis)
        found = position_of(kind, x.flip(axis) if select_last_index else x, axis)
        if select_last_index:
            found = node.builder.map("sub", x.shape[axis] - 1, found)
        return found if keepdims else found.squeeze(axis)

    return row


def _top_k(
    node: Node,
    x: Value,
    given: Value | None = None,
    *,
    axis: int = -1,
    k: int = 0,
    largest: int = 1,
    sorted: int = 1,
) -> tuple[Value, Value]:
    count = k if given is None else only_size(given, "k")
    keys = x.move_axis(axis, -1)
    for low, high in [(0, count), (count, keys.shape[-1])]:
        node.builder.require(low, high, f"k is {count}, but the axis has {keys.shape[-1]} elements")
    if not largest:
        keys = keys.map("is_nan").where(float("-inf"), -keys) if is_float(x.dtype) else ~keys
    places = node.builder.primitive("top_k", keys, shape=keys.resized(-1, count))
    places = places.move_axis(-1, axis)
    return x.gather(axis, places), places


def _accumulating(composite: str) -> Row:
    def row(node: Node, x: Value, axis: Value, *, exclusive: int = 0, reverse: int = 0) -> Value:
        along = x.axis(fixed(only_size(axis, "the axis"), "the axis"))
        flags = {"exclusive": bool(exclusive), "reverse": bool(reverse)}
        return node.builder.composite(composite, x, axis=along, **flags).to(x.dtype)

    return row


def _log_cum_sum_exp(node: Node, x: Value, *, axis: int = 0) -> Value:
    return node.builder.composite("CumulativeLogsumexp", x, axis=x.axis(axis))


ROWS: Rows = {
    **{op: _reducing(reduction) for op, reduction in _REDUCTIONS.items()},
    "ArgMax": _searching("max"),
    "ArgMin": _searching("min"),
    "CumProd": _accumulating("CumProd"),
    "CumSum": _accumulating("CumSum"),
    "LogCumSumExp": _log_cum_sum_exp,
    "TopK": _top_k,
}
