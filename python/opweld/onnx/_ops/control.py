"""Branches and loops that are decided while compiling."""

from __future__ import annotations

from collections.abc import Sequence

from opweld._errors import Error, UnsupportedError
from opweld._frontend import Builder, Value
from opweld._frontend.dtypes import BOOL, INT64
from opweld.onnx._node import Node, Rows, Subgraph
from opweld.onnx._ops.operands import fixed, only_size

_COUNT = "the count of its steps"


def _is_true(condition: Value) -> bool:
    return bool(fixed(only_size(condition, "the condition"), "the condition"))


def _if(
    node: Node, condition: Value, *, then_branch: Subgraph, else_branch: Subgraph
) -> list[Value]:
    """The condition must not depend on data or on run-time sizes."""
    outputs = (then_branch if _is_true(condition) else else_branch)()
    return _counted(outputs, len(node.proto.output))


def _counted(outputs: list[Value], count: int) -> list[Value]:
    if len(outputs) != count:
        raise Error(f"its subgraph has {len(outputs)} outputs, expected {count}")
    return outputs


def _stacked(builder: Builder, steps: Sequence[Value], axis: int, count: int) -> Value:
    """A loop of no steps takes one, for the shape."""
    return builder.concat([x.unsqueeze(axis) for x in steps], axis).narrow(axis, 0, count)


def _loop(
    node: Node,
    limit: Value | None = None,
    condition: Value | None = None,
    *initial: Value,
    body: Subgraph,
) -> list[Value]:
    """Unrolled. The count and the condition must not depend on data or on run-time sizes."""
    if limit is None and condition is None:
        raise UnsupportedError("the loop never ends")
    most = None if limit is None else fixed(only_size(limit, _COUNT), _COUNT)
    state, kept = list(initial), len(initial)
    going = condition or node.builder.constant(True, BOOL)
    is_counted = condition is None
    rows: list[list[Value]] = []

    def step(index: int) -> list[Value]:
        unrolled = body.unrolled(max(most, 1) if is_counted and most is not None else index + 1)
        outputs = unrolled(node.builder.constant(index, INT64), going, *state)
        return _counted(outputs, 1 + len(node.proto.output))

    while (most is None or len(rows) < most) and (condition is None or _is_true(going)):
        goes_on, *outputs = step(len(rows))
        made = node.history.step_of(goes_on)
        is_constant = made is not None and made.op == "Constant" and goes_on not in state
        is_counted |= goes_on is going or (is_constant and _is_true(goes_on))
        if is_counted and most is None:
            raise UnsupportedError("the loop never ends")
        going, state = goes_on, outputs[:kept]
        rows.append(outputs[kept:])
    count = len(rows)
    if not rows and len(node.proto.output) > kept:
        rows.append(step(0)[1 + kept :])
    return state + [_stacked(node.builder, steps, 0, count) for steps in zip(*rows, strict=True)]


def _scan(
    node: Node,
    *operands: Value,
    body: Subgraph,
    num_scan_inputs: int,
    scan_input_axes: Sequence[int] = (),
    scan_input_directions: Sequence[int] = (),
    scan_output_axes: Sequence[int] = (),
    scan_output_directions: Sequence[int] = (),
) -> list[Value]:
    """Unrolled. The length must not be a run-time size."""
    if node.opset < 9:
        raise UnsupportedError("opweld has Scan only from opset 9 on")
    kept = len(operands) - num_scan_inputs
    if not 0 <= kept < len(operands) or len(node.proto.output) < kept:
        raise Error(
            f"num_scan_inputs is {num_scan_inputs}, which its inputs and outputs do not fit"
        )

    def oriented(
        axes: Sequence[int], directions: Sequence[int], count: int
    ) -> zip[tuple[int, int]]:
        return zip(axes or [0] * count, directions or [0] * count, strict=True)

    reading = oriented(scan_input_axes, scan_input_directions, num_scan_inputs)
    sources = [
        (x.flip(axis) if is_reversed else x).move_axis(axis, 0)
        for x, (axis, is_reversed) in zip(operands[kept:], reading, strict=True)
    ]
    length = fixed(sources[0].shape[0], _COUNT)
    for x in sources:
        node.builder.require_equal(x.shape[0], length, "its inputs differ in length")
    unrolled, state, rows = body.unrolled(length), list(operands[:kept]), []
    for k in range(max(length, 1)):
        slices = [
            x.narrow(0, k, 1).squeeze(0) if length else node.builder.full(x.shape[1:], 0, x.dtype)
            for x in sources
        ]
        outputs = _counted(unrolled(*state, *slices), len(node.proto.output))
        state = outputs[:kept] if length else state
        rows.append(outputs[kept:])
    writing = oriented(scan_output_axes, scan_output_directions, len(rows[0]))
    return state + [
        _stacked(node.builder, steps[::-1] if is_reversed else steps, axis, length)
        for steps, (axis, is_reversed) in zip(zip(*rows, strict=True), writing, strict=True)
    ]


ROWS: Rows = {"If": _if, "Loop": _loop, "Scan": _scan}
