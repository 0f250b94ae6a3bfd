"""Goes through an exported graph once, and writes each op to a builder."""

from __future__ import annotations

import contextlib
import functools
import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import sympy
import torch
from torch.fx import GraphModule, Node
from torch.fx.node import map_aggregate, map_arg

import opweld
from opweld.torch import _table
from opweld.torch._call import Call
from opweld.torch._decompositions import Slot, check_tensor, leaves, op_name, tensors_in, traced
from opweld.torch._export._complex import Complex, call_complex
from opweld.torch._export._conditions import Conditions
from opweld.torch._export._memory import Storage, Tensor, View, apply_row, row_major
from opweld.torch._export._module_builder import ModuleBuilder
from opweld.torch._export._places import module_path, place_of
from opweld.torch._export._progress import Progress
from opweld.torch._export._rows import ROWS, has_shortcut
from opweld.torch._export._steps import WRITE, Decompositions, as_view, autocast_state, pure_row
from opweld.torch._sizes import SYMBOLIC, UnsupportedError, plain, shape_of, symbols_in
from opweld.torch._value import Value
from opweld.torch._writes import fitted

aten, higher_order = torch.ops.aten, torch.ops.higher_order

ITEMS = aten.item.default, aten._local_scalar_dense.default
_ASSERTIONS = aten._assert_scalar.default, aten._assert_async.default, aten._assert_async.msg
# Out of training, each returns its operand itself.
_DROPOUTS = aten.dropout, aten.feature_dropout, aten.alpha_dropout, aten.feature_alpha_dropout
# The argument that is a position, which counts from the end if it is negative.
_POSITIONS = {
    aten.slice.Tensor: 2,
    aten.select.int: 2,
    aten.slice_scatter.default: 3,
    aten.select_scatter.default: 3,
}


def _has_effect(node: Node) -> bool:
    op = node.target
    if isinstance(op, torch._ops.OpOverload):
        return bool(op._schema.is_mutable) or op in _ASSERTIONS
    return node.op == "output" or isinstance(op, torch._ops.HigherOrderOperator)


def _live_nodes(module: GraphModule) -> list[Node]:
    """The ops on tensors that a result or an effect depends on."""
    live: dict[Node, None] = {}
    for node in reversed(module.graph.nodes):
        if _has_effect(node) or any(user in live for user in node.users):
            live[node] = None
    return [node for node in reversed(live) if node.op == "call_function"]


class Interpreter:
    """What is known of a node is a `Tensor` or `Complex`, a number or expression, or a list."""

    def __init__(
        self, builder: ModuleBuilder, conditions: Conditions, fake_mode: Any, progress: Progress
    ) -> None:
        self._builder, self._conditions, self._progress = builder, conditions, progress
        self._fake_mode = fake_mode
        self._decompositions = Decompositions()
        self._problems: dict[str, None] = {}

    def run(self, module: GraphModule, arguments: Sequence[Any]) -> list[Any]:
        """Gives the outputs, or raises an error that lists all that is missing."""
        results = self._run(module, arguments, is_outermost=True)
        if self._problems:
            count = len(self._problems)
            heading = f"{count} op{'s' * (count > 1)} cannot be exported:"
            raise opweld.UnsupportedError("\n  ".join([heading, *self._problems]))
        return results

    def _run(self, module: GraphModule, arguments: Sequence[Any], is_outermost: bool) -> list[Any]:
        known = dict(zip(module.graph.find_nodes(op="placeholder"), arguments, strict=True))
        for node in module.graph.find_nodes(op="get_attr"):
            known[node] = operator.attrgetter(str(node.target))(module)
        nodes = _live_nodes(module)
        if is_outermost:
            self._progress.begin("translating", len(nodes))
        for node in nodes:
            self._builder.place = module_path(node)
            self._builder.origin = op_name(node.target).removeprefix("aten.")
            try:
                known[node] = self._call(node, *map_arg((node.args, node.kwargs), known.get))
            except (MemoryError, RecursionError):
                raise
            except Exception as error:
                known[node] = self._give_up(node, error)
            self._progress.done += is_outermost
        return list(leaves(map_arg(module.graph.output_node().args[0], known.get)))

    def _give_up(self, node: Node, error: Exception) -> Any:
        """Stand-ins for the results let the ops after it be tried too."""
        reason = str(error).partition("\n")[0]
        if not isinstance(error, UnsupportedError | opweld.Error):
            reason = f"translating it failed: {type(error).__name__}: {reason}"
        self._problems[f"{op_name(node.target)} {place_of(node)}: {reason}"] = None
        self._builder.sizes.given |= symbols_in(leaves(traced((node, node.args))))

        def stand_in(x: Any) -> Any:
            if not isinstance(x, torch.Tensor):
                return plain(x)
            value = self._builder.cast(0, torch.float32)
            with contextlib.suppress(UnsupportedError, KeyError, opweld.Error):
                value = self._builder.input("missing", x.dtype.to_real(), shape_of(x))
            return Complex(Storage(value), Storage(value)) if x.is_complex() else Storage(value)

        return map_aggregate(traced(node), stand_in)

    def _call(self, node: Node, args: Any, kwargs: Any) -> Any:
        op, result = node.target, node.meta.get("val")
        if op is operator.getitem:
            return args[0][args[1]]
        if isinstance(op, torch._ops.HigherOrderOperator):
            return self._call_graph(op, *args)
        if op in ITEMS:
            return self._read_number(args[0].read(), result)
        if op in _ASSERTIONS:
            return self._assert(*args)
        if isinstance(result, (*SYMBOLIC, int, float)):
            return plain(result)
        if not isinstance(op, torch._ops.OpOverload):
            raise UnsupportedError("it is not in the op table")
        fakes = traced((node.args, node.kwargs))
        if any(x.is_complex() for x in tensors_in((fakes, result))):
            results = call_complex(self._builder, self._call_op, op, (args, kwargs), fakes, result)
        else:
            for tensor in tensors_in((fakes, result) if self._problems else result):
                check_tensor(tensor)
            results = self._call_op(op, args, kwargs, fakes, result)
        return results if isinstance(result, list | tuple) else next(iter(results), None)

    def _call_op(self, op: Any, args: Any, kwargs: Any, fakes: Any, result: Any) -> list[Any]:
        if op.overloadpacket in _DROPOUTS and not (args[1] and args[2]):
            return [args[0]]
        if op is WRITE:
            self._write(*args[:2])
            return [args[0]]
        if op.overloadpacket in (aten.squeeze, aten.squeeze_):
            self._require_kept(fakes[0][0], *args[1:])
        if not autocast_state():
            if _table.is_in(ROWS, op) or has_shortcut(op, fakes[0]):
                return self._step(op, args, kwargs, fakes[0], tensors_in(result))
            if pure := pure_row(op, fakes):
                self._write(args[0], self._step(pure, args, kwargs, fakes[0], [result])[0])
                return [args[0]]
        if torch.Tag.inplace_view in op.tags:
            # The graph's later nodes all name this one, and the operand's old shape is kept.
            op = as_view(op)
        with self._fake_mode, self._conditions.keeping_sizes_open():
            decomposition = self._decompositions.find(op, *fakes)
        tensors = [x for x in leaves((args, kwargs)) if isinstance(x, Tensor)]

        def operand(x: object) -> Any:
            return tensors[x.number] if isinstance(x, Slot) else plain(x)

        for step in decomposition.steps:
            args, kwargs = map_aggregate((step.args, step.kwargs), operand)
            if step.op is WRITE:
                self._write(*args)
                continue
            as_traced = map_aggregate(step.args, lambda x: x.fake if isinstance(x, Slot) else x)
            tensors += self._step(step.op, args, kwargs, as_traced, step.results)
        results = map(operand, decomposition.results)
        return list(map(self._as_traced, results, leaves(result)))

    def _require_kept(self, squeezed: torch.Tensor, dims: int | list[int] | None = None) -> None:
        """An axis that `squeeze` has kept must not be 1. A plain symbol gets a trial instead."""
        shape = shape_of(squeezed)
        axes = range(len(shape)) if dims is None else leaves(dims)
        for size in (shape[axis] for axis in axes if shape):
            if not isinstance(size, int | sympy.Symbol):
                self._conditions.require(sympy.Ne(size, 1))

    def _as_traced(self, x: Any, fake: Any) -> Any:
        """A decomposition may have other formulas for the same sizes."""
        if not isinstance(fake, torch.Tensor) or x.read().shape == shape_of(fake):
            return x
        return self._step(aten.view.default, [x], {}, [], [fake])[0]

    def _step(
        self, op: Any, args: Any, kwargs: Any, as_traced: Any, results: Sequence[torch.Tensor]
    ) -> list[Any]:
        call = Call(self._builder, as_traced, results)
        if (k := _POSITIONS.get(op)) and k < len(args):
            args = [*args[:k], self._conditions.with_known_sign(args[k]), *args[k + 1 :]]
        operands, options = map_aggregate((args, kwargs), _value)
        values = apply_row(op, call, operands, options)
        if not _table.is_in(_table.VIEWS, op):
            return list(map(Storage, values))
        return [
            View(args[0], op, call, operands[1:], options, part, value, operands[0])
            for part, value in enumerate(values)
        ]

    def _write(self, target: Tensor, source: Any) -> None:
        old = target.read()
        new = self._builder.cast(_value(source), old.dtype)
        target.write(row_major(fitted(new, old.shape)))

    def _read_number(self, x: Value, number: Any) -> Any:
        if not isinstance(number, SYMBOLIC):
            return number
        x = x.reshape(()).to(torch.float64 if x.dtype.is_floating_point else torch.int64)
        # The traced expression may since have been replaced, by the program's own assertion.
        node: Any = number.node
        for symbol in node._expr.free_symbols:
            if symbol not in node.expr.free_symbols:
                is_other = x.map("ne", plain(number))
                self._builder.forbid(is_other, "a number is not what the program asserts")
            elif symbol.name not in self._builder.sizes.given:
                self._builder.numbers[symbol.name] = x
        return plain(number)

    def _assert(self, condition: Any, message: str = "an assertion fails") -> None:
        if isinstance(condition, Tensor):
            self._builder.forbid(~condition.read().to(torch.bool), message)
        else:
            self._conditions.assert_(sympy.sympify(condition), message)

    def _call_graph(self, op: Any, *args: Any) -> list[Any]:
        run = functools.partial(self._run, is_outermost=False)
        if op is higher_order.wrap_with_set_grad_enabled:
            return run(args[1], args[2:])
        if op is higher_order.wrap_with_autocast:
            with torch.autocast(*args[:4]):
                return run(args[4], args[5:])
        if op is higher_order.cond:
            return self._choose(run, *args)
        raise UnsupportedError("it is not in the op table")

    def _choose(
        self, run: Callable[..., Any], test: Any, first: Any, second: Any, operands: Any
    ) -> list[Any]:
        """Both branches are computed."""
        if isinstance(test, Tensor):
            is_first = test.read().reshape(()).to(torch.bool)
        else:
            is_first = self._builder.holds(test)
        with self._unless(~is_first):
            chosen = list(map(_value, run(first, operands)))
        with self._unless(is_first):
            others = list(map(_value, run(second, operands)))
        pairs = list(zip(chosen, others, strict=True))
        if any(x.shape != y.shape for x, y in pairs):
            raise UnsupportedError("its branches give results of different shapes")
        return [Storage(is_first.where(x, y)) for x, y in pairs]

    @contextlib.contextmanager
    def _unless(self, is_skipped: Value) -> Iterator[None]:
        outer = self._builder.unless
        self._builder.unless = is_skipped | outer if outer else is_skipped
        try:
            yield
        finally:
            self._builder.unless = outer


def _value(x: Any) -> Any:
    return x.read() if isinstance(x, Tensor) else x
