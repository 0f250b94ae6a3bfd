"""Writes the Python function that runs a graph: PyTorch's ops, with opweld's launches in between.

It holds each tensor in a local variable, and deletes that after its last reader.
"""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import math
import operator
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import sympy
import torch
from torch._C._profiler import _RecordFunctionFast
from torch.fx import GraphModule, Node
from torch.fx.node import map_arg

from opweld import _native
from opweld.torch._dataflow import Dataflow, gives_tensors
from opweld.torch._decompositions import traced
from opweld.torch._layouts import MUST_CONFORM
from opweld.torch._lowering import Address, Lowered, offset_in
from opweld.torch._sizes import (
    SYMBOLIC,
    plain,
    product,
    shape_of,
    strides_of,
    symbols_in,
    to_python,
)

Runner = Callable[[list[Any]], Any]
# It takes the addresses of the inputs and outputs, and the symbols. False if nothing was launched.
Launcher = Callable[[Sequence[int], Sequence[int], Sequence[int]], bool]

# These bypass the dispatcher, as in Inductor's code, and take a fraction of the time.
_guards: Any = torch._C._dynamo.guards
_reinterpret_tensor = _guards._reinterpret_tensor
# From this size on, glibc maps fresh memory for every tensor. Faulting that in by small pages takes
# several times as long as a kernel that fills it.
_FRESH_BYTES = 32 << 20


def _empty_in_huge_pages(*geometry: object) -> torch.Tensor:
    tensor: torch.Tensor = _guards._empty_strided_cpu(*geometry)
    _native.advise_huge_pages(tensor.data_ptr(), tensor.untyped_storage().nbytes())
    return tensor


_GLOBALS = {
    "torch": torch,
    "math": math,
    "profiler": torch.autograd.profiler,
    "empty_on_cpu": _guards._empty_strided_cpu,
    "empty_in_huge_pages": _empty_in_huge_pages,
    "reinterpret": _reinterpret_tensor,
}


def _is_lazy(tensor: torch.Tensor) -> bool:
    """Autograd may pass a gradient whose memory does not hold its values."""
    return tensor._is_zerotensor() or tensor.is_neg()


def conform(
    tensor: torch.Tensor, shape: tuple[int, ...], strides: tuple[int, ...], dtype: torch.dtype
) -> torch.Tensor:
    """Kernels and views rely on the traced strides, which a few of PyTorch's ops do not keep to."""
    if tensor.shape != shape:
        raise RuntimeError(
            f"an op gave a tensor of shape {list(tensor.shape)}, but torch.compile traced "
            f"{list(shape)}; if it is a custom op, check its fake implementation"
        )
    axes = list(zip(shape, tensor.stride(), strides, strict=True))
    is_in_place = all(size == 1 or have == want for size, have, want in axes)
    if is_in_place and tensor.dtype == dtype and not _is_lazy(tensor):
        view: torch.Tensor = _reinterpret_tensor(tensor, shape, strides, 0)
        return view
    result = torch.empty_strided(shape, strides, dtype=dtype, device=tensor.device)
    distinct = tuple(slice(1 if stride == 0 else None) for stride in strides)
    result[distinct].copy_(tensor[distinct])
    return result


def _tuple(items: Iterable[str]) -> str:
    return "(" + "".join(f"{item}, " for item in items).rstrip() + ")"


def _geometry(tensor: torch.Tensor) -> tuple[str, str]:
    return _tuple(map(to_python, shape_of(tensor))), _tuple(map(to_python, strides_of(tensor)))


def _host_allocator(like: torch.Tensor) -> str:
    size = plain(product(shape_of(like)) * like.element_size())
    if isinstance(size, int):
        return "empty_in_huge_pages" if size >= _FRESH_BYTES else "empty_on_cpu"
    return f"(empty_in_huge_pages if {to_python(size)} >= {_FRESH_BYTES} else empty_on_cpu)"


@dataclasses.dataclass
class Script:
    """A function as text and the objects that it names, so that it can be pickled."""

    text: str
    constants: dict[str, Any]
    _function: Runner | None = None

    def to_function(self) -> Runner:
        names = _GLOBALS | {
            name: x._op if type(x) is torch._ops.OpOverload else x
            for name, x in self.constants.items()
        }
        exec(compile(self.text, "<opweld graph>", "exec"), names)
        run: Runner = names.pop("run")
        return run

    def __call__(self, inputs: list[Any]) -> Any:
        """For code that may never run."""
        self._function = self._function or self.to_function()
        return self._function(inputs)


def _recorded(name: str, launcher: Launcher, *arguments: Sequence[int]) -> bool:
    with _RecordFunctionFast(name):
        return launcher(*arguments)


class Program:
    def __init__(self, module: GraphModule, flow: Dataflow, inputs: Sequence[Node | str]) -> None:
        """An input is a node, or the name of a symbol."""
        self._module, self._flow = module, flow
        self._lines = ["def run(inputs):"]
        self._depth = 1
        self._globals: dict[str, Any] = {}
        self._constants: dict[int, str] = {}
        self._alive = {x for x in inputs if isinstance(x, Node)}
        self._symbols = [x for x in inputs if isinstance(x, str)]
        self._line(f"{self._names(inputs)} = inputs")
        # The caller's list would keep the saved activations alive.
        self._line("inputs.clear()")

    @classmethod
    def of_graph(cls, module: GraphModule, flow: Dataflow, inputs_are_guarded: bool) -> Program:
        inputs = flow.graph.find_nodes(op="placeholder")
        program = cls(module, flow, inputs)
        program._read_symbols()
        for node in [] if inputs_are_guarded else inputs:
            program._conform(node)
        program.release(node for node in inputs if not flow.readers[node])
        return program

    def _read_symbols(self) -> None:
        for symbol, (node, suffix) in self._flow.symbols.items():
            if node in self._alive and symbol not in self._symbols:
                self._line(f"{symbol} = {self._name(node)}{suffix}")
                self._symbols.append(symbol)

    def _line(self, text: str) -> None:
        self._lines.append("    " * self._depth + text)

    @contextlib.contextmanager
    def _block(self, header: str) -> Iterator[None]:
        self._line(header)
        self._depth += 1
        yield
        self._depth -= 1

    def _name(self, node: Node) -> str:
        return f"v{self._flow.position[node]}"

    def _names(self, items: Iterable[Node | str]) -> str:
        return _tuple(x if isinstance(x, str) else self._name(x) for x in items)

    def _constant(self, value: object) -> str:
        """Objects reach the code by reference, so no text of the user's is ever parsed."""
        name = self._constants.setdefault(id(value), f"c{len(self._constants)}")
        self._globals[name] = value
        return name

    def _reinterpret(self, root: Node, view: torch.Tensor, offset: object) -> str:
        shape, strides = _geometry(view)
        if offset == 0 and (shape, strides) == _geometry(traced(root)):
            return self._name(root)
        return f"reinterpret({self._name(root)}, {shape}, {strides}, {to_python(offset)})"

    def _operand(self, x: object) -> str:
        if isinstance(x, Node):
            if x in self._flow.sizes:
                return self._operand(traced(x))
            if x in self._flow.roots and x not in self._alive:
                root = self._flow.roots[x]
                return self._reinterpret(root, traced(x), offset_in(traced(root), traced(x)))
            return self._name(x)
        if isinstance(x, list):
            return f"[{', '.join(map(self._operand, x))}]"
        if isinstance(x, tuple):
            return _tuple(map(self._operand, x))
        if isinstance(x, dict):
            items = (f"{self._constant(key)}: {self._operand(value)}" for key, value in x.items())
            return "{" + ", ".join(items) + "}"
        if isinstance(x, slice):
            return "slice" + self._operand((x.start, x.stop, x.step))
        if isinstance(x, (*SYMBOLIC, sympy.Basic)):
            return to_python(plain(x))
        return repr(x) if x is None or type(x) in (bool, int) else self._constant(x)

    def _conform(self, node: Node) -> None:
        flow, value = self._flow, traced(node)
        is_relied_on = any(user in flow.decompositions for user in node.users)
        if not isinstance(value, torch.Tensor) or not (is_relied_on or MUST_CONFORM in node.meta):
            return
        if symbols_in(value) <= set(self._symbols):
            name, (shape, strides) = self._name(node), _geometry(value)
            dtype = self._constant(value.dtype)
            tests = [f"{name}.stride() != {strides}", f"{name}.shape != {shape}"]
            tests.append(f"{name}.dtype is not {dtype}")
            if node.name.startswith("tangents"):
                tests.append(f"{self._constant(_is_lazy)}({name})")
            with self._block(f"if {' or '.join(tests)}:"):
                function = self._constant(conform)
                self._line(f"{name} = {function}({name}, {shape}, {strides}, {dtype})")

    def _assign(self, node: Node) -> None:
        arguments = [self._operand(x) for x in node.args]
        if node.op == "get_attr":
            expression = self._constant(operator.attrgetter(str(node.target))(self._module))
        elif node.target is operator.getitem:
            expression = "{}[{}]".format(*arguments)
        elif node.op == "call_function":
            arguments += [f"**{self._operand(node.kwargs)}"] if node.kwargs else []
            expression = f"{self._constant(node.target)}({', '.join(arguments)})"
        else:
            raise NotImplementedError(f"the graph has a node of the kind {node.op}")
        self._line(f"{self._name(node)} = {expression}")
        self._alive.add(node)

    def call(self, node: Node) -> None:
        """Has PyTorch run an op."""
        self._assign(node)
        self._read_symbols()
        if node.op != "get_attr":
            self._conform(node)
        parts = [user for user in node.users if user in self._flow.parts]
        for part in parts:
            self.call(part)
        self.release(x for x in [node, *parts] if not self._flow.readers[x])

    def release(self, nodes: Iterable[Node]) -> None:
        """Numbers stay, as a view may yet be made with them."""
        names = [self._name(x) for x in nodes if x in self._alive and gives_tensors(x)]
        if names:
            self._line(f"del {', '.join(names)}")

    def _allocate(self, like: torch.Tensor) -> str:
        arguments, dtype = ", ".join(_geometry(like)), self._constant(like.dtype)
        if like.is_cpu:
            return f"{_host_allocator(like)}({arguments}, {dtype})"
        return (
            f"torch.empty_strided({arguments}, dtype={dtype}, device={self._constant(like.device)})"
        )

    def _address(self, number: int, argument: Any, device: torch.device) -> str:
        if argument is None:
            return "0"
        if isinstance(argument, Address):
            offset = f" + {to_python(argument.offset)}" if argument.offset != 0 else ""
            return f"{self._name(argument.root)}.data_ptr(){offset}"
        dtype = "torch.int64" if argument.is_integer else "torch.float64"
        options = f"dtype={dtype}, device={self._constant(device)}"
        self._line(f"number{number} = torch.full((), {to_python(argument)}, {options})")
        return f"number{number}.data_ptr()"

    def _profiled(self, launcher: Launcher, ops: Iterable[str]) -> str:
        """An expression for the launcher, which costs one test of a flag if no profiler runs."""
        recorded = functools.partial(
            _recorded, f"opweld: {', '.join(dict.fromkeys(ops))}", launcher
        )
        choices = self._constant(recorded), self._constant(launcher)
        return "({} if profiler._is_profiler_enabled else {})".format(*choices)

    def launch(self, lowered: Lowered, launcher: Launcher, ops: Iterable[str]) -> None:
        """`ops` name the group for PyTorch's profiler."""
        device = lowered.source.device
        for node in lowered.outputs:
            self._line(f"{self._name(node)} = {self._allocate(traced(node))}")
        outputs = [f"{self._name(node)}.data_ptr()" for node in lowered.outputs]
        if lowered.can_fail:
            self._line(f"bad = torch.empty((), dtype=torch.bool, device={self._constant(device)})")
            outputs.append("bad.data_ptr()")
        for node, donor in lowered.donors.items():
            self._line(f"{self._name(node)} = {self._reinterpret(donor, traced(node), 0)}")
        updates = [step for step in lowered.group if self._flow.is_update(step) and step.users]
        for step in updates:
            self._line(f"{self._name(step)} = {self._operand(step.args[0])}")
        results = [*lowered.outputs, *lowered.donors, *updates]

        inputs = [self._address(k, x, device) for k, x in enumerate(lowered.arguments)]
        lists = ", ".join(map(_tuple, (inputs, outputs, map(str, lowered.symbols))))
        failed = f"not {self._profiled(launcher, ops)}({lists})"
        # On a GPU, eager too reports bad operands by an assertion, to avoid waiting for the device.
        is_asserted = lowered.can_fail and device.type == "cuda"
        with self._block(
            f"if {failed}{' or bad.item()' * (lowered.can_fail and not is_asserted)}:"
        ):
            self._run_in_pytorch(lowered.group, results)
        if is_asserted:
            with self._block("else:"):
                self._line("torch._assert_async(~bad, 'an index or probability is out of range')")
        self._alive.update(results)

    def _run_in_pytorch(self, group: Sequence[Node], results: Sequence[Node]) -> None:
        """That raises eager's own error for a bad operand."""
        module, flow = self._module, self._flow
        operands = dict.fromkeys(root for step in group for root in flow.reads[step])
        inputs: list[Node | str] = [root for root in operands if root in self._alive]
        inputs += self._symbols
        program = Program(module, flow, inputs)
        last = {root: step for step in group for root in flow.reads[step]}
        for step in group:
            program.call(step)
            program.release(x for x in flow.reads[step] if last[x] is step and x not in results)
        script = self._constant(program.finish(tuple(results)))
        self._line(f"{self._names(results)} = {script}([*{self._names(inputs)}])")

    def _make_view(self, node: Node) -> None:
        """An output's view is made by the traced ops, so that autograd knows its base."""
        if node in self._flow.roots and node not in self._alive:
            self._make_view(node.all_input_nodes[0])
            self._assign(node)

    def finish(self, results: Any) -> Script:
        map_arg(results, self._make_view)
        self._line(f"return {self._operand(results)}")
        return Script("\n".join(self._lines), self._globals)
