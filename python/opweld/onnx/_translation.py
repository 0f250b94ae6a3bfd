"""Builds a model's graph, node by node."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import onnx
from numpy.typing import NDArray

from opweld import _native
from opweld._errors import Error, UnsupportedError
from opweld._float_mode import in_default_float_mode
from opweld._frontend import Builder, Refusals, Value
from opweld.onnx import _causes, _files, _interface, _order, _schemas, _table, _tensors
from opweld.onnx._history import History, Step
from opweld.onnx._node import Node, Row, UnsupportedWithShapesError
from opweld.onnx._places import errors_at, origin_of, place_of
from opweld.onnx._scope import Cause, Entry, Refused, Scope, causes_of

MAX_UNROLLED_NODES = 20_000
_MAX_DEPTH = 48


def graph_of(source: _files.Source) -> _native.Graph:
    return Translation(_files.read(source)).finish()


class _RefusedInsideError(Exception):
    def __init__(self, causes: tuple[Cause, ...]) -> None:
        self.causes = causes


class Translation:
    """`fixed` has the elements of inputs that are to be constants."""

    @in_default_float_mode
    def __init__(self, model: _files.Model, fixed: Mapping[str, NDArray[Any]] = {}) -> None:
        self._model = model
        self._builder = Builder(model.file.stem if model.file else model.name)
        self._history = History()
        self._stood_in_for: list[Cause] = []
        self._functions = {
            (_schemas.domain_of(x.domain), x.name, x.overload): x for x in model.proto.functions
        }
        try:
            inputs, self._outputs = self._translate(model.proto.graph, fixed)
        except Error as error:
            raise (UnsupportedError if isinstance(error, UnsupportedError) else Error)(
                f"{model.name}: {error}"
            ) from error.__cause__
        self.causes = (*self._stood_in_for, *causes_of([*inputs, *self._outputs]))
        """Of all that is refused."""

    def refuse(self, causes: Sequence[Cause]) -> None:
        refusals = Refusals(self._model.name)
        for cause in causes:
            refusals.add(cause.place, cause.reason)
        refusals.raise_any()

    @in_default_float_mode
    def finish(self) -> _native.Graph:
        self.refuse(self.causes)
        outputs = zip(self._model.proto.graph.output, self._outputs, strict=True)
        return self._builder.finish([(str(x.name), y) for x, y in outputs if isinstance(y, Value)])

    # Graphs

    def _translate(
        self, graph: onnx.GraphProto, fixed: Mapping[str, NDArray[Any]]
    ) -> tuple[list[Entry], list[Entry]]:
        def add_input(declared: onnx.ValueInfoProto) -> Value:
            if declared.name in fixed:
                return self._builder.constant(fixed[declared.name])
            value = _interface.add_input(self._builder, declared)
            self._history.inputs[value] = declared.name
            return value

        def checked(declared: onnx.ValueInfoProto, value: Value) -> Value:
            _interface.check_output(declared, value)
            _ = value.number
            return value

        # ONNX Runtime does without an import of its own domain, so files may lack one.
        scope = Scope({"com.microsoft": 1, **_schemas.opsets_of(self._model.proto)})
        _schemas.check_opset(scope.opsets)
        if not graph.output:
            raise Error("its graph has no outputs")
        inputs = []
        for x in _interface.inputs_of(graph):
            if x.name in scope.names or not x.name:
                raise Error(f"the input {x.name!r} has no name of its own")
            inputs.append(self._entry(f"input {x.name!r}", functools.partial(add_input, x)))
            scope.names[x.name] = inputs[-1]
        self._add_initializers(graph, scope, self._model.weights)
        outputs = self._run(graph.node, [x.name for x in graph.output], scope)
        for k, (x, y) in enumerate(zip(graph.output, outputs, strict=True)):
            if y is None:
                raise Error(f"output {k} has no name, or no value")
            if isinstance(y, Value):
                outputs[k] = self._entry(f"output {x.name!r}", functools.partial(checked, x, y))
        return inputs, outputs

    def _entry(self, place: str, make: Callable[[], Value]) -> Entry:
        try:
            with errors_at(place):
                return make()
        except UnsupportedError as error:
            return Refused((Cause(place, str(error)),), flaw=str(error))

    def _add_initializers(
        self, graph: onnx.GraphProto, scope: Scope, weights: Sequence[memoryview | None] = ()
    ) -> None:
        def add(name: str, tensor: Any, data: memoryview | None) -> None:  # noqa: ANN401
            def read() -> Value:
                self._model.release_pages()
                array = _tensors.array_of(tensor, self._model, data)
                return _tensors.value_of(self._builder, str(name), array)

            scope.names[name] = functools.cache(lambda: self._entry(f"initializer {name!r}", read))

        for k, tensor in enumerate(graph.initializer):
            add(tensor.name, tensor, weights[k] if weights else None)
        for sparse in graph.sparse_initializer:
            add(sparse.values.name, sparse, None)

    def _run(
        self, nodes: Sequence[onnx.NodeProto], outputs: Sequence[str], scope: Scope
    ) -> list[Entry]:
        if len(scope.callers) > _MAX_DEPTH:
            raise Error(f"functions call themselves, or nest more than {_MAX_DEPTH} deep")
        for node in _order.live_nodes(nodes, outputs):
            place = place_of(node, scope)
            with errors_at(place):
                results = self._node(node, place, scope)
                for name, result in zip(node.output, results, strict=True):
                    if name in scope.names.maps[0]:
                        raise Error(f"its output {name!r} is an input or initializer too")
                    if name:
                        scope.names[name] = result
        return [scope[name] for name in outputs]

    def run_subgraph(
        self, graph: onnx.GraphProto, inputs: Sequence[Value], outer: Scope
    ) -> list[Value]:
        scope = dataclasses.replace(outer, names=outer.names.new_child())
        declared = _interface.inputs_of(graph)
        if len(declared) != len(inputs):
            raise Error(f"its subgraph has {len(declared)} inputs, expected {len(inputs)}")
        scope.names.update({x.name: y for x, y in zip(declared, inputs, strict=True)})
        self._add_initializers(graph, scope)
        outputs = self._run(graph.node, [x.name for x in graph.output], scope)
        if causes := causes_of(outputs):
            raise _RefusedInsideError(causes)
        if None in outputs:
            raise Error("an output of its subgraph has no value")
        return [x for x in outputs if isinstance(x, Value)]

    # Nodes

    def _node(self, node: onnx.NodeProto, place: str, scope: Scope) -> list[Entry]:
        """An entry for each of its outputs."""
        inputs = [scope[name] for name in node.input]
        causes = causes_of(inputs)
        try:
            results = self._apply(node, inputs, scope)
        except _RefusedInsideError as error:
            results, causes = None, error.causes
        except UnsupportedWithShapesError as error:
            self._stood_in_for.append(Cause(place, str(error)))
            stand_in = self._builder.input("refused", error.dtype, ())
            results = [stand_in.broadcast_to(shape) for shape in error.shapes]
        except UnsupportedError as error:
            around = causes_of(scope[name] for name in _order.reads_of(node))
            own = _causes.cause_of(error, node.op_type, place, self._history)
            results, causes = None, (*around, own, *self._unknown_ops_in(node, scope))
        if results is None:
            return [Refused(causes, _causes.gives_data(node, inputs, causes))] * len(node.output)
        return [
            results[k]
            if k < len(results) and results[k] is not None
            else Refused((Cause(place, f"opweld does not give its output {k}"),))
            for k in range(len(node.output))
        ]

    def _apply(
        self, node: onnx.NodeProto, inputs: Sequence[Entry], scope: Scope
    ) -> Sequence[Entry] | None:
        """None if only an input is to blame."""
        domain = _schemas.domain_of(node.domain)
        attributes = scope.attributes_of(node)
        if function := self._functions.get((domain, node.op_type, node.overload)):
            return self._call(function, node, inputs, scope, scope.owner)
        if domain not in scope.opsets:
            raise Error(f"the model imports no opset of its domain {domain or 'ai.onnx'!r}")
        opset = scope.opsets[domain]
        row, schema = _table.find(domain, node.op_type, opset)
        node = _resolved(node, attributes)
        if schema is not None:
            _schemas.check_form(schema, node)
        if row is not None:
            _table.check_signature(row, node)
        if any(isinstance(x, Refused) for x in inputs):
            _causes.check_refused_inputs(node, inputs)
            return None
        values = [x if isinstance(x, Value) else None for x in inputs]
        if schema is not None and scope.owner is None:
            _schemas.check_types(schema, values)
        if row is None:
            assert schema is not None
            body = _schemas.body_of(schema, opset, node, values)
            return self._call(body, node, inputs, scope, scope.owner or node, attributes)
        keywords = {name: self._attribute(x, node, home) for name, (x, home) in attributes.items()}
        with self._builder.at(*origin_of(node, scope)):
            return self._build(
                row, Node(self._builder, node, opset, self._history), values, keywords
            )

    def _build(
        self, row: Row, node: Node, inputs: list[Value | None], attributes: Mapping[str, Any]
    ) -> Sequence[Value | None]:
        def outputs(*operands: Value | None) -> Sequence[Any]:
            results = row(node, *operands, **attributes)
            return [results] if isinstance(results, Value) else results

        def output(k: int, *operands: Value | None) -> Any:  # noqa: ANN401
            return outputs(*operands)[k]

        while inputs and inputs[-1] is None:
            inputs.pop()
        results = outputs(*inputs)
        for k, x in enumerate(results):
            if x is not None:
                self._history.add(x, Step(node.proto.op_type, inputs, functools.partial(output, k)))
        return results

    def _call(
        self,
        function: onnx.FunctionProto,
        node: onnx.NodeProto,
        inputs: Sequence[Entry],
        outer: Scope,
        owner: onnx.NodeProto | None,
        attributes: Mapping[str, tuple[onnx.AttributeProto, Scope]] | None = None,
    ) -> list[Entry]:
        if owner is None and (
            len(inputs) > len(function.input) or len(node.output) > len(function.output)
        ):
            raise Error("it has more inputs or outputs than its function")
        bound: dict[str, tuple[onnx.AttributeProto, Scope]] = {}
        callers = outer.callers if owner else (*outer.callers, _order.name_of(node))
        opsets = {**outer.opsets, **_schemas.opsets_of(function)}
        scope = Scope(opsets, attributes=bound, callers=callers, owner=owner, repeats=outer.repeats)
        bound.update({x.name: (x, scope) for x in function.attribute_proto})
        bound.update(outer.attributes_of(node) if attributes is None else attributes)
        scope.names.update(dict.fromkeys(function.input))
        scope.names.update(zip(function.input, inputs, strict=False))
        wanted = zip(function.output, node.output, strict=False)
        return self._run(function.node, [name if used else "" for name, used in wanted], scope)

    def _attribute(self, attribute: onnx.AttributeProto, node: onnx.NodeProto, home: Scope) -> Any:  # noqa: ANN401
        def plain(x: Any) -> Any:  # noqa: ANN401
            if isinstance(x, onnx.TensorProto | onnx.SparseTensorProto):
                return _tensors.array_of(x, self._model)
            if isinstance(x, onnx.GraphProto):
                callers = home.callers if home.owner else (*home.callers, _order.name_of(node))
                return _Subgraph(x, self, dataclasses.replace(home, callers=callers))
            return x.decode(errors="backslashreplace") if isinstance(x, bytes) else x

        value = onnx.helper.get_attribute_value(attribute)
        return [plain(x) for x in value] if isinstance(value, list) else plain(value)

    def _unknown_ops_in(self, node: onnx.NodeProto, scope: Scope) -> Iterator[Cause]:
        """In the subgraphs of a node that is refused."""
        if scope.owner is not None:
            return
        scope = dataclasses.replace(scope, callers=(*scope.callers, _order.name_of(node)))
        for graph in _order.subgraphs_of(node):
            for inner in _order.live_nodes(graph.node, [x.name for x in graph.output]):
                domain = _schemas.domain_of(inner.domain)
                try:
                    if (domain, inner.op_type, inner.overload) not in self._functions:
                        _table.find(domain, inner.op_type, scope.opsets.get(domain, 1))
                except UnsupportedError as error:
                    yield Cause(place_of(inner, scope), str(error))
                yield from self._unknown_ops_in(inner, scope)


@dataclasses.dataclass(frozen=True)
class _Subgraph:
    proto: onnx.GraphProto
    translation: Translation
    scope: Scope

    def __call__(self, *inputs: Value) -> list[Value]:
        return self.translation.run_subgraph(self.proto, inputs, self.scope)

    def unrolled(self, count: int) -> _Subgraph:
        repeats = self.scope.repeats * count
        if repeats * max(len(self.proto.node), 1) > MAX_UNROLLED_NODES:
            raise UnsupportedError(
                f"loops are unrolled, and {repeats} steps of this one would make more than "
                f"{MAX_UNROLLED_NODES} nodes"
            )
        return dataclasses.replace(self, scope=dataclasses.replace(self.scope, repeats=repeats))


def _resolved(
    node: onnx.NodeProto, attributes: Mapping[str, tuple[onnx.AttributeProto, Scope]]
) -> onnx.NodeProto:
    """Without references to a function's attributes."""
    if not any(x.ref_attr_name for x in node.attribute):
        return node
    copy = onnx.helper.make_node(
        node.op_type, node.input, node.output, node.name, domain=node.domain
    )
    for name, (attribute, _) in attributes.items():
        copy.attribute.append(attribute)
        copy.attribute[-1].name = name
    return copy
