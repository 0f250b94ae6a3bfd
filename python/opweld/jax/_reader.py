"""Reads StableHLO in any of its forms with jaxlib's bindings."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Sequence
from typing import Any, TypeAlias, cast

import jax
import numpy as np
from jaxlib.mlir import ir

from opweld import _sources
from opweld._errors import Error, UnsupportedError
from opweld.jax._attributes import read_attributes, read_type
from opweld.jax._parser import BYTECODE, check_names, damage_in, parse
from opweld.jax._program import Block, Operation, Program, Tensor, Variable

Source: TypeAlias = _sources.Text | ir.Module | jax.stages.Lowered | jax.export.Exported


def read(source: Source) -> Program:
    if isinstance(source, jax.stages.Lowered):
        program = _Reader("").program(cast(ir.Module, source.compiler_ir("stablehlo")))
        kept = source._lowering.compile_args["kept_var_idx"]
        _restore_inputs(program, jax.tree.leaves(source.in_avals), kept)
        return program
    if isinstance(source, ir.Module):
        return _Reader("").program(source)
    if isinstance(source, jax.export.Exported):
        return _read_exported(source, "", is_trusted=True)
    if not isinstance(source, str | os.PathLike | bytes | bytearray | memoryview):
        raise Error(f"expected a path, text or bytes, but found {type(source).__name__}")
    path, content = _sources.read(source)
    file = os.fsdecode(path)
    # What `Exported.serialize` gives is a flatbuffer, which starts with a small offset.
    if not (b"\0" in content[:4] and BYTECODE in content):
        return _read_content(content, file)
    try:
        exported = jax.export.deserialize(bytearray(content))
    except Exception as error:  # Flatbuffers are not verified, so damage shows as any error.
        raise _invalid(file, error) from None
    return _read_exported(exported, file)


def _invalid(file: str, cause: object) -> Error:
    return Error(f"{file or 'the source'}: no valid StableHLO: {cause}")


def _read_content(content: bytes, file: str, is_trusted: bool = False) -> Program:
    if content.startswith(BYTECODE) and not is_trusted and (damage := damage_in(content)):
        raise _invalid(file, damage)
    try:
        if not content.startswith(BYTECODE):
            check_names(content)
        return _Reader(file).program(parse(content))
    except ir.MLIRError as error:
        # Its text is a heading, and then each complaint after its place.
        complaint = str(error).partition("error: ")[2].partition("\n")[0]
        raise _invalid(file, re.sub(r'^"-":(\d+):\d+', r"line \1", complaint)) from None
    except (ValueError, RuntimeError) as error:
        raise _invalid(file, error) from None


def _read_exported(exported: jax.export.Exported, file: str, is_trusted: bool = False) -> Program:
    program = _read_content(exported.mlir_module_serialized, file, is_trusted)
    if len(platforms := exported.platforms) > 1:
        _fix_first_input(program, platforms.index("cpu") if "cpu" in platforms else 0)
    _restore_inputs(program, exported.in_avals, exported.module_kept_var_idx)
    return program


def _restore_inputs(program: Program, avals: Sequence[Any], kept: Collection[int]) -> None:
    """JAX drops the arguments that a function does not use, but its caller has them."""
    first = len(program.main.arguments) - len(kept)
    for number, aval in enumerate(avals):
        if number not in kept:
            if jax.numpy.issubdtype(aval.dtype, jax.dtypes.prng_key):
                aval = jax.eval_shape(jax.random.key_data, aval)
            shape = tuple(n if isinstance(n, int) else None for n in aval.shape)
            dtype = np.dtype(bool if aval.dtype == jax.dtypes.float0 else aval.dtype)
            program.main.arguments.insert(first + number, Variable(Tensor(dtype, shape)))
            program.input_names.insert(first + number, "unused")


def _fix_first_input(program: Program, number: int) -> None:
    """A module for several platforms takes the number of the one that it runs on."""
    del program.input_names[0]
    argument, attrs = program.main.arguments.pop(0), {"value": np.array(number)}
    argument.source = Operation("stablehlo.constant", [], [argument], attrs, [], "", "")
    program.main.operations.insert(0, argument.source)


class _Reader:
    def __init__(self, file: str) -> None:
        self._file = file
        self._variables: dict[ir.Value[Any], Variable] = {}
        self._types: dict[ir.Type, Any] = {}
        self._locations: dict[ir.Location, tuple[str, str]] = {}

    def program(self, module: ir.Module) -> Program:
        title = read_attributes(module.operation).get("sym_name", "").removeprefix("jit_")
        name = self._file or title or "main"
        functions: dict[str, Any] = {
            ir.StringAttr(op.attributes["sym_name"]).value: op
            for op in module.body.operations
            if op.operation.name == "func.func" and op.regions[0].blocks
        }
        if "main" not in functions and len(functions) != 1:
            raise Error(f"{name}: the module has no function called main")
        entry = "main" if "main" in functions else next(iter(functions))
        blocks = {key: self._block(op.regions[0]) for key, op in functions.items()}
        arguments = functions[entry].regions[0].blocks[0].arguments
        inputs = [self.locate(x.location)[0] or f"input{k}" for k, x in enumerate(arguments)]
        outputs = [f"output{k}" for k in range(len(blocks[entry].results))]
        size_names = {
            argument: attrs["jax.global_constant"].value
            for key, op in functions.items()
            if "arg_attrs" in op.attributes
            for argument, attrs in zip(
                blocks[key].arguments, op.attributes["arg_attrs"], strict=True
            )
            if "jax.global_constant" in attrs
        }
        return Program(name, blocks, blocks[entry], inputs, outputs, size_names)

    def _define(self, value: ir.Value[Any], source: Operation | None = None) -> Variable:
        if (given := value.type) not in self._types:
            self._types[given] = read_type(given)
        variable = self._variables[value] = Variable(self._types[given], source)
        return variable

    def _block(self, region: ir.Region) -> Block:
        if not region.blocks:
            return Block([], [], [])
        if len(region.blocks) > 1:
            raise UnsupportedError("a region has several blocks, which StableHLO does not allow")
        arguments = [self._define(x) for x in region.blocks[0].arguments]
        operations = [self._operation(op.operation) for op in region.blocks[0].operations]
        returns = operations and operations[-1].name.endswith(".return")
        return Block(arguments, operations, operations.pop().operands if returns else [])

    def _operation(self, op: ir.Operation) -> Operation:
        operands = [self._variables[x] for x in op.operands]
        blocks = [self._block(region) for region in op.regions]
        scope, place = self.locate(op.location)
        operation = Operation(op.name, operands, [], read_attributes(op), blocks, scope, place)
        operation.results = [self._define(x, operation) for x in op.results]
        return operation

    def locate(self, location: ir.Location) -> tuple[str, str]:
        """The outermost name, and the innermost place in a file."""
        if location not in self._locations:
            self._locations[location] = self._decode(location)
        return self._locations[location]

    def _decode(self, location: ir.Location) -> tuple[str, str]:
        if isinstance(location, ir.NameLoc):
            scope, place = self.locate(location.child_loc)
            # JAX wraps an op's name in one more that says its kind, as in "add:".
            return scope if location.name_str.endswith(":") else location.name_str, place
        if isinstance(location, ir.CallSiteLoc):
            return "", self.locate(location.callee)[1] or self.locate(location.caller)[1]
        if isinstance(location, ir.FusedLoc):
            return next((self.locate(cast(ir.Location, x)) for x in location.locations), ("", ""))
        if isinstance(location, ir.FileLineColLoc):
            line = location.start_line
            # The parser calls its text "-".
            return "", f"line {line}" if location.filename == "-" else f"{location.filename}:{line}"
        return "", ""
