"""The interface by which ONNX's test runner and other tools run models."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx.backend import base

from opweld._errors import Error, UnsupportedError
from opweld._module import Module, compile
from opweld.onnx import _files, _interface, _tensors
from opweld.onnx._translation import Translation

_OPTIONS = ("threads", "fuse", "arch", "cache")


class PreparedModel(base.BackendRep):
    """Where inputs give shapes or axes, it holds a module for each set of their values."""

    def __init__(self, model: _files.Model, options: Mapping[str, Any]) -> None:
        self._model, self._options = model, options
        self._inputs = {x.name: x for x in _interface.inputs_of(model.proto.graph)}
        self._outputs = base.namedtupledict("Outputs", [x.name for x in model.proto.graph.output])
        # By the values that are fixed: a module, or the further inputs that must be.
        self._compiled: dict[tuple[object, ...], Module | list[str]] = {}
        self._compile({})

    def _compile(self, fixed: Mapping[str, NDArray[Any]]) -> Module | list[str]:
        key = tuple((name, x.tobytes()) for name, x in fixed.items())
        if key not in self._compiled:
            translation = Translation(self._model, fixed)
            wanted = _wanted_by(translation)
            self._compiled[key] = wanted or compile(translation.finish(), **self._options)
        return self._compiled[key]

    def run(self, inputs: Any, **_: Any) -> tuple[Any, ...]:  # noqa: ANN401
        """Takes a list of arrays, a dict by name, or the one array. Outputs have names too."""
        arrays = _by_name(inputs, list(self._inputs))
        fixed: dict[str, NDArray[Any]] = {}
        while isinstance(found := self._compile(fixed), list):
            fixed |= {name: _checked(self._inputs[name], arrays.pop(name)) for name in found}
        return self._outputs(*map(np.asarray, found(*arrays.values())))


def _wanted_by(translation: Translation) -> list[str]:
    """The inputs whose values it needs. It refuses what no such values would cure."""
    wanted = {name for cause in translation.causes if cause.is_of_sizes for name in cause.cure}
    translation.refuse([x for x in translation.causes if not (x.cure and x.cure <= wanted)])
    return sorted(wanted)


def _by_name(inputs: Any, names: Sequence[str]) -> dict[str, NDArray[Any]]:  # noqa: ANN401
    if isinstance(inputs, Mapping):
        if set(inputs) != set(names):
            raise Error(f"the inputs are {list(inputs)}, expected {list(names)}")
        inputs = [inputs[name] for name in names]
    elif not isinstance(inputs, list | tuple):
        inputs = [inputs]
    if len(inputs) != len(names):
        raise Error(f"there are {len(inputs)} inputs, expected {len(names)}: {list(names)}")
    return {name: np.asarray(x) for name, x in zip(names, inputs, strict=True)}


def _checked(declared: onnx.ValueInfoProto, array: NDArray[Any]) -> NDArray[Any]:
    tensor = declared.type.tensor_type
    dtype, shape = _tensors.dtype_of(tensor.elem_type), [x.dim_value for x in tensor.shape.dim]
    if (array.dtype, list(array.shape)) != (dtype, shape):
        found = f"{array.dtype}{list(array.shape)}"
        raise Error(f"the input {declared.name!r} is {found}, expected {dtype}{shape}")
    return array


class Backend(base.Backend):
    """Runs models on the CPU. Keywords may be `threads`, `fuse`, `arch` and `cache` of `compile`.

    Unlike `opweld.compile`, it takes a model whose inputs give shapes or axes, and compiles it for
    each set of their values.
    """

    __module__ = "opweld.onnx"

    @classmethod
    def supports_device(cls, device: str) -> bool:
        return device in ("CPU", "CPU:0")

    @classmethod
    def is_compatible(cls, model: _files.Source, device: str = "CPU", **_: Any) -> bool:  # noqa: ANN401
        try:
            _wanted_by(Translation(_files.read(model)))
        except UnsupportedError:
            return False
        return cls.supports_device(device)

    @classmethod
    def prepare(cls, model: _files.Source, device: str = "CPU", **keywords: Any) -> PreparedModel:  # noqa: ANN401
        if not cls.supports_device(device):
            raise UnsupportedError(f"the device is {device!r}, but Backend runs only on 'CPU'")
        # ONNX's runner passes its tolerances too.
        options = {name: keywords[name] for name in _OPTIONS if name in keywords}
        return PreparedModel(_files.read(model), options)

    @classmethod
    def run_node(
        cls,
        node: onnx.NodeProto,
        inputs: Any,  # noqa: ANN401
        device: str = "CPU",
        outputs_info: object = None,
        **keywords: Any,  # noqa: ANN401
    ) -> tuple[Any, ...]:
        """In the newest opset, or in `opset_version`."""
        names = [name for name in node.input if name]
        is_distinct = isinstance(inputs, list | tuple) and len(inputs) == len(set(names))
        arrays = _by_name(inputs, list(dict.fromkeys(names)) if is_distinct else names)
        declared = [
            onnx.helper.make_tensor_value_info(name, _tensors.code_of(x.dtype), x.shape)
            for name, x in arrays.items()
        ]
        outputs = [onnx.helper.make_empty_tensor_value_info(name) for name in node.output if name]
        graph = onnx.helper.make_graph([node], node.name or node.op_type, declared, outputs)
        newest = onnx.defs.onnx_opset_version() if node.domain in ("", "ai.onnx") else 1
        opset = onnx.helper.make_opsetid(node.domain, keywords.get("opset_version", newest))
        model = onnx.helper.make_model(graph, opset_imports=[opset])
        return cls.prepare(model, device, **keywords).run(arrays)
