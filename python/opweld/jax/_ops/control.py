"""Calls, loops, branches, tuples and annotations, none of which is left in the graph."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

from opweld._errors import UnsupportedError
from opweld._frontend import Value
from opweld.jax._floor_division import floor_division
from opweld.jax._region import Region
from opweld.jax._row import Op, Row

MAX_STEPS = 4096
MAX_OPS = 50_000


def _call(op: Op, *operands: Any, callee: str) -> list[Any]:  # noqa: ANN401
    body = op.function(callee)
    quotient = floor_division(op, body, *operands)
    return [quotient] if quotient else body.run(*operands)


def _composite(op: Op, *operands: Any, decomposition: str) -> list[Any]:  # noqa: ANN401
    return _call(op, *operands, callee=decomposition)


def _map(op: Op, *inputs: Value) -> list[Value]:
    return op.regions[0].map(*inputs)


def _if(op: Op, condition: Value) -> list[Any]:
    return op.regions[0 if condition.array("the branch") else 1].run()


def _case(op: Op, index: Value) -> list[Any]:
    chosen = index.array("the branch").item()
    return op.regions[chosen if 0 <= chosen < len(op.regions) else -1].run()


def _count_steps(condition: Region, body: Region, state: list[Any]) -> int:
    """Runs only what the condition depends on, which is usually one counter."""
    needed = condition.arguments_read
    while True:
        counters = sorted(needed)
        counting = body.giving([body.block.results[k] for k in counters])
        if counting.arguments_read <= needed:
            break
        needed |= counting.arguments_read
    for steps in range(MAX_STEPS + 1):
        if not condition.run(*state)[0].array("the number of steps"):
            return steps
        for k, value in zip(counters, counting.run(*state), strict=True):
            state[k] = value
    raise UnsupportedError(f"loops are unrolled, and this one has over {MAX_STEPS:,} steps")


def _while(op: Op, *operands: Any) -> list[Any]:  # noqa: ANN401
    (condition, body), state = op.regions, list(operands)
    for left in reversed(range(_count_steps(condition, body, list(operands)))):
        before = op.builder.op_count
        state = body.run(*state)
        # The last step says what the others will take, so a refusal need not wait for them.
        if left and op.builder.op_count + left * (op.builder.op_count - before) > MAX_OPS:
            raise UnsupportedError(
                f"loops are unrolled, and this one leads to over {MAX_OPS:,} ops"
            )
    return state


def _unchanged(op: Op, *operands: Any) -> list[Any]:  # noqa: ANN401
    return list(operands)


def _tuple(op: Op, *operands: Any) -> list[Sequence[Any]]:  # noqa: ANN401
    return [operands]


def _get_tuple_element(op: Op, operand: Sequence[Any], *, index: int) -> list[Any]:
    return [operand[index]]


def _shape_assertion(op: Op, holds: Value, *shown: Value, error_message: str) -> list[Value]:
    def size(match: re.Match[str]) -> str:
        sizes = [x.sizes("a size of the message")[0] for x in shown[int(match[1]) :][:1]]
        return str(sizes[0]) if sizes else match[0]

    message = re.sub(r"\{(\d+)\}", size, error_message.partition(" Please see ")[0])
    op.builder.require(1, holds.sizes("the assertion")[0], message)
    return []


def _uninitialised(op: Op, *shapes: Value) -> Value:
    shape: Sequence[Any] = shapes[0].sizes("the shape") if shapes else op.types[0].shape
    return op.builder.full(shape, 0, op.dtype)


def _annotation(*hints: str) -> Row:
    return Row(_unchanged, "Has no effect.", ["backend_config", *hints], is_elementwise=True)


_KNOWN = "The branch must be known while compiling."
ROWS = {
    "func.call": Row(_call, hints=["no_inline", "arg_attrs", "res_attrs"], is_elementwise=True),
    "stablehlo.composite": Row(
        _composite,
        "Its decomposition, unless it wraps a CHLO op of this table.",
        hints=["name", "composite_attributes", "version"],
        is_elementwise=True,
    ),
    "stablehlo.map": Row(_map, hints=["dimensions"]),
    "stablehlo.if": Row(_if, _KNOWN),
    "stablehlo.case": Row(_case, _KNOWN),
    "stablehlo.while": Row(
        _while,
        f"Unrolled. The number of steps must be known while compiling, and at most {MAX_STEPS:,}; "
        f"with them the graph may have {MAX_OPS:,} ops.",
        is_elementwise=True,
    ),
    "stablehlo.tuple": Row(_tuple, "Not as an input or output of `main`.", is_elementwise=True),
    "stablehlo.get_tuple_element": Row(_get_tuple_element, is_elementwise=True),
    "stablehlo.optimization_barrier": _annotation(),
    "stablehlo.custom_call @shape_assertion": Row(_shape_assertion, "Checked at each call."),
    "stablehlo.custom_call @AllocateBuffer": Row(_uninitialised, "Zeros."),
    "stablehlo.custom_call @Sharding": _annotation(),
    "stablehlo.custom_call @LayoutConstraint": _annotation(),
    "stablehlo.custom_call @annotate_device_placement": _annotation(),
    "sdy.sharding_constraint": _annotation("sharding"),
    "sdy.reshard": _annotation("sharding"),
    "sdy.sharding_group": Row(lambda op, x: [], "Has no effect.", ["group_id"]),
}
