"""Builds JSON descriptions, and evaluates their primitives with NumPy.

A size is an integer, the name of a run-time size, a product such as "4*n", or -1 for one that a
reshape works out.
"""

import json
import math
from dataclasses import dataclass

import ml_dtypes  # noqa: F401  (teaches NumPy the name bfloat16)
import numpy as np
from reference import COMPARISONS, REDUCTIONS, cast, primitive


def _binary(name):
    return (
        lambda a, b: a.graph.map(name, a, b),
        lambda a, b: a.graph.map(name, b, a),
    )


@dataclass(eq=False)
class Tensor:
    graph: "Graph"
    name: str
    shape: tuple
    dtype: str
    format: str = "DefaultFormat"
    value: object = None

    __add__, __radd__ = _binary("Add")
    __sub__, __rsub__ = _binary("Sub")
    __mul__, __rmul__ = _binary("Mul")
    __truediv__, __rtruediv__ = _binary("RealDiv")

    def map(self, name, *others):
        return self.graph.map(name, self, *others)

    def cast(self, dtype):
        return self.graph.op("Cast", [self], self.shape, dtype)

    def reshape(self, *shape):
        return self.graph.op("Reshape", [self], shape, self.dtype)

    def broadcast(self, *shape):
        return self.graph.op("BroadcastTo", [self], shape, self.dtype)

    def transpose(self, *perm):
        shape = [self.shape[axis] for axis in perm]
        return self.graph.op("Transpose", [self], shape, self.dtype, perm=perm)

    def reduce(self, name, *axes, keep=False):
        """Without axes, it reduces them all."""
        axes = [axis % len(self.shape) for axis in axes or range(len(self.shape))]
        shape = [1 if k in axes else n for k, n in enumerate(self.shape) if keep or k not in axes]
        return self.graph.op(name, [self], shape or [1], self.dtype, axis=axes, keep_dims=keep)

    def sum(self, *axes, keep=False):
        return self.reduce("ReduceSum", *axes, keep=keep)

    def max(self, *axes, keep=False):
        return self.reduce("ReduceMax", *axes, keep=keep)

    def assign(self, value):
        return self.graph.op("Assign", [self, value], self.shape, self.dtype)

    def sizes(self, symbols):
        return [
            math.prod(symbols[f] if f.isidentifier() else int(f) for f in str(size).split("*"))
            for size in self.shape
        ]

    def describe(self):
        entry = {
            "tensor_name": self.name,
            "shape": [-1 if isinstance(size, str) else size for size in self.shape],
            "data_type": self.dtype,
            "format": self.format,
        }
        if any(isinstance(size, str) for size in self.shape) and -1 not in self.shape:
            entry["symbolic_shape"] = [str(size) for size in self.shape]
        if self.value is not None:
            entry["value"] = self.value
        return entry


def broadcast_shapes(*shapes):
    rank = max(map(len, shapes))
    padded = [(1,) * (rank - len(shape)) + tuple(shape) for shape in shapes]
    return [next((n for n in sizes if n != 1), 1) for sizes in zip(*padded, strict=True)]


class Graph:
    def __init__(self):
        self.inputs, self.ops, self.outputs = [], [], []
        self.tensors = 0

    def _tensor(self, shape, dtype, *rest):
        self.tensors += 1
        return Tensor(self, f"t{self.tensors}", tuple(shape), dtype, *rest)

    def input(self, shape, dtype="float32", format="DefaultFormat"):
        self.inputs.append(self._tensor(shape, dtype, format))
        return self.inputs[-1]

    def constant(self, value, dtype="float32"):
        array = np.asarray(value)
        value = array.ravel().tolist() if array.ndim else array.item()
        return self._tensor(array.shape or [1], dtype, "DefaultFormat", value)

    def call(self, name, operands, results, **attrs):
        """Adds any op. Each of `results` is (shape, dtype) or (shape, dtype, format)."""
        tensors = [self._tensor(*result) for result in results]
        self.ops.append((name, list(operands), tensors, attrs))
        return tensors

    def op(self, name, operands, shape, dtype, /, **attrs):
        return self.call(name, operands, [(shape, dtype)], **attrs)[0]

    def map(self, name, *operands):
        """An elementwise op. Numbers become constants of the last tensor's type."""
        dtype = [x for x in operands if isinstance(x, Tensor)][-1].dtype
        operands = [x if isinstance(x, Tensor) else self.constant(x, dtype) for x in operands]
        shape = broadcast_shapes(*(x.shape for x in operands))
        return self.op(name, operands, shape, "bool" if name in COMPARISONS else dtype)

    def output(self, *tensors):
        self.outputs += tensors
        return self

    def fused_form(self):
        return json.dumps(
            {
                "op": "graph",
                "input_desc": [[x.describe()] for x in self.inputs],
                "op_desc": [_describe_op(*op) for op in self.ops],
                "output_desc": [x.describe() for x in self.outputs],
            }
        )

    def single_op_form(self):
        (op,) = self.ops
        return json.dumps(_describe_op(*op))

    def evaluate(self, arrays):
        """The outputs, and the updated inputs by position. Ops compute in float64, then round."""
        values = dict(zip(self.inputs, arrays, strict=True))
        symbols = {
            size: actual
            for x, array in values.items()
            for size, actual in zip(x.shape, array.shape, strict=True)
        }
        updated = {}
        for name, operands, (result,), attrs in self.ops:
            arguments = [values[x] if x.value is None else _constant(x) for x in operands]
            shape = result.sizes(symbols)
            if name == "Assign":
                value = values[operands[0]] = arguments[1].reshape(shape)
                updated[self.inputs.index(operands[0])] = value
            elif name == "Reshape" or (name in REDUCTIONS and shape == [1]):
                value = primitive(name, arguments, attrs).reshape(shape)
            elif name == "BroadcastTo":
                value = np.broadcast_to(arguments[0], shape)
            else:
                value = primitive(name, arguments, attrs)
            values[result] = cast(value, result.dtype)
        return [values[x] for x in self.outputs], updated


def _constant(tensor):
    return np.array(tensor.value).astype(tensor.dtype).reshape(tensor.shape)


def _describe_op(name, operands, results, attrs):
    return {
        "name": name,
        "attr": [{"name": key, "value": value} for key, value in attrs.items()],
        "input_desc": [[x.describe()] for x in operands],
        "output_desc": [x.describe() for x in results],
    }
