"""The inputs, weights and outputs of an exported program, as those of a module."""

from __future__ import annotations

import functools
import re
from collections.abc import Hashable, Sequence, Set
from typing import Any

import sympy
import torch
from torch.export import ExportedProgram
from torch.export.graph_signature import InputKind, InputSpec, OutputKind
from torch.fx import Node
from torch.utils import _pytree as pytree
from torch.utils._sympy.functions import FloorDiv

import opweld
from opweld import _native
from opweld.torch import _table
from opweld.torch._decompositions import check_tensor, leaves, traced
from opweld.torch._export._complex import Complex
from opweld.torch._export._conditions import Conditions, RunTimeSize
from opweld.torch._export._interpreter import ITEMS
from opweld.torch._export._memory import Storage, Tensor, Weight
from opweld.torch._export._module_builder import ModuleBuilder
from opweld.torch._releases import size_hint, source_name
from opweld.torch._sizes import Size, UnsupportedError, plain, shape_of, symbols_in
from opweld.torch._value import Value

_NO_STATE = "a module has no state, so call model.eval(), or pass that tensor as an input"


def _type_of(number: Any) -> torch.dtype:
    is_integer = number.is_integer if isinstance(number, sympy.Basic) else isinstance(number, int)
    return torch.int64 if is_integer else torch.float64


def _symbols_of_sizes(program: ExportedProgram) -> set[str]:
    """The symbols in a shape or a position, unlike those that are only numbers in a formula."""
    found: set[str] = set()
    for module in program.graph_module.modules():
        for node in module.graph.nodes:
            values = leaves(node.meta.get("val"))
            found |= symbols_in([x.shape for x in values if isinstance(x, torch.Tensor)])
            if isinstance(node.target, torch._ops.OpOverload):
                given = zip(node.target._schema.arguments, traced(node.args), strict=False)
                found |= symbols_in([x for kind, x in given if "int" in str(kind.type)])
    return found


def _numbers_read_from(node: Node) -> list[Any]:
    """What `item()` gave for a tensor of one integer, or for a view of it."""
    found = []
    for user in node.users:
        if user.target in ITEMS and isinstance(traced(user), torch.SymInt):
            found.append(traced(user))
        elif _table.is_in(_table.VIEWS, user.target):
            found += _numbers_read_from(user)
    return found


def _output_names(program: ExportedProgram) -> list[str]:
    """Such as "logits" for a field, and "output_1" for a position."""

    def paths(spec: Any, prefix: tuple[str, ...]) -> list[tuple[str, ...]]:
        if spec.is_leaf():
            return [prefix]
        children = spec.children() if hasattr(spec, "children") else spec.children_specs
        keys = getattr(spec.context, "_fields", spec.context)
        is_named = isinstance(keys, list | tuple) and len(keys) == len(children)
        is_named = is_named and all(isinstance(key, str) for key in keys)
        keys = keys if is_named else map(str, range(len(children)))
        pairs = zip(keys, children, strict=True)
        return [path for key, child in pairs for path in paths(child, (*prefix, key))]

    names = ["_".join(path) or "0" for path in paths(program.call_spec.out_spec, ())]
    return [f"output_{name}" if re.match(r"\d", name) else name for name in names]


class Signature:
    def __init__(
        self,
        program: ExportedProgram,
        builder: ModuleBuilder,
        conditions: Conditions,
        replaced: Set[str],
    ) -> None:
        """The model gives the attributes named in `replaced` a new tensor at each call."""
        self.program, self._replaced = program, replaced
        self._builder, self._conditions = builder, conditions
        self._specs = dict(
            zip(
                program.graph.find_nodes(op="placeholder"),
                program.graph_signature.input_specs,
                strict=True,
            )
        )
        self._inputs = [x for x, spec in self._specs.items() if spec.kind == InputKind.USER_INPUT]
        self._weights: dict[Hashable, Weight] = {}
        self._known: dict[str, Any] = {}
        self._arguments: list[tuple[Value, Storage]] = []

    def traced_inputs(self) -> list[Any]:
        return [
            getattr(self._specs[x].arg, "value", None) if traced(x) is None else traced(x)
            for x in self._inputs
        ]

    def examples(self) -> list[Any]:
        """What was traced stands in for them if the program has none."""
        if self.program.example_inputs is None:
            return [None if isinstance(x, torch.Tensor) else x for x in self.traced_inputs()]
        return [getattr(x, "val", x) for x in pytree.tree_leaves(self.program.example_inputs)]

    def _weight_of(self, node: Node) -> Any:
        target = str(self._specs[node].target)
        return self.program.state_dict.get(target, self.program.constants.get(target))

    def with_weights(self, inputs: Sequence[Any]) -> list[Any]:
        """The arguments of the graph."""
        given = dict(zip(self._inputs, inputs, strict=True))
        return [given[node] if node in given else self._weight_of(node) for node in self._specs]

    # Inputs

    @functools.cached_property
    def _size_symbols(self) -> set[str]:
        return _symbols_of_sizes(self.program)

    def _is_size(self, number: Any) -> bool:
        return not self._size_symbols.isdisjoint(symbols_in(number))

    def _size_numbers(self, node: Node) -> list[Any]:
        """The traced numbers that equal this input, if the model uses it as a size."""
        x = traced(node)
        if isinstance(x, torch.Tensor) and shape_of(x) in ((), (1,)):
            return list(filter(self._is_size, _numbers_read_from(node)))
        return [x] if isinstance(x, torch.SymInt) and self._is_size(x) else []

    def numbers(self) -> list[Any]:
        """For each input the size that it gives as a number, or None."""
        return [plain(next(iter(self._size_numbers(node)), None)) for node in self._inputs]

    def _add_size(self, number: torch.SymInt, place: str, example: int | None) -> Size:
        """Makes the symbols of a size or an integer input known."""
        node: Any = number.node
        environment = node.shape_env
        for symbol in node.expr.free_symbols:
            if not symbol.is_nonnegative:
                self._conditions.assume_not_negative(symbol)
        size = plain(number)
        for symbol in sympy.sympify(size).free_symbols:
            if symbol.name not in self._conditions.sizes and size == symbol:
                sources = environment.var_to_sources.get(node.expr, ())
                names = [environment.source_name_to_debug_name.get(source_name(x)) for x in sources]
                name = next(filter(None, names), None)
                known = RunTimeSize(symbol, name or place, example, name is not None)
                self._conditions.sizes[symbol.name] = known
                self._builder.sizes.given.add(symbol.name)
        return size

    def _solve(self, number: Any, place: str) -> Size:
        """For a size such as 2·n + 1 of which no input has n itself, a symbol that gives n."""
        size, builder = plain(number), self._builder
        symbols = sympy.sympify(size).free_symbols
        missing = [x for x in symbols if x.name not in builder.sizes.given]
        if not missing:
            return size
        root, whole = missing[0], sympy.Symbol(place, integer=True, nonnegative=True)
        factor, rest = size.coeff(root), size.coeff(root, 0)
        if len(symbols) > 1 or not factor.is_Integer or factor * root + rest != size:
            raise UnsupportedError(f"no input gives the sizes in {place}, which is {size}")
        example = size_hint(number, 2)
        builder.sizes.given.add(whole.name)
        builder.sizes.define(root, plain(FloorDiv(whole - rest, factor)))
        name = f"({place} - {rest})" if rest else place
        name = f"{name} // {factor}" if factor != 1 else name
        self._conditions.sizes[root.name] = RunTimeSize(root, name, int((example - rest) / factor))
        message = f"the model was exported for {place} of the form {factor} * n + {rest}"
        builder.require(whole, size, message)
        builder.require(0, root, message)
        return whole

    def _declare_tensor(self, name: str, fake: torch.Tensor) -> Storage:
        check_tensor(fake)
        shape = shape_of(fake)
        axes = enumerate(fake.shape)
        declared = tuple(self._solve(size, f"{name}.shape[{k}]") for k, size in axes)
        argument = self._builder.input(name, fake.dtype, declared)
        if declared != shape:
            return Storage(argument.slice([0] * len(shape), shape, [1] * len(shape)))
        self._arguments.append((argument, Storage(argument)))
        return self._arguments[-1][1]

    def _declare_input(self, node: Node, x: Any) -> Any:
        name, builder = node.name, self._builder
        if numbers := self._size_numbers(node):
            size, *others = map(plain, numbers)
            builder.size_input(name, self._solve(numbers[0], name))
            for other in set(others) - {size}:
                builder.sizes.define(other, size)
            if not isinstance(x, torch.Tensor):
                return size
            value = builder.cast(size, x.dtype).reshape(shape_of(x))
            return Weight(lambda: value, f"it updates {name}, which is also used as a size")
        if isinstance(x, torch.Tensor):
            return self._declare_tensor(name, x)
        x = plain(x)
        if isinstance(x, bool) or not isinstance(x, int | float | sympy.Basic):
            return x
        value = builder.input(name, _type_of(x), ())
        if isinstance(x, sympy.Symbol) and x.name not in builder.numbers:
            builder.numbers[x.name] = value
        elif x == x:
            message = f"the model was exported for {name} == {x}; see dynamic_shapes"
            builder.forbid(value.map("ne", x), message)
        return x

    def _declare_weight(self, node: Node) -> Any:
        tensor, spec = self._weight_of(node), self._specs[node]
        if not isinstance(tensor, torch.Tensor):
            return None
        if tensor.is_complex():
            tensor = tensor.detach().resolve_conj()
            return Complex(self._weight(spec, tensor.real), self._weight(spec, tensor.imag))
        return self._weight(spec, tensor)

    def _weight(self, spec: InputSpec, tensor: torch.Tensor) -> Weight:
        name = str(spec.target)
        is_plain = tensor.layout == torch.strided and type(tensor.data) is torch.Tensor
        key = (tensor.data_ptr(), tensor.dtype, tensor.shape, tensor.stride()) if is_plain else name

        def declare() -> Value:
            if name in self._replaced:
                raise UnsupportedError(f"it reads {name}, which the model replaces; {_NO_STATE}")
            if spec.kind == InputKind.CONSTANT_TENSOR and tensor.numel() == 1:
                return self._builder.cast(tensor.item(), tensor.dtype).reshape(tensor.shape)
            return self._builder.parameter(name, tensor)

        refusal = f"it updates {name}; {_NO_STATE}"
        return self._weights.setdefault(key, Weight(declare, refusal))

    def declare_arguments(self) -> list[Any]:
        """For each argument of the graph, what the interpreter knows of it."""
        inputs = list(zip(self._inputs, self.traced_inputs(), strict=True))
        for (node, x), example in zip(inputs, self.examples(), strict=True):
            for axis, size in enumerate(x.shape if isinstance(x, torch.Tensor) else ()):
                if isinstance(size, torch.SymInt):
                    self._add_size(size, f"{node.name}.shape[{axis}]", size_hint(size, 2))
            for number in self._size_numbers(node)[:1]:
                self._add_size(number, node.name, None if example is None else int(example))
        for node, x in inputs:
            try:
                self._known[node.name] = self._declare_input(node, x)
            except UnsupportedError as error:
                raise opweld.UnsupportedError(
                    f"the input {node.name} cannot be exported: {error}"
                ) from None
        for node in self._specs:
            if node.name not in self._known:
                self._known[node.name] = self._declare_weight(node)
        return [self._known[node.name] for node in self._specs]

    # Outputs

    def _as_value(self, x: Any) -> Value:
        if isinstance(x, Tensor):
            return x.read()
        if isinstance(x, Complex):
            raise UnsupportedError("an output is complex; return torch.view_as_real of it")
        if isinstance(x, bool | sympy.logic.boolalg.Boolean) and not isinstance(x, sympy.Expr):
            return self._builder.holds(x)
        return self._builder.cast(x, _type_of(x))

    def finish(self, results: Sequence[Any]) -> _native.Graph:
        """Among the graph's results are the updates, if the program is functional."""
        own = []
        for spec, x in zip(self.program.graph_signature.output_specs, results, strict=True):
            if spec.kind == OutputKind.USER_OUTPUT:
                own.append(x)
            elif spec.kind == OutputKind.USER_INPUT_MUTATION:
                self._known[str(spec.target)].write(x.read())
            elif spec.kind != OutputKind.TOKEN:
                raise UnsupportedError(f"it updates {spec.target}; {_NO_STATE}")
        updated = [(argument, x) for argument, x in self._arguments if x.read() is not argument]
        numbers = {id(x): k for k, (_, x) in enumerate(updated)}
        outputs = [
            (name, numbers[id(x)] if id(x) in numbers else self._as_value(x))
            for name, x in zip(_output_names(self.program), own, strict=True)
            if not isinstance(x, str | None)
        ]
        return self._builder.finish_module(outputs, [(x.read(), y) for y, x in updated])
