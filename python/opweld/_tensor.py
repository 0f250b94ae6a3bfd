"""A value in a `Graph`, with Python's operators as short forms of the ops."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NoReturn, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from opweld._errors import Error
from opweld._indexing import Basic, Index, subscript, with_slice

if TYPE_CHECKING:
    from opweld._graph import Graph

Size: TypeAlias = int | str
Operand: TypeAlias = "Tensor | ArrayLike"
Axes: TypeAlias = int | Sequence[int] | None


def _operator(op: str, reflected: bool = False) -> Callable[[Tensor, Operand], Tensor]:
    def method(self: Tensor, other: Operand) -> Tensor:
        if other is None or isinstance(other, str):
            return NotImplemented  # type: ignore[no-any-return]
        return self._graph._apply(op, *((other, self) if reflected else (self, other)))

    return method


def _comparison(op: str) -> Callable[[Tensor, Operand], Tensor]:
    compare = _operator(op)

    def method(self: Tensor, other: Operand) -> Tensor:
        # Beside narrow integers a float would be rounded to float32, perhaps onto one of them.
        is_exact = type(other) is float and self._is_integral()
        return compare(self, np.array(other) if is_exact else other)

    return method


class Tensor:
    """An input of a `Graph`, or the output of one of its ops."""

    __module__ = "opweld"
    # Makes NumPy leave `array + tensor` to this class.
    __array_ufunc__ = None

    def __init__(self, graph: Graph, value: int, format: str = "") -> None:
        """`value` is its number in the graph's builder. Ops take it in `format`, if any."""
        self._graph, self._value, self._format = graph, value, format
        self._name, self._dtype, self._shape = graph._live_builder().describe(value)

    @property
    def graph(self) -> Graph:
        return self._graph

    @property
    def name(self) -> str:
        return self._name

    @property
    def dtype(self) -> str:
        return self._dtype

    @property
    def shape(self) -> tuple[Size, ...]:
        """A size that a call decides is a name, or a formula of names."""
        return self._shape

    @property
    def ndim(self) -> int:
        return len(self._shape)

    def assign(self, value: Operand) -> Tensor:
        """Overwrites it, and for an input the caller's array. Later ops read the new value."""
        value = self._of_own_type(value)
        if value.shape != self.shape and not (self.ndim == 0 and value.shape == (1,)):
            value = value.broadcast_to(self.shape)
        return self._graph._apply("Assign", self, value)

    def _of_own_type(self, value: Operand) -> Tensor:
        if not isinstance(value, Tensor):
            value = self._graph.constant(value, self.dtype)
        return value if value.dtype == self.dtype else value.astype(self.dtype)

    def astype(self, dtype: DTypeLike) -> Tensor:
        return self._graph._apply("Cast", self, dst_type=dtype)

    def reshape(self, *shape: Size | Sequence[Size]) -> Tensor:
        """One size may be -1."""
        is_packed = len(shape) == 1 and isinstance(shape[0], list | tuple | np.ndarray)
        return self._graph._apply("Reshape", self, shape=shape[0] if is_packed else shape)

    def broadcast_to(self, shape: Sequence[Size]) -> Tensor:
        return self._graph._apply("BroadcastTo", self, shape=shape)

    def transpose(self, *axes: int | Sequence[int]) -> Tensor:
        """Without axes, it reverses them."""
        is_packed = len(axes) == 1 and isinstance(axes[0], list | tuple)
        perm = axes[0] if is_packed else axes or list(reversed(range(self.ndim)))
        return self._graph._apply("Transpose", self, perm=perm)

    @property
    def T(self) -> Tensor:
        return self.transpose()

    def _reduce(self, op: str, axis: Axes, keepdims: bool) -> Tensor:
        if isinstance(axis, list | tuple) and not axis:
            return +self
        axes = [] if axis is None else axis
        result = self._graph._apply(op, self, axis=axes, keep_dims=keepdims)
        is_scalar = self.ndim == 0 or (not keepdims and np.size(axes) in (0, self.ndim))
        return result.reshape(()) if is_scalar and result.ndim else result

    def sum(self, axis: Axes = None, keepdims: bool = False) -> Tensor:
        return self._reduce("ReduceSum", axis, keepdims)

    def mean(self, axis: Axes = None, keepdims: bool = False) -> Tensor:
        return self._inexact()._reduce("ReduceMean", axis, keepdims)

    def max(self, axis: Axes = None, keepdims: bool = False) -> Tensor:
        return self._reduce("ReduceMax", axis, keepdims)

    def min(self, axis: Axes = None, keepdims: bool = False) -> Tensor:
        return self._reduce("ReduceMin", axis, keepdims)

    def _as_stored(self) -> Tensor:
        """The same tensor for an op that takes only DefaultFormat. No data moves."""
        return Tensor(self._graph, self._value, "DefaultFormat")

    def _is_integral(self) -> bool:
        return "int" in self.dtype or self.dtype == "bool"

    def _inexact(self) -> Tensor:
        return self * 1.0 if self._is_integral() else self

    def _divide(self, a: Operand, b: Operand) -> Tensor:
        """RealDiv of two integers would round."""
        other = b if a is self else a
        dtype = other.dtype if isinstance(other, Tensor) else np.asarray(other).dtype.name
        if "int" in dtype or dtype == "bool":
            a, b = (self._inexact(), b) if a is self else (a, self._inexact())
        return self._graph._apply("RealDiv", a, b)

    def __getitem__(self, key: Index | tuple[Index, ...]) -> Tensor:
        """NumPy's basic indexing, in which one index may be a tensor or an array of integers."""
        return subscript(self, key)

    def __setitem__(self, key: Basic | tuple[Basic, ...], value: Operand) -> None:
        """As `assign`, for what basic indexing picks. Only that part of an input is written."""
        if key is not ... and not (isinstance(key, slice) and key == slice(None)):
            value = with_slice(self, key, self._of_own_type(value))
        self.assign(value)

    def __bool__(self) -> NoReturn:
        raise Error("a tensor has no truth value while the graph is built; use the op Select")

    def __iter__(self) -> NoReturn:
        raise TypeError(f"{self!r} is one tensor, and cannot be unpacked")

    def __repr__(self) -> str:
        return f"<opweld.Tensor {self.name}: {self.dtype}[{', '.join(map(str, self.shape))}]>"

    def __hash__(self) -> int:
        return id(self)

    def __pos__(self) -> Tensor:
        """A copy, which a later assignment to this tensor leaves alone."""
        return self.astype(self.dtype)

    def __invert__(self) -> Tensor:
        return self._graph._apply("Invert", self)

    def __truediv__(self, other: Operand) -> Tensor:
        return self._divide(self, other)

    def __rtruediv__(self, other: Operand) -> Tensor:
        return self._divide(other, self)

    def __neg__(self) -> Tensor:
        return self._graph._apply("Neg", self)

    def __abs__(self) -> Tensor:
        return self._graph._apply("Abs", self)

    __add__, __radd__ = _operator("Add"), _operator("Add", reflected=True)
    __sub__, __rsub__ = _operator("Sub"), _operator("Sub", reflected=True)
    __mul__, __rmul__ = _operator("Mul"), _operator("Mul", reflected=True)
    __floordiv__, __rfloordiv__ = _operator("FloorDiv"), _operator("FloorDiv", reflected=True)
    __mod__, __rmod__ = _operator("FloorMod"), _operator("FloorMod", reflected=True)
    __pow__, __rpow__ = _operator("Pow"), _operator("Pow", reflected=True)
    __matmul__, __rmatmul__ = _operator("MatMul"), _operator("MatMul", reflected=True)
    __lt__, __le__ = _comparison("Less"), _comparison("LessEqual")
    __gt__, __ge__ = _comparison("Greater"), _comparison("GreaterEqual")
    __eq__, __ne__ = _comparison("Equal"), _comparison("NotEqual")  # type: ignore[assignment]
    __and__, __rand__ = _operator("BitwiseAnd"), _operator("BitwiseAnd", reflected=True)
    __or__, __ror__ = _operator("BitwiseOr"), _operator("BitwiseOr", reflected=True)
    __xor__, __rxor__ = _operator("BitwiseXor"), _operator("BitwiseXor", reflected=True)
    __lshift__, __rlshift__ = _operator("LeftShift"), _operator("LeftShift", reflected=True)
    __rshift__, __rrshift__ = _operator("RightShift"), _operator("RightShift", reflected=True)
