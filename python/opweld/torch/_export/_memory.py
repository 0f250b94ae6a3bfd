"""Tensors as a program sees them: a write to one shows in all that share its memory."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import torch

from opweld.torch import _table
from opweld.torch._call import Call
from opweld.torch._decompositions import fit
from opweld.torch._export._rows import ROWS, SHORTCUTS
from opweld.torch._sizes import UnsupportedError, plain, product, shape_of
from opweld.torch._value import Value

aten = torch.ops.aten


def row_major(x: Value) -> Value:
    """The compiler chooses layouts. Eager's would make the order of a sum depend on sizes of 1."""
    return x.reorder(tuple(range(x.rank)))


def apply_row(op: Any, call: Call, args: Sequence[Any], kwargs: dict[str, Any]) -> list[Value]:
    made = (SHORTCUTS.get(op) or _table.row_of(op, ROWS))(call, *args, **kwargs)
    values = [made] if isinstance(made, Value) else made
    return [row_major(fit(x, fake)) for x, fake in zip(values, call.results, strict=False)]


class Storage:
    """A tensor with memory of its own."""

    def __init__(self, value: Value) -> None:
        self._value = value

    def read(self) -> Value:
        return self._value

    def write(self, value: Value) -> None:
        self._value = value


class Weight:
    """A tensor that cannot change. It is declared only if it is read."""

    def __init__(self, declare: Callable[[], Value], refusal: str) -> None:
        self.read, self._refusal = functools.cache(declare), refusal

    def write(self, value: Value) -> None:
        raise UnsupportedError(self._refusal)


@dataclasses.dataclass
class View:
    """Result number `part` of a row of views."""

    source: Tensor
    op: Any
    call: Call
    args: Sequence[Any]
    """Without the source."""
    kwargs: dict[str, Any]
    part: int
    value: Value
    seen: Value
    """The value of the source that `value` shows."""

    def _of(self, whole: Value, call: Call) -> Value:
        return apply_row(self.op, call, [whole, *self.args], self.kwargs)[self.part]

    def read(self) -> Value:
        if (whole := self.source.read()) is not self.seen:
            self.value, self.seen = self._of(whole, self.call), whole
        return self.value

    def write(self, value: Value) -> None:
        self.source.write(row_major(self._put_back(self.source.read(), value)))

    def _put_back(self, whole: Value, value: Value) -> Value:
        packet, row = self.op.overloadpacket, _table.row_of(self.op, ROWS)
        if row is ROWS[aten.view.default]:
            return value.reshape(whole.shape)
        if packet in (aten.t, aten.transpose):
            return self._of_any(value)
        if packet is aten.permute:
            axes = [axis % value.rank for axis in self.args[0]]
            return value.permute([axes.index(axis) for axis in range(value.rank)])
        if packet in (aten.slice, aten.select):
            write = _table.row_of(getattr(aten, f"{packet.__name__}_scatter").default)
            call = Call(whole.builder, (), self.call.traced[:1])
            written = write(call, whole, value, *self.args, **self.kwargs)
            assert isinstance(written, Value)
            return written
        if row in (ROWS[aten.split.Tensor], ROWS[aten.unbind.int]):
            return self._put_part(whole, value)
        return self._put_elements(whole, value)

    def _of_any(self, x: Value) -> Value:
        """The view of a tensor of another shape or type."""
        made = _table.row_of(self.op, ROWS)(self.call, x, *self.args, **self.kwargs)
        return made if isinstance(made, Value) else made[self.part]

    def _put_part(self, whole: Value, value: Value) -> Value:
        is_unbound = value.rank < whole.rank
        given = self.args[0 if is_unbound else 1 :]
        axis = given[0] if given else self.kwargs.get("dim", 0)
        starts = [0] * whole.rank
        if is_unbound:
            starts[axis], value = self.part, value.reshape(whole.resized(axis, 1))
        else:
            starts[axis] = plain(sum(shape_of(x)[axis] for x in self.call.results[: self.part]))
        return whole.update(value, starts)

    def _put_elements(self, whole: Value, value: Value) -> Value:
        """The same view of the elements' positions says where each one goes."""
        count, flat = [product(whole.shape)], [product(value.shape)]
        positions = self._of_any(whole.builder.iota(tuple(count), 0).reshape(whole.shape))
        written = whole.reshape(count).put(0, positions.reshape(flat), value.reshape(flat))
        return written.reshape(whole.shape)


@dataclasses.dataclass
class Part:
    """One position on the last axis."""

    source: Tensor
    index: int

    def _starts(self, whole: Value) -> list[int]:
        return [0] * (whole.rank - 1) + [self.index]

    def read(self) -> Value:
        whole = self.source.read()
        part = whole.slice(self._starts(whole), whole.resized(-1, 1), [1] * whole.rank)
        return part.reshape(whole.shape[:-1])

    def write(self, value: Value) -> None:
        whole = self.source.read()
        self.source.write(whole.update(value.reshape(whole.resized(-1, 1)), self._starts(whole)))


@dataclasses.dataclass
class Stacked:
    """Tensors of one shape, side by side on a new last axis."""

    parts: Sequence[Tensor]

    def read(self) -> Value:
        values = [x.read() for x in self.parts]
        return values[0].builder.concat([x.reshape([*x.shape, 1]) for x in values], -1)

    def write(self, value: Value) -> None:
        for index, part in enumerate(self.parts):
            part.write(Part(Storage(value), index).read())


@dataclasses.dataclass
class Negated:
    source: Tensor

    def read(self) -> Value:
        return -self.source.read()

    def write(self, value: Value) -> None:
        self.source.write(-value)


Tensor: TypeAlias = Storage | Weight | View | Part | Stacked | Negated
