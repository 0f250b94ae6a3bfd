"""Finds out whether a traced graph holds for sizes of 1 and 0, which PyTorch assumes away.

It leaves no record of a branch on such a size, nor of a shape that is different then. So PyTorch
runs the graph at those sizes, and the model too if it is at hand. A call fails where they disagree.
Such a trial also finds state in a model's Python attributes.
"""

from __future__ import annotations

import collections
import itertools
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeAlias

import sympy
import torch
from torch.export import ExportedProgram
from torch.fx import Node
from torch.utils import _pytree as pytree

from opweld.torch._decompositions import op_name, tensors_in, traced
from opweld.torch._export._conditions import Conditions, RunTimeSize, with_values
from opweld.torch._export._places import place_of
from opweld.torch._export._signature import Signature
from opweld.torch._export._trace import Trace, keeping_attributes
from opweld.torch._sizes import UnsupportedError, plain, shape_of

Sizes: TypeAlias = Mapping[sympy.Symbol, int]

# Of more sizes, only those that are equal in the examples are tried, together.
_MAX_SINGLE_TRIALS = 6


def _evaluate(size: Any, sizes: Sizes) -> Any:
    """None if it depends on data."""
    if not isinstance(size, sympy.Basic):
        return size
    value = with_values(size, sizes)
    return int(value) if value.is_Integer else None


class _OtherShapeError(Exception):
    pass


class _ShapeChecker(torch.fx.Interpreter):
    def __init__(self, program: ExportedProgram, sizes: Sizes) -> None:
        super().__init__(program.graph_module)
        self.extra_traceback = False
        self._sizes = sizes
        self._values: dict[Any, Any] = {}

    def _value(self, size: Any) -> Any:
        if size not in self._values:
            self._values[size] = _evaluate(size, self._sizes)
        return self._values[size]

    def run_node(self, node: Node) -> Any:
        result, fake = super().run_node(node), node.meta.get("val")
        if isinstance(fake, torch.SymInt):
            forms = [((plain(fake),), (result,))]
        else:
            pairs = zip(tensors_in(fake), tensors_in(result), strict=False)
            forms = [(shape_of(x), tuple(y.shape)) for x, y in pairs]
        for expected, found in forms if node.op == "call_function" else ():
            values = tuple(map(self._value, expected))
            if None not in values and values != found:
                raise _OtherShapeError(
                    f"{op_name(node.target)} {place_of(node)} gives another shape"
                )
        return result


def _cut(example: Any, fake: Any, number: Any, sizes: Sizes) -> Any:
    """An input of these sizes. Equal numbers, as in an empty cache, would hide a difference."""
    number = _evaluate(number, sizes)
    if not isinstance(fake, torch.Tensor):
        return example if number is None else number
    shape = [_evaluate(size, sizes) for size in shape_of(fake)]
    if not isinstance(example, torch.Tensor):
        example = torch.zeros(shape, dtype=fake.dtype, device=fake.device)
    x = example.detach()[tuple(map(slice, shape))].clone(memory_format=torch.contiguous_format)
    if x.is_floating_point() and not x.any():
        x.copy_(torch.randn(x.shape, generator=torch.Generator().manual_seed(0), device="cpu"))
    return x if number is None else x.fill_(number)


def _agree(x: Any, y: Any) -> bool:
    """Eager may take other kernels, so floats need only half of their digits."""
    if not (isinstance(x, torch.Tensor) and isinstance(y, torch.Tensor)):
        return type(x) is type(y) and x == y
    if x.shape != y.shape or not x.is_floating_point():
        return torch.equal(x, y)
    tolerance = torch.finfo(x.dtype).eps ** 0.5
    x, y = (z.double().nan_to_num(0, 0, 0) for z in (x, y))
    return bool((x - y).norm() <= tolerance * y.norm())


def _all_agree(xs: list[Any], ys: list[Any]) -> bool:
    return len(xs) == len(ys) and all(map(_agree, xs, ys))


def _attempt(run: Callable[[list[Any]], Any], inputs: list[Any]) -> list[Any] | None:
    """The outputs and the inputs afterwards, or None if these inputs are refused."""
    inputs = [x.clone() if isinstance(x, torch.Tensor) else x for x in inputs]
    try:
        return [*pytree.tree_leaves(run(inputs)), *inputs]
    except (_OtherShapeError, MemoryError):
        raise
    except Exception:
        return None


class _Trials:
    def __init__(
        self, signature: Signature, model: torch.nn.Module | None, conditions: Conditions
    ) -> None:
        self._signature, self._model, self._conditions = signature, model, conditions
        self._program = signature.program
        self._examples = {x.symbol: x.example for x in conditions.sizes.values()}
        self._objections = {tuple(self._examples.values()): ""}

    def objection(self, small: Sizes) -> str:
        """What goes wrong if these sizes replace the examples'. Empty if nothing does."""
        key = tuple(small.get(symbol, example) for symbol, example in self._examples.items())
        sizes = {x: n for x, n in zip(self._examples, key, strict=True) if n is not None}
        if not self._conditions.admit(sizes):
            return ""
        if key not in self._objections:
            self._objections[key] = self._compare(sizes)
        return self._objections[key]

    def _inputs(self, sizes: Sizes) -> list[Any]:
        signature = self._signature
        known = zip(
            signature.examples(), signature.traced_inputs(), signature.numbers(), strict=True
        )
        return [_cut(*x, sizes) for x in known]

    def _run_model(self, inputs: list[Any]) -> Any:
        args, kwargs = pytree.tree_unflatten(inputs, self._program.call_spec.in_spec)
        return self._model(*args, **kwargs)  # type: ignore[misc]

    def _attempt_model(self, inputs: list[Any], count: int = 1) -> list[list[Any] | None]:
        assert self._model is not None
        with keeping_attributes(self._model):
            return [_attempt(self._run_model, inputs) for _ in range(count)]

    def has_state(self) -> bool:
        """Whether a second call of the model on the examples differs from the first."""
        sizes = {x: n for x, n in self._examples.items() if n is not None}
        first, second = self._attempt_model(self._inputs(sizes), 2)
        return first is not None and (second is None or not _all_agree(first, second))

    def _compare(self, sizes: Sizes) -> str:
        inputs = self._inputs(sizes)

        def run_graph(inputs: list[Any]) -> Any:
            return _ShapeChecker(self._program, sizes).run(*self._signature.with_weights(inputs))

        try:
            found = _attempt(run_graph, inputs)
        except _OtherShapeError as error:
            return str(error)
        # What the graph refuses, the module refuses too.
        if found is None or self._model is None:
            return ""
        if (expected := self._attempt_model(inputs)[0]) is None:
            return "the model raises an error"
        if _all_agree(found, expected):
            return ""
        return "the model's code takes another branch than it did for the examples"

    def try_other_side(self, branch: sympy.Basic) -> None:
        """A call must take the examples' side of a branch, if the other side makes a difference."""
        examples = {x: n for x, n in self._examples.items() if n}
        symbols = list(filter(branch.has, examples))
        if set(symbols) != branch.free_symbols or len(symbols) > _MAX_SINGLE_TRIALS:
            return
        ones = {x: 1 for x in examples if self._conditions.admit({x: 1})}
        choices = [(1, min(2, examples[x]), examples[x]) for x in symbols]
        for values in itertools.product(*choices):
            small = dict(zip(symbols, values, strict=True))
            is_admitted = self._conditions.admit(small)
            if is_admitted and with_values(branch, small) == sympy.false:
                if found := next(filter(self.objection, (small, ones | small)), None):
                    self.exclude(found, branch)
                return

    def exclude(self, small: Sizes, condition: sympy.Basic | None = None) -> None:
        """Without a `condition`, a call is refused for just these sizes."""
        values = " and ".join(f"{self._conditions.describe(x)} is {n}" for x, n in small.items())
        reason = f"when {values}, {self.objection(small)}"
        if condition is None:
            condition = sympy.Add(*small) >= sum(small.values()) + 1
        self._conditions.require(condition, f": {reason}")
        if 0 not in small.values():
            warnings.warn(f"opweld: a call will be refused {reason}", stacklevel=7)


def _leave_no_results(program: ExportedProgram, sizes: Sizes) -> bool:
    outputs = tensors_in(traced(program.graph.output_node().args))
    return bool(outputs) and all(0 in (_evaluate(n, sizes) for n in shape_of(x)) for x in outputs)


def _groups(sizes: Sequence[RunTimeSize]) -> list[list[sympy.Symbol]]:
    """Sizes that are equal in the examples may have to be, though the graph does not say so."""
    groups = collections.defaultdict(list)
    for size in sizes:
        groups[size.example].append(size.symbol)
    return list(groups.values())


def refuse_state(signature: Signature, trace: Trace, conditions: Conditions) -> None:
    """An attribute that a call assigns may only spare the next one some work."""
    if trace.assigned and _Trials(signature, trace.model, conditions).has_state():
        names = ", ".join(sorted(trace.assigned))
        raise UnsupportedError(
            f"a call assigns to {names}, and the next gives other results; a module has no state"
        )


def exclude_wrong_small_sizes(signature: Signature, trace: Trace, conditions: Conditions) -> None:
    trials = _Trials(signature, trace.model, conditions)
    sizes = [size for size in conditions.sizes.values() if size.example]
    groups = _groups(sizes)
    parts = [[size.symbol] for size in sizes] if len(sizes) <= _MAX_SINGLE_TRIALS else groups

    def try_out(small: Sizes) -> None:
        if _leave_no_results(signature.program, small) or not trials.objection(small):
            return
        for part in parts:
            others = {symbol: n for symbol, n in small.items() if symbol not in part}
            small = others if others and trials.objection(others) else small
        trials.exclude(small)

    for branch in trace.branches:
        trials.try_other_side(conditions.own(branch))
    for size in sizes:
        # From `n - 1 != 1`, which only concerned strides, PyTorch concludes that n is at least 3.
        if conditions.assumed_range(size).lower > 2:
            try_out({size.symbol: 2})
    for group in *parts, *groups:
        try_out(dict.fromkeys(group, 1))
    ones = {size.symbol: 1 for size in sizes if conditions.admit({size.symbol: 1})}
    try_out(ones)
    for group in *parts, *groups:
        try_out(dict.fromkeys(group, 0))
        try_out(ones | dict.fromkeys(group, 0))
