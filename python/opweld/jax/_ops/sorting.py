"""`sort` and `top_k`, on `gk.top_k`, which is a stable descending sort."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

from opweld._frontend import Size, Value
from opweld._frontend.complex_numbers import on_parts
from opweld._frontend.dtypes import BOOL, INT32, is_float
from opweld.jax._ops.bits import total_order
from opweld.jax._program import Tensor, Variable
from opweld.jax._region import Expression, Region
from opweld.jax._row import Op, Row


class _Key(NamedTuple):
    """A function of one element, by which a comparator orders."""

    variable: Variable
    is_descending: bool
    is_total: bool


def _mirrored(expression: Expression, side: int) -> Expression | None:
    """The same function of the other element. None unless it reads only the one on `side`."""
    if isinstance(expression, int):
        return expression ^ 1 if expression % 2 == side else None
    if expression[0] == "opaque":
        return expression if expression[1].source is None else None
    operands = [_mirrored(x, side) for x in expression[2:]]
    return None if None in operands else (*expression[:2], *operands)


def _key_of(comparator: Region, variable: Variable) -> _Key | None:
    """Recognises f(a) < f(b), and its mirror images."""
    match comparator.expression(variable):
        case ("compare", str(how), left, right) if variable.source and how[:2] in ("LT", "GT"):
            key = variable.source.operands[0]
            is_real = isinstance(key.type, Tensor) and key.type.dtype.kind != "c"
            for side in (0, 1):
                if _mirrored(left, side) == right and is_real:
                    return _Key(key, how.startswith("GT") != side, "TOTALORDER" in how)
    return None


def _keys_of(comparator: Region, variable: Variable) -> list[_Key] | None:
    """Recognises the lexicographic order: f(a) < f(b) or (f(a) = f(b) and the rest)."""
    if key := _key_of(comparator, variable):
        return [key]
    match comparator.expression(variable):
        case ("or", _, ("compare", how, *pair), ("and", _, ("compare", tie, *same), _)) if (
            pair == same and tie == "EQ" + how[2:] and variable.source
        ):
            first, otherwise = variable.source.operands
            assert otherwise.source
            key = _key_of(comparator, first)
            rest = _keys_of(comparator, otherwise.source.operands[1])
            return [key, *rest] if key and rest else None
    return None


def _largest(x: Value, count: Size) -> Value:
    """Their positions along the last axis."""
    return x.builder.primitive("top_k", x, shape=x.resized(-1, count))


def _by_keys(comparator: Region, keys: Sequence[_Key], rows: Sequence[Value]) -> Value:
    """One stable sort for each key, from the last key to the first."""
    columns = comparator.giving([key.variable for key in keys]).map(
        *(x for x in rows for _ in range(2))
    )
    positions = None
    for key, column in reversed(list(zip(keys, columns, strict=True))):
        x = total_order(column) if key.is_total else column
        x = x.to("int8") if x.dtype == BOOL else x
        x = x if key.is_descending else -x if is_float(x.dtype) else ~x
        order = _largest(x.gather(-1, positions) if positions else x, x.shape[-1])
        positions = positions.gather(-1, order) if positions else order
    assert positions
    return positions


def _by_counting(comparator: Region, rows: Sequence[Value]) -> Value:
    """Sorts by how many elements come after each. Those that tie have the same count."""
    [is_before] = comparator.map(*(x.unsqueeze(axis) for x in rows for axis in (-1, -2)))
    counts = is_before.to(INT32).reduce("sum", [-1], keeps_axes=False)
    return _largest(counts, counts.shape[-1])


def _sorted(comparator: Region, inputs: Sequence[Value], axis: int) -> list[Value]:
    rows = [on_parts(lambda part: part.move_axis(axis, -1), x) for x in inputs]
    if keys := _keys_of(comparator, comparator.block.results[0]):
        positions = _by_keys(comparator, keys, rows)
    else:
        positions = _by_counting(comparator, rows)
    return [on_parts(lambda part: part.gather(-1, positions).move_axis(-1, axis), x) for x in rows]


def _sort(op: Op, *inputs: Value, dimension: int = -1) -> list[Value]:
    return _sorted(op.regions[0], inputs, dimension)


def _top_k(op: Op, x: Value, *, k: Size) -> list[Value]:
    op.builder.require(k, x.shape[-1], "k is more than the last axis has")
    positions = _largest(x.to("int8") if x.dtype == BOOL else total_order(x), k)
    return [x.gather(-1, positions), positions.to(op.types[1].dtype)]


def _custom_top_k(op: Op, x: Value, *, backend_config: dict[str, Any]) -> list[Value]:
    return _top_k(op, x, k=backend_config["k"])


def _dynamic_top_k(op: Op, x: Value, k: Value) -> list[Value]:
    return _top_k(op, x, k=k.sizes("k")[0])


def _approximate_top_k(
    op: Op,
    x: Value,
    indices: Value,
    *rest: Value,
    backend_config: dict[str, Any],
    called_computations: list[str],
) -> list[Value]:
    """The exact answer. After the two initial values come k, if it is no attribute, and shapes."""
    axis = backend_config["reduction_dim"]
    count: Size | None = op.types[0].shape[axis]
    if count is None:
        count = rest[-1].sizes("the shape")[axis]
    ordered = _sorted(op.function(called_computations[0]), [x, indices], axis)
    return [y.narrow(axis, 0, count) for y in ordered]


_APPROXIMATE = Row(_approximate_top_k, "Exact.")
ROWS = {
    "stablehlo.sort": Row(
        _sort,
        "Always stable. JAX's comparators compare keys in turn; any other kind takes quadratic "
        "time.",
        hints=["is_stable"],
    ),
    "chlo.top_k": Row(_top_k, "Floats are in their total order.", hints=["is_stable"]),
    "stablehlo.custom_call @mhlo.topk": Row(_custom_top_k),
    "stablehlo.custom_call @stablehlo.dynamic_top_k": Row(_dynamic_top_k),
    "stablehlo.custom_call @ApproxTopK": _APPROXIMATE,
    "stablehlo.custom_call @stablehlo.dynamic_approx_top_k": _APPROXIMATE,
}
