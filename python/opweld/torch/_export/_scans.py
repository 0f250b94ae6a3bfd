"""Running products, extremes and sums of exponentials."""

from __future__ import annotations

import functools

import torch

from opweld.torch._call import Call, Rows
from opweld.torch._value import Value

aten = torch.ops.aten


def _running(op: str, call: Call, x: Value, dim: int, **options: object) -> list[Value]:
    x = call.cast(x if x.rank else x.reshape([1]))
    dtypes = [result.dtype for result in call.results]
    numbers = call.builder.results_of(op, [x], dtypes, {"axis": x.position(dim)})
    return [
        Value(call.builder, number, dtype, x.shape, x.order)
        for number, dtype in zip(numbers, dtypes, strict=True)
    ]


ROWS: Rows = {
    aten.cumprod.default: functools.partial(_running, "CumProd"),
    aten.cummax.default: functools.partial(_running, "Cummax"),
    aten.cummin.default: functools.partial(_running, "Cummin"),
    aten.logcumsumexp.default: functools.partial(_running, "CumulativeLogsumexp"),
}
