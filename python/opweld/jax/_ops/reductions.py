"""`reduce` with any body, and the batch norms."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from opweld._errors import UnsupportedError
from opweld._frontend import Value
from opweld._frontend.complex_numbers import on_parts
from opweld._frontend.dtypes import BOOL, is_float, is_integer
from opweld._frontend.sizes import product
from opweld.jax._region import Region
from opweld.jax._row import Op, Row


def is_identity(init: Value, kind: str) -> bool:
    if init.known is None or init.known.dtype == object:
        return False
    if kind in ("sum", "prod"):
        return bool(init.known == (kind == "prod"))
    if is_float(init.dtype) or init.dtype == BOOL:
        low, high = (False, True) if init.dtype == BOOL else (-np.inf, np.inf)
    else:
        low, high = np.iinfo(init.dtype).min, np.iinfo(init.dtype).max
    return bool(init.known.item() == (low if kind == "max" else high))


def kind_of(body: Region) -> str | None:
    """The kind of `gk.reduce` that does the body's work."""
    kinds = ["sum"] if body.dtypes[0].kind == "c" else ["sum", "prod", "max", "min"]
    return body.combiner if body.combiner in kinds else None


def _extreme_of(body: Region) -> str | None:
    """Recognises the body of JAX's argmax and argmin, on (a, i, b, j), and says max or min."""
    match [body.expression(x) for x in body.block.results]:
        case [
            ("select", _, ("or", _, ("compare", way, 0, 2), ("compare", "NE", 0, 0)) as wins, 0, 2),
            ("select", _, ("or", _, also_wins, ("and", _, equal, earlier)), 1, 3),
        ] if (
            (also_wins, equal, earlier) == (wins, ("compare", "EQ", 0, 2), ("compare", "LT", 1, 3))
            and body.dtypes[0].kind != "c"
            and is_integer(body.dtypes[1])
        ):
            return {"GT": "max", "LT": "min"}.get(way)
    return None


def _with_index(kind: str, x: Value, indices: Value, axes: Sequence[int]) -> list[Value]:
    """The extreme, and the lowest index that it has. A NaN beats every number."""
    extreme = x.reduce(kind, axes)
    is_found = x.map("eq", extreme)
    if is_float(x.dtype):
        is_found |= x.map("is_nan")
    index = is_found.where(indices, np.iinfo(indices.dtype).max).reduce("min", axes)
    return [extreme.squeeze(*axes), index.squeeze(*axes)]


def tree(
    combine: Callable[..., list[Value]], inputs: Sequence[Value], axes: Sequence[int]
) -> list[Value] | None:
    """Combines neighbours, so the body need not commute. None if there are no elements."""
    x = inputs[0]
    kept = [axis for axis in range(x.rank) if axis not in axes]
    count, shape = product(x.shape[axis] for axis in axes), [x.shape[axis] for axis in kept]
    if not isinstance(count, int):
        raise UnsupportedError("a run-time size is reduced only by sums, products and extremes")
    if count == 0:
        return None

    def rows(start: int, size: int) -> list[Value]:
        return [on_parts(lambda part: part.narrow(0, start, size, 2), y) for y in level]

    level = [
        on_parts(lambda part: part.transpose([*axes, *kept]), y).reshape([count, *shape])
        for y in inputs
    ]
    leftovers = []
    while count > 1:
        if count % 2:
            leftovers.append(rows(count - 1, 1))
        count //= 2
        level = combine(*rows(0, count), *rows(1, count))
    for leftover in reversed(leftovers):
        level = combine(*level, *leftover)
    return [y.reshape(shape) for y in level]


def _reduce_one(kind: str, body: Region, x: Value, init: Value, axes: Sequence[int]) -> Value:
    total = on_parts(lambda part: part.reduce(kind, axes, keeps_axes=False), x)
    return total if is_identity(init, kind) else body.map(init, total)[0]


def reduce(op: Op, *operands: Value, dimensions: list[int]) -> list[Value]:
    [body], count, axes = op.regions, len(operands) // 2, sorted(dimensions)
    typed = [x.to(dtype) for x, dtype in zip(operands, body.dtypes, strict=True)]
    inputs, inits = op.builder.align(*typed[:count]), typed[count:]
    bodies = [body.narrowed(k) for k in range(count)]
    plain = [(kind, part) for part in bodies if part and (kind := kind_of(part))]
    if len(plain) == count:
        steps = zip(plain, inputs, inits, strict=True)
        return [_reduce_one(kind, part, x, init, axes) for (kind, part), x, init in steps]
    if extreme := _extreme_of(body):
        return body.map(*inits, *_with_index(extreme, inputs[0], inputs[1], axes))
    if totals := tree(body.map, inputs, axes):
        return body.map(*inits, *totals)
    shape = [size for axis, size in enumerate(inputs[0].shape) if axis not in axes]
    return [init.broadcast_to(shape) for init in inits]


def _as_image(x: Value, features: int) -> Value:
    """In NCHW, with the axes before the features in N and those after them in H."""
    before, after = product(x.shape[:features]), product(x.shape[features + 1 :])
    return x.reshape([before, x.shape[features], after, 1])


def _batch_norm_inference(
    op: Op, x: Value, *statistics: Value, epsilon: float, feature_index: int
) -> Value:
    image = _as_image(x, feature_index)
    y = op.builder.composite("BatchNorm", image, *statistics, is_training=False, epsilon=epsilon)
    return y.reshape(x.shape)


def _batch_norm_training(
    op: Op, x: Value, scale: Value, offset: Value, *, epsilon: float, feature_index: int
) -> list[Value]:
    def mean_of(y: Value) -> Value:
        return op.builder.composite("ReduceMean", y, axis=[0, 2, 3], keep_dims=True)

    image = _as_image(x.widen(), feature_index)
    mean = mean_of(image)
    variance = mean_of(op.builder.composite("SquaredDifference", image, mean))
    moments = [y.reshape(scale.shape) for y in (mean, variance)]
    y = _batch_norm_inference(
        op, image, scale.widen(), offset.widen(), *moments, epsilon=epsilon, feature_index=1
    )
    return [z.to(x.dtype) for z in (y.reshape(x.shape), *moments)]


def _batch_norm_grad(op: Op, *operands: Value, epsilon: float, feature_index: int) -> list[Value]:
    x, scale, mean, variance, dy = (y.widen() for y in operands)
    images = _as_image(dy, feature_index), _as_image(x, feature_index)
    rstd = (variance + epsilon).map("rsqrt")
    dx, *rest = op.builder.outputs_of(
        "BatchNormGrad", *images, scale, mean, rstd, is_training=True, epsilon=epsilon
    )
    return [y.to(op.dtype) for y in (dx.reshape(x.shape), *rest)]


ROWS = {
    "stablehlo.reduce": Row(
        reduce,
        "The initial value enters once. Sums, products, extremes and JAX's argmax and argmin are "
        "reductions; any other body becomes a tree, and needs fixed sizes to reduce.",
    ),
    "stablehlo.batch_norm_inference": Row(_batch_norm_inference),
    "stablehlo.batch_norm_training": Row(_batch_norm_training),
    "stablehlo.batch_norm_grad": Row(_batch_norm_grad),
}
