"""Builds a program's graph, one row of the table after another."""

from __future__ import annotations

import dataclasses
import functools
import itertools
from collections.abc import Sequence
from typing import Any

from opweld import _native
from opweld._errors import Error, UnsupportedError
from opweld._frontend import Builder, Refusals, Value
from opweld._frontend.complex_numbers import complex_of, parts_of
from opweld.jax._ops import normalised, row_name, row_of
from opweld.jax._program import Block, Foreign, Operation, Program, Tensor, Variable
from opweld.jax._region import Region
from opweld.jax._row import Op, Row
from opweld.jax._symbols import symbols_of

MAX_CALL_DEPTH = 64
_RESHAPES = ("stablehlo.reshape", "stablehlo.broadcast_in_dim")

# A value is a `Value`, a tuple of values, or None if it has a type that was refused.
_Values = dict[Variable, Any]


class _Located(Error):
    """Its message has the place already."""


class Walk:
    def __init__(self, program: Program) -> None:
        self._program = program
        self._builder = Builder(program.name)
        self._refusals = Refusals(program.name)
        self._callers: list[Operation] = []
        """The ops whose regions or callees are being built, from the outermost on."""
        self._constants: dict[Operation, list[Any]] = {}
        self._inspected: set[Block] = set()
        self._stand_ins = itertools.count()

    def graph(self) -> _native.Graph:
        program = self._program
        inputs, symbols = [], symbols_of(program)
        for name, argument in zip(program.input_names, program.main.arguments, strict=True):
            if isinstance(argument.type, Tensor):
                shape = [
                    self._builder.symbol(n) if isinstance(n, str) else n for n in symbols[argument]
                ]
                inputs.append(self._builder.input(name, argument.type.dtype, shape))
            else:
                self._refusals.add(f"the input {name}", _lacking(argument.type))
                inputs.append(self._stand_in(argument.type))
        try:
            outputs = self._block({}, program.main, inputs)
        except _Located as error:
            # What stands in for a refused op may be the cause.
            self._refusals.raise_any()
            raise Error(f"{program.name}: {error}") from None
        named = list(zip(program.output_names, outputs, strict=True))
        for name, output in named:
            if isinstance(output, tuple):
                self._refusals.add(f"the output {name}", _lacking(output))
        self._refusals.raise_any()
        return self._builder.finish(named)

    def _stand_in(self, declared: object) -> Any:  # noqa: ANN401
        """For what was refused, so that the walk can go on and find the rest."""
        if isinstance(declared, tuple):
            return tuple(map(self._stand_in, declared))
        if not isinstance(declared, Tensor):
            return None
        symbol = self._builder.symbol
        shape = [symbol(f"?{next(self._stand_ins)}") if n is None else n for n in declared.shape]
        return self._builder.input("refused", declared.dtype, shape)

    def _block(self, values: _Values, block: Block, arguments: Sequence[Any]) -> list[Any]:
        values.update(zip(block.arguments, arguments, strict=True))
        for operation in block.operations:
            results = self._constants.get(operation) or self._operation(
                values, normalised(operation)
            )
            values.update(zip(operation.results, results, strict=True))
        return [values[x] for x in block.results]

    def _operation(self, values: _Values, operation: Operation) -> list[Any]:
        operands = [values[x] for x in operation.operands]
        try:
            row = row_of(operation)
            if all(x is not None for x in operands):
                _check_types(operation)
                *scopes, name = self._names(operation) or [operation.name]
                with self._builder.at(name, ".".join(scopes) or self._place(operation)):
                    return self._build(row, values, operation, operands)
        except UnsupportedError as error:
            self._refusals.add(self._where(operation), str(error))
        except _Located:
            raise
        except Error as error:
            raise _Located(f"{self._where(operation)}: {error}") from None
        self._inspect(operation)
        return [self._stand_in(x.type) for x in operation.results]

    def _build(
        self, row: Row, values: _Values, operation: Operation, operands: list[Any]
    ) -> list[Any]:
        # Where a region of scalars runs on whole tensors.
        is_mapped = any(
            isinstance(x.type, Tensor) and value.rank != len(x.type.shape)
            for x, value in zip(operation.operands, operands, strict=True)
        )
        if is_mapped and not _can_be_mapped(row, operation):
            raise UnsupportedError("only elementwise ops can be in a region of scalars")
        if is_mapped and operation.name in _RESHAPES:
            return operands
        regions = [Region(x, functools.partial(self._block, values)) for x in operation.blocks]
        types: list[Any] = [x.type for x in operation.results]
        op = Op(self._builder, types, regions, self._function)
        attrs = {name: x for name, x in operation.attrs.items() if name in row.attrs}
        self._callers.append(operation)
        try:
            results = (_by_parts if row.by_parts else _whole)(row, op, operands, attrs)
        except (TypeError, LookupError, AttributeError) as error:
            # MLIR has verified the operands and attributes of all other ops.
            if operation.name != "stablehlo.custom_call":
                raise
            raise Error(f"its operands or attributes are not as expected ({error})") from error
        finally:
            self._callers.pop()
        if not is_mapped:
            results = [_as_declared(x, t) for x, t in zip(results, types, strict=True)]
        if operation.name.endswith(".constant"):
            # A loop's body would add its weights again in each step.
            self._constants[operation] = results
        return results

    def _function(self, name: str) -> Region:
        if name not in self._program.functions:
            raise UnsupportedError(f"the function {name} has no body")
        if len(self._callers) > MAX_CALL_DEPTH:
            raise UnsupportedError(f"calls are recursive, or over {MAX_CALL_DEPTH} deep")
        return Region(self._program.functions[name], functools.partial(self._block, {}))

    def _inspect(self, refused: Operation) -> None:
        """Adds what can be refused in an op's regions and callee without building them."""
        callee = self._program.functions.get(refused.attrs.get("callee", ""))
        for block in [*refused.blocks, *([callee] if callee else [])]:
            if block in self._inspected:
                continue
            self._inspected.add(block)
            self._callers.append(refused)
            for operation in block.operations:
                try:
                    row_of(operation)
                except UnsupportedError as error:
                    self._refusals.add(self._where(operation), str(error))
                self._inspect(operation)
            self._callers.pop()

    def _names(self, operation: Operation) -> list[str]:
        """JAX's scopes and its name for the op. Those in a function go on from the call's."""
        calls = [x.scope for x in self._callers if x.name == "func.call"]
        path = "/".join([*calls, operation.scope]) if operation.scope else ""
        names = [name for name in path.split("/") if name not in ("", "closed_call")]
        return names[1:] if len(names) > 1 and names[0].startswith("jit(") else names

    def _place(self, operation: Operation) -> str:
        return next((x.place for x in [operation, *reversed(self._callers)] if x.place), "")

    def _where(self, operation: Operation) -> str:
        name = " in ".join(filter(None, [row_name(operation), "/".join(self._names(operation))]))
        return f"{place} ({name})" if (place := self._place(operation)) else name


def _lacking(declared: object) -> str:
    if isinstance(declared, Foreign):
        return f"opweld lacks the type {declared.name}"
    return "a module's inputs and outputs cannot be tuples"


def _can_be_mapped(row: Row, operation: Operation) -> bool:
    variables = [*operation.operands, *operation.results]
    has_axes = any(isinstance(x.type, Tensor) and x.type.shape for x in variables)
    return not has_axes and (row.is_elementwise or operation.name in _RESHAPES)


def _check_types(operation: Operation) -> None:
    arguments = [x for block in operation.blocks for x in block.arguments]
    for variable in [*operation.results, *arguments]:
        if isinstance(variable.type, Foreign):
            raise UnsupportedError(_lacking(variable.type))


def _whole(row: Row, op: Op, operands: Sequence[Any], attrs: dict[str, Any]) -> list[Any]:
    results = row.build(op, *operands, **attrs)
    return results if isinstance(results, list) else [results]


def _by_parts(row: Row, op: Op, operands: Sequence[Value], attrs: dict[str, Any]) -> list[Value]:
    if all(x.dtype.kind != "c" for x in op.types):
        return _whole(row, op, operands, attrs)
    types = [Tensor(x.dtype.type(0).real.dtype, x.shape) for x in op.types]
    real_op = dataclasses.replace(op, types=types)
    pairs = [parts_of(x) if x.dtype.kind == "c" else (x, x) for x in operands]
    real, imaginary = (_whole(row, real_op, parts, attrs) for parts in zip(*pairs, strict=True))
    results = zip(real, imaginary, op.types, strict=True)
    return [complex_of(a, b) if t.dtype.kind == "c" else a for a, b, t in results]


def _as_declared(value: Any, declared: object) -> Any:  # noqa: ANN401
    """A size that is declared as a number becomes that number."""
    if not (isinstance(value, Value) and isinstance(declared, Tensor)):
        return value
    pairs = list(zip(value.shape, declared.shape, strict=False))
    differs = any(isinstance(n, int) and m is not None and n != m for n, m in pairs)
    if differs or (value.dtype, value.rank) != (declared.dtype, len(declared.shape)):
        raise Error(f"the result is {value}, not {declared.dtype.name}{list(declared.shape)}")
    return value.reshape(n if m is None else m for n, m in pairs)
