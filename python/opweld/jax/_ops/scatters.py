"""Merges boxes into a copy of a tensor. Each element that lies outside it is dropped."""

from __future__ import annotations

from collections.abc import Sequence
from types import SimpleNamespace

from opweld._frontend import Size, Value
from opweld._frontend.sizes import is_at_most
from opweld.jax._boxes import Boxes, batch_pairs, kept_axes, starts_in
from opweld.jax._region import Region
from opweld.jax._row import Op, Row, on_parts

# The most updates that may meet in one element, where the op table does not have their body.
_MAX_ROUNDS = 32
_REDUCTIONS = {"second": "none", "sum": "add", "prod": "mul", "max": "max", "min": "min"}


def _by_table(body: Region, x: Value, updates: Value, positions: Value, axis: int) -> Value | None:
    """None unless the op table has the body."""
    reduction = _REDUCTIONS.get(body.combiner or "")
    match body.expression(body.block.results[0]):
        case ("subtract", _, 0, 1):
            reduction, updates = "add", on_parts(Value.__neg__, updates)
    if reduction is None or (x.dtype.kind == "c" and reduction not in ("none", "add")):
        return None
    indices = positions.broadcast_to(updates.shape)

    def merged(target: Value, values: Value) -> Value:
        return x.builder.composite(
            "TensorScatterElements", target, indices, values, axis=axis, reduction=reduction
        )

    return on_parts(merged, x, updates)


def _apply(
    body: Region, targets: Sequence[Value], updates: Sequence[Value], is_met: Value
) -> list[Value]:
    results = zip(body.map(*targets, *updates), targets, strict=True)
    return [on_parts(is_met.where, new, old) for new, old in results]


def _in_rounds(
    body: Region,
    targets: list[Value],
    updates: Sequence[Value],
    positions: Value,
    axis: int,
    is_unique: bool,
) -> list[Value]:
    """The body need not be associative, so each round gives an element only its next update."""
    builder, count = positions.builder, positions.shape[axis]
    places = _along(positions, axis, count).broadcast_to(positions.shape)
    shape = positions.resized(axis, targets[0].shape[axis])
    rounds = next((n for n in range(1, _MAX_ROUNDS) if is_at_most(count, n)), _MAX_ROUNDS)
    for _ in range(1 if is_unique else rounds):
        first = builder.primitive("scatter", places, positions, shape=shape, kind="min", axis=axis)
        chosen = [on_parts(lambda y, at: y.gather(axis, at), x, first) for x in updates]
        targets = _apply(body, targets, chosen, first < count)
        positions = first.gather(axis, positions).map("eq", places).where(-1, positions)
    if not (is_unique or is_at_most(count, rounds)):
        is_left = (positions >= 0) & (positions < shape[axis])
        builder.forbid(is_left, f"over {rounds} updates meet in one element, with such a body")
    return targets


def _along(like: Value, axis: int, size: Size) -> Value:
    return like.builder.iota(size).unsqueeze(*range(1, like.rank - axis))


def _merge(
    body: Region, boxes: Boxes, targets: list[Value], updates: list[Value], is_unique: bool
) -> list[Value]:
    """All are in the form of `Boxes`."""
    axis, positions = boxes.axis, boxes.positions(targets[0].builder, may_leave=True)
    # As in the gradient of a cross entropy. A select then joins the kernel that reads the result.
    is_one_per_row = axis > 0 and boxes.form[axis:] == (1,)
    if not is_one_per_row and len(targets) == 1:
        if merged := _by_table(body, targets[0], updates[0], positions, axis):
            return [merged]
    parts = [on_parts(boxes.reached, x) for x in targets]
    if boxes.form[axis] == 1:
        is_met = _along(positions, axis, parts[0].shape[axis]).map("eq", positions)
        parts = _apply(body, parts, updates, is_met)
    else:
        parts = _in_rounds(body, parts, updates, positions, axis, is_unique)
    return [
        new if new.shape == x.shape else on_parts(lambda a, b: a.update(b, [0] * a.rank), x, new)
        for x, new in zip(targets, parts, strict=True)
    ]


def _scatter(
    op: Op,
    *operands: Value,
    scatter_dimension_numbers: SimpleNamespace,
    unique_indices: bool = False,
) -> list[Value]:
    numbers, count = scatter_dimension_numbers, len(op.types)
    indices, vector_axis = operands[count], numbers.index_vector_dim
    targets, updates = (
        [x.to(declared.dtype) for x, declared in zip(group, op.types, strict=True)]
        for group in (operands[:count], operands[count + 1 :])
    )
    if 0 in (*targets[0].shape, *updates[0].shape):
        return targets
    dropped = numbers.inserted_window_dims + numbers.input_batching_dims
    boxes = Boxes(
        targets[0].shape,
        updates[0].shape,
        starts_in(indices, vector_axis, numbers.scattered_dims_to_operand_dims),
        kept_axes(targets[0].rank, dropped, numbers.update_window_dims),
        batch_pairs(
            numbers.input_batching_dims, numbers.scatter_indices_batching_dims, vector_axis
        ),
    )
    targets = [on_parts(boxes.operand_to_form, x) for x in targets]
    updates = [on_parts(boxes.to_form, x) for x in updates]
    merged = _merge(op.regions[0], boxes, targets, updates, unique_indices)
    return [on_parts(boxes.operand_from_form, x) for x in merged]


ROWS = {
    "stablehlo.scatter": Row(
        _scatter,
        "Of a window that is partly out of range, the rest counts; XLA drops it whole. Unless the "
        "body replaces, adds, subtracts or is the product, maximum or minimum of real numbers, a "
        f"call fails if over {_MAX_ROUNDS} updates meet in one element.",
        hints=["indices_are_sorted"],
    ),
}
