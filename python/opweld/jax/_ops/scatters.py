"""Merges boxes into a copy of a tensor. Each element that lies outside it is dropped."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from types import SimpleNamespace

from opweld._frontend import Size, Value
from opweld._frontend.complex_numbers import on_parts
from opweld._frontend.sizes import is_at_most, product
from opweld.jax._boxes import Boxes, batch_pairs, kept_axes, starts_in
from opweld.jax._region import Region
from opweld.jax._row import Op, Row

# The most updates that may meet in one element, where the op table does not have their body.
_MAX_ROUNDS = 32
_LONG_ROW = 16
_REDUCTIONS = {"second": "none", "sum": "add", "prod": "mul", "max": "max", "min": "min"}


def _along(like: Value, axis: int, size: Size) -> Value:
    return like.builder.iota(size).unsqueeze(*range(1, like.rank - axis))


def _first_places(positions: Value, axis: int, size: Size) -> Value:
    """For each of `size` positions, the first place that names it, or else one out of range."""
    places = _along(positions, axis, positions.shape[axis]).broadcast_to(positions.shape)
    shape = positions.resized(axis, size)
    return places.builder.primitive(
        "scatter", places, positions, shape=shape, kind="min", axis=axis
    )


def _reduce_into(reduction: str, axis: int, positions: Value, x: Value, updates: Value) -> Value:
    def merged(target: Value, at: Value) -> Value:
        operands = target, at.broadcast_to(updates.shape), updates
        return x.builder.composite(
            "TensorScatterElements", *operands, axis=axis, reduction=reduction
        )

    count, size, row = updates.shape[axis], x.shape[axis], x.shape[axis + 1 :]
    has_long_rows = row == updates.shape[axis + 1 :] and is_at_most(_LONG_ROW, product(row))
    if reduction == "none" or not (has_long_rows and is_at_most(2 * count, size)):
        return merged(x, positions)
    # Most rows stay as they are, as in an embedding's gradient. The others are merged apart and
    # then looked up, which the kernel that reads the result can take in.
    first = _first_places(positions, axis, size)
    own = _lies_below(positions, size).where(first.gather(axis, positions), -1)
    return (first < count).where(merged(x.gather(axis, positions), own).gather(axis, first), x)


def _lies_below(positions: Value, size: Size) -> Value:
    return (positions >= 0) & (positions < size)


def _by_table(body: Region, x: Value, updates: Value, positions: Value, axis: int) -> Value | None:
    """None unless the op table has the body."""
    reduction = _REDUCTIONS.get(body.combiner or "")
    match body.expression(body.block.results[0]):
        case ("subtract", _, 0, 1):
            reduction, updates = "add", on_parts(Value.__neg__, updates)
    if reduction is None or (x.dtype.kind == "c" and reduction not in ("none", "add")):
        return None
    return on_parts(functools.partial(_reduce_into, reduction, axis, positions), x, updates)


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
    count, size = positions.shape[axis], targets[0].shape[axis]
    rounds = next((n for n in range(1, _MAX_ROUNDS) if is_at_most(count, n)), _MAX_ROUNDS)
    for _ in range(1 if is_unique else rounds):
        first = _first_places(positions, axis, size)
        chosen = [on_parts(lambda y, at: y.gather(axis, at), x, first) for x in updates]
        targets = _apply(body, targets, chosen, first < count)
        is_done = first.gather(axis, positions).map("eq", _along(positions, axis, count))
        positions = is_done.where(-1, positions)
    if not (is_unique or is_at_most(count, rounds)):
        message = f"over {rounds} updates meet in one element, with such a body"
        positions.builder.forbid(_lies_below(positions, size), message)
    return targets


def _merge(
    body: Region, boxes: Boxes, targets: list[Value], updates: list[Value], is_unique: bool
) -> list[Value]:
    """All are in the form of `Boxes`."""
    axis, positions = boxes.axis, boxes.positions(targets[0].builder, may_leave=True)
    # As in the gradient of a cross entropy. A select then joins the kernel that reads the result.
    is_one_per_row = axis > 0 and boxes.form[axis:] == (1,)
    may_use_table = len(targets) == 1 and not is_one_per_row
    if may_use_table and (merged := _by_table(body, targets[0], updates[0], positions, axis)):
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
    # As in `u.at[1:-1, 1:-1].set(v)`. Without indices, an update fuses with what is around it.
    if count == 1 and op.regions[0].combiner == "second" and (corner := boxes.only_corner()):
        shape = [boxes.extent(axis) for axis in range(len(corner))]
        return [on_parts(lambda x, y: x.update(y.reshape(shape), corner), *targets, *updates)]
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
