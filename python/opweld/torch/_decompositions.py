"""Turns one ATen op into steps that the op table has rows for.

The traced graph keeps its ops whole. So an op that opweld cannot run is still eager's op, with
eager's errors, and PyTorch's decomposition is traced once for all layers with equal operands.
"""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable, Hashable, Sequence, Set
from typing import Any

import torch
from torch._decomp import decomposition_table
from torch._dispatch.python import enable_python_dispatcher
from torch._guards import detect_fake_mode
from torch.fx import Node
from torch.fx.experimental.symbolic_shapes import GuardOnDataDependentSymNode
from torch.fx.node import map_aggregate, map_arg
from torch.utils._python_dispatch import TorchDispatchMode

from opweld.torch import _layers, _table
from opweld.torch._builder import Builder
from opweld.torch._call import Call
from opweld.torch._sizes import (
    SYMBOLIC,
    UnsupportedError,
    is_dense,
    memory_order,
    plain,
    product,
    shape_of,
    strides_of,
    symbols_in,
)
from opweld.torch._value import ELEMENT_TYPES, Value

aten = torch.ops.aten

# ATen's number for that `reduction`.
_SUM = 2

# On a node that stands for one tensor's share of a foreach op.
FOREACH_PART = "opweld_foreach_part"

_OPERAND_TYPES = (torch.Tensor, torch.SymInt, torch.SymFloat, int, float)


def leaves(nest: Any) -> list[Any]:
    found: list[Any] = []
    map_aggregate(nest, found.append)
    return found


def tensors_in(nest: Any) -> list[torch.Tensor]:
    return [x for x in leaves(nest) if isinstance(x, torch.Tensor)]


def traced(nest: Any) -> Any:
    """Fake tensors and symbolic numbers in place of nodes."""
    return map_arg(nest, lambda node: node.meta.get("val"))


def op_name(target: object) -> str:
    """Such as "aten.add"."""
    if isinstance(target, torch._ops.OpOverload | torch._ops.OpOverloadPacket):
        return str(getattr(target, "overloadpacket", target))
    return getattr(target, "__name__", str(target))


@dataclasses.dataclass(frozen=True)
class Slot:
    """A tensor of a decomposition: first the op's operands, then the results of each step."""

    number: int
    fake: torch.Tensor


@dataclasses.dataclass(frozen=True)
class Step:
    op: Any
    args: Any
    kwargs: Any
    results: Sequence[torch.Tensor]


def fit(value: Value, fake: torch.Tensor) -> Value:
    shape = shape_of(fake)
    have, want = product(value.shape), product(shape)
    if isinstance(have, int) and isinstance(want, int) and have != want:
        raise UnsupportedError("its decomposition gives a result of another shape")
    return value.to(fake.dtype).reshape(shape)


@dataclasses.dataclass
class Decomposition:
    steps: list[Step]
    results: list[Slot | None]
    can_fail: bool = False
    """Some operands make PyTorch raise an error, such as an index out of range."""

    @property
    def moves_elements(self) -> bool:
        return any(_table.is_in(_table.MOVES, step.op) for step in self.steps)

    @property
    def is_product(self) -> bool:
        return any(_table.is_in(_table.PRODUCTS, step.op) for step in self.steps)

    def write(self, builder: Builder, operands: Sequence[Value], fakes: Any) -> list[Value | None]:
        """The op's results, as the types and shapes of `fakes`."""
        values = list(operands)

        def as_operand(x: object) -> Any:
            return values[x.number] if isinstance(x, Slot) else plain(x)

        for step in self.steps:
            as_traced = map_aggregate(step.args, lambda x: x.fake if isinstance(x, Slot) else x)
            args, kwargs = map_aggregate((step.args, step.kwargs), as_operand)
            made = _table.row_of(step.op)(Call(builder, as_traced, step.results), *args, **kwargs)
            values += map(fit, [made] if isinstance(made, Value) else made, step.results)
        return [
            None if slot is None or fake is None else fit(values[slot.number], fake)
            for slot, fake in zip(self.results, leaves(fakes), strict=True)
        ]


def _nll_gradient(op: Any, gradient: torch.Tensor, x: torch.Tensor, *rest: Any) -> torch.Tensor:
    """PyTorch's formula multiplies the other classes by 0, so a NaN or infinity reaches them."""
    target, _, _, ignored, total = rest
    formula = decomposition_table[op]
    marks = formula(torch.ones_like(total), x, target, None, _SUM, ignored, total)
    return torch.where(marks != 0, formula(gradient, x, *rest), 0)


def _pytorch_decomposition(op: Any) -> Callable[..., Any]:
    """An overload that only forwards to another does so, rather than falling to `prims`."""
    if op in (aten.nll_loss_backward.default, aten.nll_loss2d_backward.default):
        return functools.partial(_nll_gradient, op)
    if op in _layers.FORMULAS:
        return _layers.FORMULAS[op]
    forwards = op._can_decompose() and not _table.is_in(_table.DECOMPOSED, op)
    function: Callable[..., Any] = op.decompose
    return function if forwards else decomposition_table.get(op, function)


class Recorder(TorchDispatchMode):
    """Runs a function on fake tensors, and notes the ops of the table that it comes down to."""

    rows = _table.ROWS

    def __init__(self, operands: Sequence[torch.Tensor]) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.steps: list[Step] = []
        self._slots: dict[int, Slot] = {}
        self._count = 0
        self._active: list[object] = []
        self.add(operands)

    def add(self, tensors: Sequence[torch.Tensor]) -> None:
        for tensor in tensors:
            self._slots[id(tensor)] = Slot(self._count, tensor)
            self._count += 1

    def slots(self, nest: Any) -> Any:
        def slot(x: Any) -> Any:
            if isinstance(x, torch.Tensor) and id(x) not in self._slots:
                raise UnsupportedError("its decomposition has a constant tensor")
            return self._slots[id(x)] if isinstance(x, torch.Tensor) else x

        return map_aggregate(nest, slot)

    def __torch_dispatch__(self, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if op.namespace == "prim" or op.__name__.startswith(("sym_", "is_")):
            return op(*args, **kwargs)
        if _table.is_in(self.rows, op):
            result = op(*args, **kwargs)
            self.steps.append(Step(op, self.slots(args), self.slots(kwargs), tensors_in(result)))
            self.add(tensors_in(result))
            return result
        result = NotImplemented
        if op not in self._active:
            self._active.append(op)
            with self:
                result = _pytorch_decomposition(op)(*args, **kwargs)
            self._active.pop()
        if result is NotImplemented:
            raise UnsupportedError(f"it needs {op_name(op)}, which is not in the op table")
        return result


def _record(op: Callable[..., Any], args: Any, kwargs: Any) -> Decomposition:
    def fresh(x: Any) -> Any:
        """The recorder knows tensors by identity, so an operand that is given twice must differ."""
        if not isinstance(x, torch.Tensor):
            return x
        return torch.empty_strided(x.shape, x.stride(), dtype=x.dtype, device=x.device)

    fake_mode: Any = detect_fake_mode(tensors_in((args, kwargs)))
    with fake_mode, enable_python_dispatcher(), torch.no_grad():
        args, kwargs = map_aggregate((args, kwargs), fresh)
        with Recorder(tensors_in((args, kwargs))) as recorder:
            result = op(*args, **kwargs)
    return Decomposition(recorder.steps, leaves(recorder.slots(result)))


def single_step(op: Any, args: Any, kwargs: Any, result: Any) -> Decomposition:
    """The decomposition of an op that has a row."""
    slots: list[Slot] = []

    def slot(x: Any) -> Any:
        if not isinstance(x, torch.Tensor):
            return x
        slots.append(Slot(len(slots), x))
        return slots[-1]

    step = Step(op, *map_aggregate((args, kwargs), slot), tensors_in(result))
    return Decomposition([step], list(map(slot, leaves(result))))


def check_tensor(tensor: torch.Tensor) -> None:
    if (
        tensor.layout != torch.strided
        or tensor.is_nested
        or tensor.is_neg()
        or tensor._is_zerotensor()
    ):
        raise UnsupportedError("it has a sparse, nested or lazy tensor")
    if tensor.dtype not in ELEMENT_TYPES:
        raise UnsupportedError(f"it has a tensor of type {tensor.dtype}")
    if tensor.device.type not in ("cpu", "cuda") or (tensor.is_cuda and torch.version.hip):
        raise UnsupportedError(f"opweld has no target for the device {tensor.device}")


def key_of(x: Any) -> Hashable:
    if isinstance(x, torch.Tensor):
        return x.dtype, x.device, shape_of(x), strides_of(x)
    if isinstance(x, list | tuple):
        return tuple(map(key_of, x))
    return x.node.expr if isinstance(x, SYMBOLIC) else repr(x)


class Decomposer:
    """The decompositions of one graph, in which `symbols` have a value at run time.

    With `has_libraries`, PyTorch is at hand to run the ops that it runs faster on a GPU.
    """

    def __init__(self, symbols: Set[str], has_libraries: bool = False) -> None:
        self._symbols, self._has_libraries = symbols, has_libraries
        self._known: dict[Hashable, Decomposition | str] = {}

    def find(self, node: Node) -> Decomposition | str:
        """The node's decomposition, or the reason why it has none."""
        if not (_table.is_mapped(node.target) or FOREACH_PART in node.meta):
            return _table.why_not_mapped(node.target)
        found = self.find_call(node.target, node.args, node.kwargs, traced(node))
        is_new = isinstance(found, Decomposition) and not _table.is_in(_table.VIEWS, node.target)
        if is_new and any(plain(x.storage_offset()) != 0 for x in tensors_in(traced(node))):
            return "its result is part of a larger tensor"
        return found

    def find_call(self, op: Any, args: Any, kwargs: Any, result: Any) -> Decomposition | str:
        """The arguments may be nodes, or what was traced for them."""
        operands = [x for x in leaves((args, kwargs)) if isinstance(x, Node)]
        if result is None or not all(isinstance(traced(x), _OPERAND_TYPES) for x in operands):
            return "PyTorch did not trace the type of an operand"
        args, kwargs = traced((args, kwargs))
        try:
            tensors = tensors_in((args, kwargs, result))
            for tensor in tensors:
                check_tensor(tensor)
            if not symbols_in(leaves((args, kwargs, result))) <= self._symbols:
                return "a size or number depends on the contents of a tensor"
            if len({tensor.device for tensor in tensors}) != 1:
                return "its tensors are on different devices"
        except UnsupportedError as error:
            return str(error)
        key = op, key_of((args, list(kwargs.items()), result))
        if key not in self._known:
            try:
                self._known[key] = self._make(op, args, kwargs, result)
            except UnsupportedError as error:
                self._known[key] = str(error)
            except GuardOnDataDependentSymNode:
                self._known[key] = "its decomposition must know a size that depends on data"
            except Exception as error:
                self._known[key] = f"translating it failed: {type(error).__name__}: {error}"
        return self._known[key]

    def _make(self, op: Any, args: Any, kwargs: Any, result: Any) -> Decomposition:
        if kwargs.get("pin_memory"):
            raise UnsupportedError("its result is in pinned memory")
        if not _table.is_in(_table.VIEWS, op) and not all(map(is_dense, tensors_in(result))):
            raise UnsupportedError("its result has gaps or overlaps in memory")
        has_row = _table.is_in(_table.ROWS, op)
        decomposition = (
            single_step(op, args, kwargs, result) if has_row else _record(op, args, kwargs)
        )
        if self._has_libraries and any(x.is_cuda for x in tensors_in(result)):
            for step in decomposition.steps:
                if _table.is_for_cpu(step.op, step.args):
                    raise UnsupportedError(_table.why_not_on_gpu(step.op))

        # A trial shows what the rows refuse.
        trial = Builder()
        operands = [
            trial.argument(None, x.dtype, shape_of(x), memory_order(x), strides_of(x))
            for x in tensors_in((args, kwargs))
        ]
        decomposition.write(trial, operands, result)
        decomposition.can_fail = bool(trial.faults)
        return decomposition
