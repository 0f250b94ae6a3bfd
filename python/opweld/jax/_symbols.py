"""Names the run-time sizes of a program's inputs.

StableHLO writes each as `?`. A module from `jax.export` also asserts which are equal, and passes
them by name to the function that it wraps.
"""

from __future__ import annotations

from opweld.jax._ops import row_name
from opweld.jax._program import Program, Tensor, Variable

_Axis = tuple[Variable, int]


def _axis_of(size: Variable) -> _Axis | None:
    """The tensor and axis that it is the size of."""
    op = size.source
    if op and op.name == "stablehlo.convert":
        return _axis_of(op.operands[0])
    if op and op.name == "stablehlo.get_dimension_size":
        return op.operands[0], op.attrs["dimension"]
    return None


def symbols_of(program: Program) -> dict[Variable, list[int | str]]:
    """The shape of each input, in which equal run-time sizes have one name."""
    shapes = {x: x.type.shape for x in program.main.arguments if isinstance(x.type, Tensor)}
    axes = [(x, k) for x, shape in shapes.items() for k, size in enumerate(shape) if size is None]
    names: dict[_Axis | None, str] = {axis: f"s{k}" for k, axis in enumerate(axes)}

    def rename(axis: _Axis | None, new: str | None) -> None:
        if (old := names.get(axis)) and new:
            names.update({other: new for other, name in names.items() if name == old})

    for op in program.main.operations:
        if row_name(op) == "stablehlo.custom_call @shape_assertion" and op.operands:
            test = op.operands[0].source
            if test and test.attrs.get("comparison_direction") == "EQ":
                left, right = map(_axis_of, test.operands)
                rename(left, names.get(right))
        elif op.name == "func.call" and (callee := program.functions.get(op.attrs["callee"])):
            for operand, argument in zip(op.operands, callee.arguments, strict=True):
                name = program.size_names.get(argument)
                # A name that is taken already would make two sizes equal.
                rename(_axis_of(operand), None if name in names.values() else name)
    return {
        x: [names[x, k] if size is None else size for k, size in enumerate(shape)]
        for x, shape in shapes.items()
    }
