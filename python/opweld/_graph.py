"""Builds a graph op by op. The compiler checks each one, and infers its outputs."""

from __future__ import annotations

import copy
import functools
import json
import operator
import re
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from opweld import _native, _sources
from opweld._errors import Error, UnsupportedError
from opweld._float_mode import in_default_float_mode
from opweld._literals import dtype_name, elements, literal, text
from opweld._snapshots import Snapshots, Stored, elements_of
from opweld._sources import Text
from opweld._tensor import Operand, Size, Tensor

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


class _Declared(NamedTuple):
    """A tensor, with the names of its run-time sizes. What is None or empty is left open."""

    name: str = ""
    dtype: str | None = None
    shape: Sequence[Size] | None = None
    format: str = ""


def _sizes(shape: Sequence[Size | None]) -> list[Size]:
    if isinstance(shape, str) or not isinstance(shape, Sequence | np.ndarray):
        raise Error(f"the shape is {shape!r}, expected a sequence of sizes and names")
    try:
        sizes = [x if isinstance(x, str) else -1 if x is None else operator.index(x) for x in shape]
    except TypeError:
        raise Error(f"the shape is {shape!r}, but a size is an integer or a name") from None
    for size in sizes:
        if isinstance(size, int) and not -1 <= size < 2**63:
            raise Error(f"shape holds {size}, but a size is a 64-bit integer from -1 up")
    return [-1 if size == "" else size for size in sizes]


def _with_numbers(builder: _native.Builder, x: object) -> object:
    """Each builder has its own numbers for the sizes, so a step holds their names."""
    if isinstance(x, Stored):
        return x.open()
    if isinstance(x, _Declared) and x.shape:
        return x._replace(shape=[builder.symbol(n) if isinstance(n, str) else n for n in x.shape])
    return [_with_numbers(builder, item) for item in x] if isinstance(x, list) else x


def _call(builder: _native.Builder, method: str, *arguments: object) -> Any:  # noqa: ANN401
    return getattr(builder, method)(*(_with_numbers(builder, x) for x in arguments))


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
        # The calls of the builder, from which a copy of the graph makes its own.
        self._steps: list[tuple[Any, ...]] = []
        self._snapshots = Snapshots()
        self._outputs: list[int] = []
        self._size_names: set[str] = set()
        self._op_names: set[str] = set()
        self._builder: _native.Builder | None = None
        self._live_builder()

    def input(
        self,
        name: str,
        shape: Sequence[Size | None],
        dtype: DTypeLike = "float32",
        *,
        format: str = "DefaultFormat",
    ) -> Tensor:
        """The next argument. A size that a call decides is a name, or None for one of its own."""
        sizes = _sizes(shape)
        for size in sizes:
            if isinstance(size, str) and size not in self._size_names:
                if not size.isidentifier():
                    raise Error(
                        f"input {name!r}: a size is called {size!r}, expected an identifier"
                    )
                self._take("symbol", size)
        declared = text(name, "a name"), dtype_name(dtype), sizes, text(format, "the format")
        return self._tensor(self._take("input", _Declared(*declared), ()))

    @in_default_float_mode
    def constant(self, value: ArrayLike, dtype: DTypeLike | None = None) -> Tensor:
        """A tensor whose elements are compiled in. Large ones are kept as parameters are."""
        try:
            array = np.asarray(value)
        except ValueError as error:
            raise Error(f"a constant is no array: {error}") from None
        if array.dtype.kind not in "biufc" and array.dtype.name != "bfloat16":
            raise Error(f"found {type(value).__name__}, expected a tensor, a number or an array")
        element = dtype_name(array.dtype if dtype is None else dtype)
        if array.dtype.kind == "c" or element.startswith("complex"):
            array = array if array.dtype.kind == "c" else array.astype(complex)
            parts = self.constant(array.real), self.constant(array.imag)
            return self._apply("Complex", *parts, out_dtype=element)
        declared = _Declared("", element, array.shape)
        return self._tensor(self._take("constant", declared, elements(array, element)))

    def parameter(self, name: str, array: object) -> Tensor:
        """A tensor that the module holds, such as a weight: a snapshot of `array` as it is now.

        `array` is one of NumPy, or has DLPack and is in the host's memory.
        """
        try:
            dtype, shape, data = elements_of(array)
        except Error as error:
            raise Error(f"the parameter {name!r} {error}") from None
        declared = _Declared(text(name, "a name"), dtype, shape)
        return self._tensor(self._take("parameter", declared, self._snapshots.take(data)))

    @in_default_float_mode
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
        self._check_op(name)
        count = 1
        if (key := _DECLARED_BY.get(name)) and key in attrs:
            given = attrs.pop(key)
            if key == "output_num":
                if not isinstance(given, int) or given < 1:
                    raise Error(f"{name}: output_num is {given!r}, expected at least 1")
                count = given
            out_shape = given if key == "shape" else out_shape
            out_dtype = given if key == "dst_type" else out_dtype
        elif key and {"shape": out_shape, "dst_type": out_dtype}.get(key) is None:
            raise Error(f"{name}: the attr {key} is missing")
        out_format = out_format or (attrs.get("dst_format") if name == "TransData" else None)
        first = _Declared(
            dtype=None if out_dtype is None else dtype_name(out_dtype),
            shape=None if out_shape is None else self._known_sizes(name, out_shape),
            format=text(out_format or "", f"{name}: the output's format"),
        )
        settings = {
            text(attr, f"{name}: an attr's name"): literal(value, f"{name}: {attr}")
            for attr, value in attrs.items()
            if value is not None
        }
        operands = [self._operand(name, inputs, x) for x in inputs]
        formats = [x._format if isinstance(x, Tensor) else "" for x in inputs]
        outputs = [first] + [_Declared()] * (count - 1)
        values = self._take("op", name, operands, settings, outputs, formats, "")
        results = tuple(map(self._tensor, values))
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
        if any(method == "parameter" for method, *_ in self._steps):
            raise Error("a graph with parameters has no JSON description; save its module instead")
        description: dict[str, Any] = json.loads(self._finish("text"))
        return description

    def __getattr__(self, name: str) -> Callable[..., Any]:
        if name.startswith("_") or not name.isprintable():
            raise AttributeError(f"'Graph' object has no attribute {name!r}")
        self._check_op(name)
        return functools.partial(self.op, name)

    def __getstate__(self) -> dict[str, Any]:
        """Even a shallow copy has steps of its own, as values go by their place among those."""
        state = self.__dict__ | {"_builder": None}
        return {name: copy.copy(value) for name, value in state.items()}

    def __repr__(self) -> str:
        ops = sum(method == "op" for method, *_ in self._steps)
        return f"<opweld.Graph {self._name}: {ops} ops, {len(self._outputs)} outputs>"

    def _apply(self, name: str, /, *inputs: Operand, **attrs: Any) -> Tensor:  # noqa: ANN401
        result: Tensor = self.op(name, *inputs, **attrs)
        return result

    def _check_op(self, name: str) -> None:
        """The builder would take a primitive too, which no description can hold."""
        if text(name, "an op's name") not in self._op_names:
            try:
                _native.describe_op(name, _sources.options(ops=self._definitions))
            except UnsupportedError as error:
                raise _NoSuchOpError(str(error)) from None
            self._op_names.add(name)

    def _known_sizes(self, op: str, shape: Sequence[Size | None]) -> list[Size]:
        sizes = _sizes(shape)
        for size in sizes:
            if isinstance(size, str) and size not in self._size_names:
                raise Error(f"{op}: no tensor of the graph has a size called {size!r}")
        return sizes

    def _tensor(self, value: int) -> Tensor:
        tensor = Tensor(self, value)
        self._size_names.update(size for size in tensor.shape if isinstance(size, str))
        return tensor

    def _own(self, user: str, tensor: Tensor) -> int:
        if tensor.graph is not self:
            raise Error(f"{user}: the tensor {tensor.name} belongs to another graph")
        return tensor._value

    def _operand(self, op: str, all_operands: Sequence[Operand], value: Operand) -> int:
        if type(value) is complex:
            types = {x.dtype for x in all_operands if isinstance(x, Tensor)}
            is_wide = bool(types & {"float64", "complex128"})
            value = self.constant(value, "complex128" if is_wide else "complex64")
        if type(value) in (bool, int, float):
            return int(self._take("number", literal(value, f"{op}: a number")))
        return self._own(op, value if isinstance(value, Tensor) else self.constant(value))

    def _live_builder(self) -> _native.Builder:
        if self._builder is None:
            builder = _native.Builder(self._name, _sources.options(ops=self._definitions))
            for step in self._steps:
                _call(builder, *step)
            self._builder = builder
        return self._builder

    def _take(self, method: str, *arguments: object) -> Any:  # noqa: ANN401
        """Calls the builder. If it is cut short, the next step makes a new builder."""
        builder, self._builder = self._live_builder(), None
        try:
            result = _call(builder, method, *arguments)
        except Error as error:
            self._builder = None if str(error).startswith("out of memory") else builder
            # The traceback tells the place better than a position in a list does.
            place = rf"^{re.escape(self._name)}: (op_desc\[\d+\](: | \((?P<op>.*?)\)))?"
            raise type(error)(re.sub(place, lambda m: m["op"] or "", str(error))) from None
        self._steps.append((method, *arguments))
        self._builder = builder
        return result

    def _finish(self, method: str = "finish") -> Any:  # noqa: ANN401
        try:
            return _call(self._live_builder(), method, [(value, "", 0) for value in self._outputs])
        except Error:
            self._builder = None
            raise
