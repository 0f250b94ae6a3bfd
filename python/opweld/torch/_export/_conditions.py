"""What a call's sizes must meet for the traced graph to be the model: its ranges and guards.

PyTorch traces as if no size were 0 or 1. `_small_sizes.py` decides about those.
"""

from __future__ import annotations

import contextlib
import dataclasses
import inspect
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import sympy
import torch
from torch.export import ExportedProgram
from torch.fx.experimental import _config as shapes_config
from torch.utils._sympy.numbers import int_oo
from torch.utils._sympy.value_ranges import ValueRanges, bound_sympy

from opweld.torch._export._module_builder import ModuleBuilder
from opweld.torch._export._places import is_models_code
from opweld.torch._releases import maximum, minimum
from opweld.torch._sizes import UnsupportedError, plain

# PyTorch's lower bound for a size of which it knows nothing.
_ASSUMED_LOWEST = 2


@dataclasses.dataclass(frozen=True)
class RunTimeSize:
    symbol: sympy.Symbol
    name: str
    """That of its `Dim`, or else one such as "tokens.shape[1]"."""
    example: int | None
    is_named: bool = False


def _is_about_strides(guard: sympy.Basic) -> bool:
    """An op asks whether sizes differ only to choose strides, which a module has no use for."""
    if isinstance(guard, sympy.Or | sympy.And):
        return any(map(_is_about_strides, guard.args))
    if isinstance(guard, sympy.StrictGreaterThan | sympy.StrictLessThan):
        return guard.lts in (0, 1)
    return isinstance(guard, sympy.Ne)


def _is_of_op_on_strides(guard: Any) -> bool:
    place = guard.sloc.framework_loc
    if is_models_code(getattr(place, "filename", inspect.getfile(torch))):
        return False
    return "contiguous" in getattr(place, "name", "") or _is_about_strides(guard.expr)


def with_values(expression: sympy.Basic, values: Mapping[sympy.Symbol, Any]) -> Any:
    """NaN where it has no meaning, as after a division by zero."""
    try:
        return sympy.sympify(expression.xreplace(values))
    except (AssertionError, ZeroDivisionError):
        return sympy.nan


def _only_excludes_small_sizes(guard: sympy.Basic) -> bool:
    large = {x: sympy.Dummy(integer=True, nonnegative=True) + 2 for x in guard.free_symbols}
    return bool(guard.xreplace(large) == sympy.true)


def _tidy(condition: sympy.Basic) -> sympy.Basic:
    """An inequality of integers as a ≤ b or a ≥ b, without negative terms."""
    if not hasattr(condition, "lts") or not all(side.is_integer for side in condition.args):
        return condition
    slack = sympy.expand(condition.gts - condition.lts - int(condition.rel_op in ("<", ">")))
    low = -sympy.Add(*(x for x in sympy.Add.make_args(slack) if x.could_extract_minus_sign()))
    high = slack + low
    return sympy.Ge(high, low) if low.is_number else sympy.Le(low, high)


class Conditions:
    def __init__(self, program: ExportedProgram, environment: Any, builder: ModuleBuilder) -> None:
        self.sizes: dict[str, RunTimeSize] = {}
        """By the name of the symbol."""
        self._program, self._environment, self._builder = program, environment, builder
        self._required: dict[sympy.Basic, None] = {}
        # PyTorch may have concluded them from another assertion.
        self._asserted_bounds: list[sympy.Le] = []

    @contextlib.contextmanager
    def keeping_sizes_open(self) -> Iterator[None]:
        """Refuses an op whose decomposition has fixed a run-time size."""
        if not self.sizes:
            yield
            return
        count = len(self._environment.guards)
        is_small = any(size.example in (0, 1) for size in self.sizes.values())
        with shapes_config.patch(backed_size_oblivious=is_small):  # type: ignore[attr-defined]
            yield
        for guard in self._environment.guards[count:]:
            for symbol in guard.expr.free_symbols:
                if symbol.name in self.sizes and self._environment.replace(symbol).is_number:
                    raise UnsupportedError(f"it needs {self.sizes[symbol.name].name} to be fixed")

    def assume_not_negative(self, symbol: sympy.Symbol) -> None:
        """A call refuses a negative size."""
        ranges = self._environment.var_to_range
        ranges[symbol] &= ValueRanges(0, int_oo)

    def own(self, expression: sympy.Basic) -> sympy.Basic:
        """In terms of the symbols that the builder knows."""
        expression = self._environment.replace(expression)
        symbols = [x for x in expression.free_symbols if x.name in self.sizes]
        return expression.xreplace({x: self.sizes[x.name].symbol for x in symbols})

    def describe(self, expression: sympy.Basic) -> str:
        if isinstance(expression, sympy.core.relational.Relational):
            left, right = map(self.describe, expression.args)
            return f"{left} {expression.rel_op} {right}"
        names = {
            x.symbol: sympy.Symbol(x.name, **x.symbol.assumptions0) for x in self.sizes.values()
        }
        return str(expression.xreplace(names))

    def require(self, condition: sympy.Basic, reason: str = "") -> None:
        """Makes each call check it."""
        condition = _tidy(condition)
        if condition == sympy.true or condition in self._required:
            return
        if isinstance(condition, sympy.And):
            for part in condition.args:
                self.require(part, reason)
            return
        self._required[condition] = None
        message = f"the model was exported for {self.describe(condition)}{reason}"
        builder = self._builder
        is_relation = isinstance(condition, sympy.core.relational.Relational)
        sides = list(map(plain, condition.args))
        if not is_relation or builder.unless or not all(map(builder.is_size, sides)):
            builder.forbid(~builder.holds(condition), message)
        elif isinstance(condition, sympy.Eq):
            builder.require(sides[0], sides[1], message)
            builder.require(sides[1], sides[0], message)
        elif isinstance(condition, sympy.Ne):
            builder.require(1, plain(maximum(sides[0] - sides[1], sides[1] - sides[0])), message)
        else:
            builder.require(plain(condition.lts), plain(condition.gts), message)

    def with_known_sign(self, position: Any) -> Any:
        """A position such as `length - count` must keep the sign that it has in the examples."""
        if not isinstance(position, sympy.Basic) or position.is_negative is not None:
            return position
        known = [size for size in self.sizes.values() if size.example is not None]
        example = sympy.sympify(position.xreplace({x.symbol: x.example for x in known}))
        if example.free_symbols:
            return position
        self.require(position < 0 if example < 0 else position >= 0)
        return minimum(position, -1) if example < 0 else maximum(position, 0)

    def assert_(self, condition: sympy.Basic, message: str) -> None:
        """An assertion in the graph."""
        condition = _tidy(self.own(condition))
        is_bound = isinstance(condition, sympy.Le) and condition.gts.is_Integer
        if any(x.name in self._builder.numbers for x in condition.free_symbols):
            self._builder.forbid(~self._builder.holds(condition), message)
        elif is_bound and str(condition.lts) in self.sizes and not self._builder.unless:
            self._asserted_bounds.append(condition)
        else:
            self.require(condition)

    def admit(self, values: Mapping[sympy.Symbol, int]) -> bool:
        """Whether a call with these sizes meets all that has been required so far."""
        return all(with_values(x, values) not in (sympy.false, sympy.nan) for x in self._required)

    def require_ranges_and_guards(
        self, inputs: Sequence[Any], branches: Sequence[sympy.Basic]
    ) -> None:
        """`inputs` are the model's own, as they were traced. `branches` are its `Trace`'s."""
        if not self.sizes and not self._builder.numbers:
            return
        is_loaded = self._recover_guards(inputs)
        guards = [_tidy(self.own(guard.expr)) for guard in self._environment.guards]
        guards += self._required
        for bound in self._asserted_bounds:
            if not self._is_excluded(self.sizes[bound.lts.name], bound.gts + 1, guards):
                self.require(bound)
        for symbol, bounds in self._program.range_constraints.items():
            if (size := self.sizes.get(getattr(symbol, "name", ""))) is None:
                continue
            low, high = bounds.lower, bounds.upper
            is_assumed = low == _ASSUMED_LOWEST or self._is_excluded(size, low - 1, guards)
            if low > 0 and (size.is_named or not is_assumed):
                self.require(size.symbol >= low)
            if high.is_Integer and (size.is_named or not self._is_excluded(size, high + 1, guards)):
                self.require(size.symbol <= high)
        # A guard names only the first who asked.
        asked = set(map(self.own, branches))
        for guard in list(self._environment.guards):
            condition = self.own(guard.expr)
            if is_loaded or condition in asked or not _is_of_op_on_strides(guard):
                self._require_guard(condition)

    def assumed_range(self, size: RunTimeSize) -> Any:
        ranges = self._environment.var_to_range
        return next(ranges[symbol] for symbol in ranges if symbol.name == size.symbol.name)

    def _is_excluded(self, size: RunTimeSize, value: Any, guards: Sequence[sympy.Basic]) -> bool:
        """Whether a guard has set this bound, as `past + count <= 16` gives `past <= 14`.

        That takes every other size to be at least 2, so a call had better check the guard itself.
        """

        def fails(guard: sympy.Basic) -> bool:
            rest = with_values(guard, {size.symbol: value})
            others = [self.sizes.get(symbol.name) for symbol in rest.free_symbols]
            if not hasattr(rest, "lts") or None in others:
                return bool(rest == sympy.false)
            ranges = {x.symbol: self.assumed_range(x) for x in others if x}
            return bool(bound_sympy(rest.gts - rest.lts, ranges).upper < 0)

        return bool(value.is_Integer) and any(
            fails(part)
            for guard in guards
            if size.symbol in guard.free_symbols
            for part in map(_tidy, sympy.And.make_args(guard))
        )

    def _require_guard(self, condition: sympy.Basic) -> None:
        is_of_sizes = all(x.name in self.sizes for x in condition.free_symbols)
        if not (is_of_sizes and _only_excludes_small_sizes(condition)):
            self.require(condition)

    def _recover_guards(self, inputs: Sequence[Any]) -> bool:
        """A program from a file has its guards only as code. Running that makes them again."""
        if not getattr(self._program, "_guards_code", None) or self._environment.tracked_fakes:
            return False
        check = getattr(self._program.module(), "_guards_fn", None)
        if check is not None:
            check(*inputs)
        return True
