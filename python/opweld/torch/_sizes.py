"""Sizes and strides that are numbers, or expressions over the symbols of a traced graph."""

from __future__ import annotations

import functools
import math
from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

import sympy
import torch
from torch.fx.experimental.symbolic_shapes import statically_known_true
from torch.utils._sympy import functions
from torch.utils._sympy.printers import PythonPrinter

from opweld import _native
from opweld.torch._releases import expression_of, maximum, size_hint

# An int, or an expanded SymPy expression, so that equal polynomials compare equal.
Size: TypeAlias = Any
Shape: TypeAlias = tuple[Size, ...]
# The axes from the outermost in memory to the innermost.
Order: TypeAlias = tuple[int, ...]

SYMBOLIC = (torch.SymInt, torch.SymFloat, torch.SymBool)

# As in opweld_size_operator.
_ADD, _MUL, _DIV, _MIN, _MAX, _SUB = range(6)
_OPERATORS: list[tuple[Any, int]] = [
    (sympy.Add, _ADD),
    (sympy.Mul, _MUL),
    (functions.FloorDiv, _DIV),
    (functions.Min | sympy.Min, _MIN),
    (functions.Max | sympy.Max, _MAX),
]


class UnsupportedError(Exception):
    """Why an op stays with PyTorch, in words for the report."""


@functools.lru_cache(maxsize=4096)
def _expand(expression: sympy.Basic) -> Size:
    if not expression.is_integer:
        return expression
    # gk has no remainder. It must also see no constant in a size that SymPy takes for open.
    for remainder in (functions.Mod, functions.PythonMod):
        expression = expression.replace(remainder, lambda a, b: a - b * functions.FloorDiv(a, b))
    expanded = sympy.expand(expression)
    return int(expanded) if expanded.is_Integer else expanded


def plain(number: Any) -> Any:
    """A Python number for a constant, and a SymPy expression for anything symbolic."""
    if isinstance(number, SYMBOLIC):
        # An int argument's symbol has no sign of its own, but the guards may have given it one.
        node: Any = number.node
        ranges, number = node.shape_env.var_to_range, expression_of(node)
        for symbol in number.free_symbols:
            if symbol.is_integer and not symbol.is_nonnegative and ranges[symbol].lower >= 0:
                signed = sympy.Symbol(symbol.name, integer=True, nonnegative=True)
                number = number.xreplace({symbol: signed})
    return _expand(number) if isinstance(number, sympy.Basic) else number


def product(sizes: Iterable[Size]) -> Size:
    return plain(math.prod(sizes))


def shape_of(tensor: torch.Tensor) -> Shape:
    return tuple(map(plain, tensor.shape))


def strides_of(tensor: torch.Tensor) -> Shape:
    return tuple(map(plain, tensor.stride()))


def symbols_in(value: object) -> set[str]:
    """The names of the symbols in a traced number or tensor."""
    if isinstance(value, torch.Tensor) and value.layout == torch.strided and not value.is_nested:
        value = (*value.shape, *value.stride(), value.storage_offset())
    if isinstance(value, list | tuple):
        return set().union(*map(symbols_in, value))
    return {x.name for x in value.node.expr.free_symbols} if isinstance(value, SYMBOLIC) else set()


def typical(size: int | torch.SymInt) -> int:
    """The value in the traced call. It adds no guard, so it may only steer choices."""
    return size if isinstance(size, int) else size_hint(size, fallback=2)


def typical_bytes(value: object) -> int:
    if isinstance(value, list | tuple):
        return sum(map(typical_bytes, value))
    if isinstance(value, torch.Tensor) and value.layout == torch.strided and not value.is_nested:
        return typical(value.numel()) * value.element_size()
    return 0


def memory_order(tensor: torch.Tensor) -> Order:
    """The axes by falling stride. One that never moves in memory keeps its place."""
    strides = [typical(stride) for stride in tensor.stride()]
    moving = [k for k, size in enumerate(shape_of(tensor)) if size != 1 and strides[k] != 0]
    ordered = iter(sorted(moving, key=lambda axis: -strides[axis]))
    return tuple(next(ordered) if axis in moving else axis for axis in range(len(strides)))


def _if_filled(stride: Size, sizes: Sequence[Any]) -> Size:
    """A size n that may be 0 is max(1, n) in a stride. But an empty tensor needs no strides."""
    if isinstance(stride, int):
        return stride
    open_sizes = [n for n in map(plain, sizes) if not isinstance(n, int)]
    return plain(stride.xreplace({maximum(1, n): n for n in open_sizes}))


def is_packed(sizes: Sequence[Any], strides: Sequence[Any]) -> bool:
    """Whether a tensor's own sizes and strides are row-major, whatever the symbols are."""
    if any(plain(size) == 0 for size in sizes):
        return True
    expected = 1
    for size, stride in zip(reversed(sizes), reversed(strides), strict=True):
        if plain(size) != 1:
            is_next = plain(expected) in (plain(stride), _if_filled(plain(stride), sizes))
            if not is_next and not statically_known_true(stride == expected):
                return False
            expected = expected * size
    return True


def is_dense(tensor: torch.Tensor) -> bool:
    """Whether some order of the axes is row-major."""
    order = memory_order(tensor)
    return is_packed([tensor.size(k) for k in order], [tensor.stride(k) for k in order])


class SizeNumbers:
    """Makes sizes known to a builder of the compiler, which has a number for each."""

    def __init__(self, builder: _native.Builder) -> None:
        self.symbols: dict[int, sympy.Symbol] = {}
        self._builder = builder
        self._numbers: dict[Size, int] = {}

    def of(self, size: Size) -> int:
        if (isinstance(size, int) or size.is_Integer) and size >= 0:
            return int(size)
        if size not in self._numbers:
            self._numbers[size] = self._make(size)
        return self._numbers[size]

    def of_all(self, sizes: Iterable[Size]) -> list[int]:
        return [self.of(size) for size in sizes]

    def _make(self, size: Size) -> int:
        if isinstance(size, int) or size.is_Integer:
            return self._builder.formula(_SUB, 0, -int(size))
        if size.is_Symbol and size.is_integer:
            if not size.is_nonnegative:
                raise UnsupportedError(f"the size {size} may be negative")
            number = self._builder.symbol(f"s{len(self.symbols)}")
            self.symbols[number] = size
            return number
        operands = self.of_all(map(plain, size.args))
        if size.is_Pow and size.exp.is_Integer and size.exp > 0:
            operator, operands = _MUL, operands[:1] * int(size.exp)
        else:
            operator = next((op for kind, op in _OPERATORS if isinstance(size, kind)), -1)
        if operator < 0:
            raise UnsupportedError(f"opweld has no form for the size {size}")
        return functools.reduce(functools.partial(self._builder.formula, operator), operands)


def to_python(size: Size) -> str:
    return PythonPrinter().doprint(size) if isinstance(size, sympy.Basic) else repr(size)
