"""Builds a graph that stands alone: with names, parameters, checks and its own numbers."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any

import sympy
import torch

from opweld import _native
from opweld._snapshots import elements_of
from opweld.torch._builder import Builder
from opweld.torch._decompositions import check_tensor
from opweld.torch._sizes import Shape, Size, SizeNumbers, UnsupportedError
from opweld.torch._value import ELEMENT_TYPES, Value


def _folded(kind: str) -> Callable[..., Value]:
    return lambda *xs: functools.reduce(lambda x, y: x.map(kind, y), xs)


def _function(kind: str) -> Callable[..., Value]:
    return lambda x: x.to(torch.float64).map(kind)


def _whole(formula: Callable[[Value], Value]) -> Callable[..., Value]:
    return lambda x: formula(x.to(torch.float64)).to(torch.int64)


# By the name of SymPy's or PyTorch's class. The operands have one type.
_FORMULAS: dict[str, Callable[..., Value]] = {
    **{name: _folded(name.lower()) for name in ("Add", "Mul", "Max", "Min", "And", "Or")},
    **dict.fromkeys(["Pow", "FloatPow", "PowByNatural"], _folded("pow")),
    **dict.fromkeys(["FloorDiv", "CleanDiv"], _folded("floor_div")),
    **dict.fromkeys(["Mod", "PythonMod"], _folded("floor_mod")),
    **dict.fromkeys(
        ["IntTrueDiv", "FloatTrueDiv"], lambda x, y: x.to(torch.float64) / y.to(torch.float64)
    ),
    "Equality": _folded("eq"),
    "Unequality": _folded("ne"),
    "LessThan": operator.le,
    "StrictLessThan": operator.lt,
    "GreaterThan": operator.ge,
    "StrictGreaterThan": operator.gt,
    "Not": operator.invert,
    "Abs": lambda x: x.map("abs"),
    "ToFloat": lambda x: x.to(torch.float64),
    "TruncToInt": _whole(lambda x: x),
    "FloorToInt": _whole(lambda x: x.map("floor")),
    "CeilToInt": _whole(lambda x: -(-x).map("floor")),
    "RoundToInt": _whole(lambda x: x.map("round")),
    **{
        f"OpaqueUnaryFn_{name}": _function(name)
        for name in ("sqrt", "exp", "log", "log2", "sin", "cos", "tanh", "asin", "acos", "atan")
    },
}


class _GivenSizes(SizeNumbers):
    """Only the symbols that a call's arguments give can be sizes."""

    def __init__(self, builder: _native.Builder) -> None:
        super().__init__(builder)
        self.given: set[str] = set()

    def define(self, symbol: sympy.Symbol, size: Size) -> None:
        self._numbers[symbol] = self.of(size)
        self.given.add(symbol.name)

    def _make(self, size: Size) -> int:
        if isinstance(size, sympy.Symbol) and size.name not in self.given:
            raise UnsupportedError(
                "a size or position depends on a tensor's contents, other than an input's item()"
            )
        return super()._make(size)


class ModuleBuilder(Builder):
    sizes: _GivenSizes

    def __init__(self, name: str) -> None:
        super().__init__(checks=True, name=name)
        self.sizes = _GivenSizes(self._native)
        self.numbers: dict[str, Value] = {}
        """For the name of each symbol that is no size, the scalar that it was read from."""
        self.unless: Value | None = None
        """Where this scalar is true, the ops that are being built are in a branch not taken."""
        self._names: set[str] = set()

    def unused(self, name: str) -> str:
        unique, count = name, 1
        while unique in self._names:
            unique, count = f"{name}_{count}", count + 1
        self._names.add(unique)
        return unique

    def _declared(self, name: str, dtype: torch.dtype, shape: Shape) -> Any:
        return self.unused(name), ELEMENT_TYPES[dtype], self.sizes.of_all(shape), ""

    def input(self, name: str, dtype: torch.dtype, shape: Shape) -> Value:
        number = self._native.input(self._declared(name, dtype, shape), ())
        return Value(self, number, dtype, shape, tuple(range(len(shape))))

    def size_input(self, name: str, size: Size) -> None:
        self._native.size_input(self.unused(name), self.sizes.of(size))

    def parameter(self, name: str, tensor: torch.Tensor) -> Value:
        check_tensor(tensor)
        if type(tensor.data) is not torch.Tensor:
            raise UnsupportedError(f"{name} is a {type(tensor).__name__}, and no plain tensor")
        dtype, shape = tensor.dtype, tuple(tensor.shape)
        if tensor.numel() == 0:
            return self.cast(0, dtype).expand(shape)
        *_, elements = elements_of(tensor.detach().cpu())
        number = self._native.parameter(self._declared(name, dtype, shape), elements)
        return Value(self, number, dtype, shape, tuple(range(len(shape))))

    def is_size(self, number: sympy.Basic) -> bool:
        """Whether a call knows the number before it runs, by a formula for sizes."""
        try:
            self.sizes.of(number)
        except UnsupportedError:
            return False
        return True

    def _run_time_scalar(self, number: sympy.Basic) -> Value:
        if isinstance(number, sympy.Symbol) and number.name in self.numbers:
            return self.numbers[number.name]
        if isinstance(number, sympy.logic.boolalg.BooleanAtom):
            return self.cast(bool(number), torch.bool)
        if not number.free_symbols:
            return self.cast(number, torch.int64 if number.is_integer else torch.float64)
        if number.is_Symbol or (getattr(number, "is_integer", False) and self.is_size(number)):
            like = Value(self, 0, torch.int64, (), ())
            return self.primitive("size", [], like, value=self.sizes.of(number))
        formula = _FORMULAS.get(type(number).__name__)
        if formula is None:
            raise UnsupportedError(f"opweld has no formula for the number {number}")
        operands = [self._run_time_scalar(x) for x in number.args]
        dtype = functools.reduce(torch.promote_types, (x.dtype for x in operands))
        if number.is_Pow and not number.is_integer:
            dtype = torch.float64
        return formula(*(x.to(dtype) for x in operands))

    def holds(self, condition: sympy.Basic) -> Value:
        return self._run_time_scalar(sympy.sympify(condition))

    def forbid(self, condition: Value, message: str = "") -> None:
        super().forbid(condition & ~self.unless if self.unless else condition, message)

    def finish_module(
        self, outputs: Sequence[tuple[str, Value | int]], updates: Sequence[tuple[Value, Value]]
    ) -> _native.Graph:
        """An update is an input's new value and the input. An output may be the number of one."""
        returned = sorted({x for _, x in outputs if isinstance(x, int)})
        if returned:
            # After an `Assign`, its operands stand for the updated input. No other result may.
            outputs = [(name, x if isinstance(x, int) else x.map("copy")) for name, x in outputs]
            inputs = {target for _, target in updates}
            values = [x for x, _ in updates]
            updates = [
                (x.map("copy") if x in inputs or values.count(x) > 1 else x, target)
                for x, target in updates
            ]
        assigned = {
            k: self._native.op("Assign", [x.number for x in updates[k][::-1]], {}, (), (), "")[0]
            for k in returned
        }
        results = [
            (assigned[x] if isinstance(x, int) else x.number, self.unused(name), 0)
            for name, x in outputs
        ]
        others = [update for k, update in enumerate(updates) if k not in assigned]
        return self._native.finish(results + [(x.number, "", y.number) for x, y in others])
