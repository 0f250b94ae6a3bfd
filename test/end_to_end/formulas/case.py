"""One op with its inputs and its formula, and the inputs that many cases share."""

import zlib
from dataclasses import dataclass

import numpy as np
from graph import Graph
from harness import Results, random_array
from shaped_case import HD, stored

PLAIN = "DefaultFormat"


@dataclass
class In:
    """An input: standard normal, uniform within `between`, or `values` in turn."""

    shape: tuple
    dtype: str = "float32"
    format: str = PLAIN
    between: tuple = None
    values: object = None

    def draw(self, random):
        if self.values is not None:
            return np.resize(self.values, self.shape).astype(self.dtype)
        if self.between:
            return random.uniform(*self.between, self.shape).astype(self.dtype)
        if self.dtype.startswith("complex"):
            return (random.standard_normal((*self.shape, 2)) @ [1, 1j]).astype(self.dtype)
        return random_array(random, self.shape, self.dtype)


def store(array, format):
    """A vector in NC1HWC0 is one value for each channel."""
    if format == HD and array.ndim == 1:
        array = array.reshape(1, -1, 1, 1)
    return stored(np.atleast_1d(array), format).array


class Case:
    """`formula` gives one array, a list, or `Results`. Outputs are like input 0, or as in `out`."""

    def __init__(self, op, inputs, formula, /, out=(), **attrs):
        self.op, self.formula, self.attrs = op, formula, attrs
        self.inputs = [x if isinstance(x, In) else In(x) for x in inputs]
        first = self.inputs[0]
        self.out = [*out] or [(first.dtype, first.format)]

    def prepare(self):
        """The single op's graph, its inputs, and the `Results` to expect."""
        random = np.random.default_rng(zlib.crc32(self.op.encode()))
        logical = [x.draw(random) for x in self.inputs]
        wide = [x if x.dtype.kind in "iubc" else x.astype(np.float64) for x in logical]
        with np.errstate(all="ignore"):
            wanted = self.formula(*wide)
        if not isinstance(wanted, Results):
            wanted = Results(wanted if isinstance(wanted, list) else [wanted], {})
        kinds = self.out + self.out[-1:] * (len(wanted.outputs) - len(self.out))
        arrays = [store(array, x.format) for array, x in zip(logical, self.inputs, strict=True)]
        outputs = [store(y, kind[1]) for y, kind in zip(wanted.outputs, kinds, strict=True)]
        updated = {k: store(y, self.inputs[k].format) for k, y in wanted.updated.items()}
        g = Graph()
        pairs = zip(arrays, self.inputs, strict=True)
        operands = [g.input(array.shape, x.dtype, x.format) for array, x in pairs]
        results = [(y.shape, *kind) for y, kind in zip(outputs, kinds, strict=True)]
        g.output(*g.call(self.op, operands, results, **self.attrs))
        return g, arrays, Results(outputs, updated)


def slope(f, x):
    return (f(x + 1e-6) - f(x - 1e-6)) / 2e-6


def pull_back(f, dy, *arguments):
    """The gradient of Σ dy·f for each argument."""

    def gradient(k):
        def moved(step):
            return np.sum(dy * f(*arguments[:k], arguments[k] + step, *arguments[k + 1 :]))

        size = arguments[k].size
        units = (np.eye(1, size, n).reshape(arguments[k].shape) for n in range(size))
        rates = [slope(lambda t, unit=unit: moved(t * unit), 0) for unit in units]
        return np.reshape(rates, arguments[k].shape)

    return [gradient(k) for k in range(len(arguments))]


X, ONE = (3, 37), (1,)
F32, F16, I32 = ("float32", PLAIN), ("float16", PLAIN), ("int32", PLAIN)
WIDE = In(X, between=(-9, 9))
UNIT = In(X, between=(0, 1))
POSITIVE = In(X, between=(0.1, 3))
RATE = In(ONE, between=(0.1, 0.9))
SHAPE_OF_TILES = (2, 32, 48)


def given(array, format=PLAIN):
    return In(array.shape, format=format, values=array)


def sample(*shape):
    return np.random.default_rng(0).standard_normal(shape, np.float32).astype(np.float64)
