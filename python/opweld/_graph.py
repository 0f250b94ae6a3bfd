"""Builds a graph op by op. The compiler checks each one, and infers its outputs."""

from __future__ import annotations

import functools
import json
import operator
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from opweld import _native, _sources
from opweld._errors import Error, UnsupportedError
from opweld._float_mode import in_default_float_mode
from opweld._sources import Text
from opweld._tensor import Operand, Size, Tensor, dtype_name

# A tensor or an op, as a JSON description has it.
Entry: TypeAlias = dict[str, Any]

# These primitives go by their declared output. A caller gives it as if it were an attr.
_DECLARED_BY = {
    "Reshape": "shape",
    "BroadcastTo": "shape",
    "DynamicStitch": "shape",
    "Cast": "dst_type",
    "Split": "output_num",
}


class _NoSuchOpError(UnsupportedError, AttributeError):
    """So that `hasattr(graph, name)` says whether there is such an op."""


def _declare_shape(shape: Sequence[Size | None]) -> Entry:
    if isinstance(shape, str) or not isinstance(shape, Sequence | np.ndarray):
        raise Error(f"the shape is {shape!r}, expected a sequence of sizes and names")
    try:
        sizes = [-1 if x is None or isinstance(x, str) else operator.index(x) for x in shape]
    except TypeError:
        raise Error(f"the shape is {shape!r}, but a size is an integer or a name") from None
    names = [x if isinstance(x, str) else "" for x in shape]
    return {"shape": sizes, "symbolic_shape": names} if -1 in sizes else {"shape": sizes}


def _grouped(tensors: Sequence[Entry]) -> list[list[Entry]]:
    return [[tensor] for tensor in tensors]


class Graph:
    """A graph for `opweld.compile`. One thread at a time may build it.

    Any op is a method: `graph.LayerNorm(x, gamma, beta, epsilon=1e-5, ...)`. `ops` has the paths or
    texts of MLIR that define further ones.
    """

    __module__ = "opweld"

    def __init__(self, name: str = "graph", *, ops: Text | Sequence[Text] = ()) -> None:
        if not isinstance(name, str) or not name.isprintable():
            raise Error(f"the graph's name is {name!r}, expected a line of text")
        self._name, self._definitions = name, _sources.read_all(ops)
        self._steps: list[Entry] = []
        self._outputs: list[Entry] = []
        self._tensor_names: set[str] = set()
        self._size_names: set[str] = set()
        self._op_names: set[str] = set()
        self._builder: _native.Builder | None = self._replay()

    def input(
        self,
        name: str,
        shape: Sequence[Size | None],
        dtype: DTypeLike = "float32",
        *,
        format: str = "DefaultFormat",
    ) -> Tensor:
        """The next argument. A size that a call decides is a name, or None for one of its own."""
        entry: Entry = {"tensor_name": name, "data_type": dtype_name(dtype), "format": format}
        entry |= _declare_shape(shape)
        names = entry.get("symbolic_shape", [])
        for axis, size in enumerate(names):
            if size and not size.isidentifier() and size not in self._size_names:
                raise Error(f"input {name!r}: a size is called {size!r}, expected an identifier")
            if not size and entry["shape"][axis] == -1:
                names[axis] = f"{name}.shape[{axis}]"
        return Tensor(self, self._add(entry))

    @in_default_float_mode
    def constant(self, value: ArrayLike, dtype: DTypeLike | None = None) -> Tensor:
        """A tensor whose elements are compiled in."""
        try:
            array = np.asarray(value)
        except ValueError as error:
            raise Error(f"a constant is no array: {error}") from None
        if array.dtype.kind not in "biufc" and array.dtype.name != "bfloat16":
            raise Error(f"found {type(value).__name__}, expected a tensor, a number or an array")
        element = dtype_name(array.dtype if dtype is None else dtype)
        if array.dtype.kind == "c":
            parts = self.constant(array.real), self.constant(array.imag)
            return self._apply("Complex", *parts, out_dtype=element)
        if array.size:
            _check_range("a constant", element, array.min().item(), array.max().item())
        entry = {"tensor_name": self._fresh_name("constant"), "data_type": element}
        entry = self._add(entry | {"shape": list(array.shape), "value": array.tolist()})
        return Tensor(self, {key: x for key, x in entry.items() if key != "value"})

    def op(
        self,
        name: str,
        /,
        *inputs: Operand,
        out_dtype: DTypeLike | None = None,
        out_shape: Sequence[Size | None] | None = None,
        out_format: str | None = None,
        **attrs: Any,  # noqa: ANN401
    ) -> Any:  # noqa: ANN401
        """Adds the op of this name, and returns its output, or a tuple if it has several.

        The `out_` keywords declare the first output, where the op leaves a choice.
        """
        outputs: list[Entry] = [{}]
        if (key := _DECLARED_BY.get(name)) and key in attrs:
            given = attrs.pop(key)
            if key == "output_num":
                if not isinstance(given, int) or given < 1:
                    raise Error(f"{name}: output_num is {given!r}, expected at least 1")
                outputs = [{} for _ in range(given)]
            out_shape = given if key == "shape" else out_shape
            out_dtype = given if key == "dst_type" else out_dtype
        elif key and {"shape": out_shape, "dst_type": out_dtype}.get(key) is None:
            raise Error(f"{name}: the attr {key} is missing")
        if out_dtype is not None:
            outputs[0]["data_type"] = dtype_name(out_dtype)
        if out_shape is not None:
            outputs[0] |= self._known_shape(name, out_shape)
        if out_format := out_format or (attrs.get("dst_format") if name == "TransData" else None):
            outputs[0]["format"] = out_format

        operands = [self._operand(name, inputs, x) for x in inputs]
        outputs[0]["tensor_name"] = self._fresh_name(name)
        settings = [{"name": key, "value": value} for key, value in attrs.items()]
        step = {"name": name, "attr": settings, "input_desc": operands, "output_desc": outputs}
        results = tuple(Tensor(self, entry) for entry in self._add(step)["output_desc"])
        return results[0] if len(results) == 1 and key != "output_num" else results

    def output(self, *tensors: Tensor) -> None:
        """Adds to the results of a call."""
        for tensor in tensors:
            if not isinstance(tensor, Tensor):
                raise Error(f"an output is of type {type(tensor).__name__}, expected a Tensor")
        self._outputs += [self._own("an output", tensor) for tensor in tensors]

    @in_default_float_mode
    def to_dict(self) -> dict[str, Any]:
        """The JSON description."""
        ops = [x for x in self._steps if "output_desc" in x]
        description = {
            "op": self._name,
            "input_desc": _grouped([x for x in self._steps if "output_desc" not in x]),
            "op_desc": [op | {"input_desc": _grouped(op["input_desc"])} for op in ops],
            "output_desc": self._outputs,
        }
        copy: dict[str, Any] = json.loads(json.dumps(description))
        return copy

    def __getattr__(self, name: str) -> Callable[..., Any]:
        if name.startswith("_") or not name.isprintable():
            raise AttributeError(f"'Graph' object has no attribute {name!r}")
        if name not in self._op_names:
            try:
                _native.describe_op(name, _sources.options(ops=self._definitions))
            except UnsupportedError as error:
                raise _NoSuchOpError(str(error)) from None
            self._op_names.add(name)
        return functools.partial(self.op, name)

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_builder": None}

    def __repr__(self) -> str:
        ops = sum("output_desc" in step for step in self._steps)
        return f"<opweld.Graph {self._name}: {ops} ops, {len(self._outputs)} outputs>"

    def _apply(self, name: str, /, *inputs: Operand, **attrs: Any) -> Tensor:  # noqa: ANN401
        result: Tensor = self.op(name, *inputs, **attrs)
        return result

    def _fresh_name(self, stem: str) -> str:
        """Further outputs of an op are called `name_1` and so on, so those are kept free too."""
        name = f"{stem}.{len(self._steps)}"
        while name in self._tensor_names or f"{name}_1" in self._tensor_names:
            name += "'"
        return name

    def _known_shape(self, op: str, shape: Sequence[Size | None]) -> Entry:
        entry = _declare_shape(shape)
        for size in entry.get("symbolic_shape", []):
            if size and size not in self._size_names:
                raise Error(f"{op}: no tensor of the graph has a size called {size!r}")
        return entry

    def _own(self, user: str, tensor: Tensor) -> Entry:
        if tensor.graph is not self:
            raise Error(f"{user}: the tensor {tensor.name} belongs to another graph")
        return tensor._entry

    def _operand(self, op: str, all_operands: Sequence[Operand], value: Operand) -> Entry:
        if type(value) is complex:
            types = {x.dtype for x in all_operands if isinstance(x, Tensor)}
            is_wide = bool(types & {"float64", "complex128"})
            value = self.constant(value, "complex128" if is_wide else "complex64")
        if type(value) in (bool, int, float):
            return {"value": value}
        return self._own(op, value if isinstance(value, Tensor) else self.constant(value))

    def _replay(self) -> _native.Builder:
        builder = _native.Builder(self._name.encode(), _sources.options(ops=self._definitions))
        for step in self._steps:
            builder.add(_sources.to_json(step))
        return builder

    @in_default_float_mode
    def _add(self, step: Entry) -> Entry:
        """On failure, the graph stays as it was."""
        text = _sources.to_json(step)
        builder, self._builder = self._builder or self._replay(), None
        try:
            completed: Entry = json.loads(builder.add(text))
        except Error as error:
            # The traceback tells the place better than a position in a list does.
            place = rf"{re.escape(self._name)}: (op_desc\[\d+\](: | \((?P<op>.*?)\)))?"
            kind = UnsupportedError if isinstance(error, UnsupportedError) else Error
            raise kind(re.sub(place, lambda m: m["op"] or "", str(error), count=1)) from None
        _check_numbers(completed)
        self._builder = builder
        self._steps.append(completed)
        for tensor in completed.get("output_desc", [completed]):
            self._tensor_names.add(tensor["tensor_name"])
            self._size_names.update(tensor.get("symbolic_shape", ()))
        return completed


def _check_range(user: str, dtype: str, *numbers: float) -> None:
    """A description's integers wrap around, which is not what Python's would mean."""
    if re.fullmatch("u?int(8|16|32|64)", dtype):
        limits = np.iinfo(dtype)
        for number in numbers:
            if not limits.min - 1 < number < limits.max + 1:
                raise Error(f"{user}: the number {number} does not fit in {dtype}")


def _check_numbers(op: Mapping[str, Any]) -> None:
    for operand in op.get("input_desc", ()):
        if operand.get("value") is not None:
            _check_range(op["name"], operand["data_type"], operand["value"])
