"""One op whose result shapes follow from its operands, run with fixed and with run-time sizes."""

import zlib
from dataclasses import dataclass

import numpy as np
import pytest
from graph import Graph
from harness import assert_close, assert_same_bits, random_array, run
from reference import is_float

NZ, HD = "FRACTAL_NZ", "NC1HWC0"


@dataclass
class Operand:
    array: np.ndarray
    format: str = "DefaultFormat"
    is_constant: bool = False
    is_fixed: bool = False  # Its shape must be known at compile time.


def data(*shape, dtype="float32"):
    random = np.random.default_rng(zlib.crc32(f"{shape} {dtype}".encode()) + data.count)
    data.count += 1
    return random_array(random, shape, dtype)


data.count = 0


def below(limit, *shape, dtype="int32"):
    return (data(*shape, dtype="uint32") % limit).astype(dtype)


def wild(limit, *shape, dtype="int64"):
    """Indices of which every second one is out of range, also by multiples of 2^8 to 2^62."""
    indices = below(limit, *shape, dtype=dtype)
    bounds = np.iinfo(dtype)
    wrong = [-1, limit, bounds.min or limit, bounds.max, 2**8, 2**32, 2**62, 2**63, -(2**32)]
    wrong = [k for k in wrong if bounds.min <= k <= bounds.max and not 0 <= k < limit]
    indices.flat[::2] = np.array(wrong, dtype)
    return indices


def constant(value, dtype="int64"):
    return Operand(np.array(value, dtype), is_constant=True)


def fixed(array, format="DefaultFormat"):
    return Operand(array, format, is_fixed=True)


def exact(array):
    return array.astype(np.float64 if is_float(array.dtype) else np.int64)


def to_tiles(matrix):
    *batch, m, n = matrix.shape
    tiles = np.zeros([*batch, -(-n // 16), -(-m // 16), 16, 16], matrix.dtype)
    i, j = np.indices([m, n])
    tiles[..., j // 16, i // 16, i % 16, j % 16] = matrix
    return tiles


def to_channel_blocks(image):
    return np.stack([image[:, k::16] for k in range(16)], -1)


def stored(array, format):
    convert = {NZ: to_tiles, HD: to_channel_blocks}.get(format, np.asarray)
    return Operand(convert(array), format)


class Case:
    """`expected` is an array, an `Operand` or a list of them.

    The results have the type of each, unless `dtype` is given. Then they are sums in that type,
    and need only be close. `fused` puts the op into a fused graph, where primitives take over.
    """

    def __init__(self, op, operands, expected, /, dtype=None, fused=False, sized=False, **attrs):
        self.op, self.attrs, self.dtype, self.fused = op, attrs, dtype, fused
        self.is_sized = sized  # The declared shape of the result is part of the request.
        self.operands = [_operand(x) for x in operands]
        self.expected = [_operand(y) for y in (expected if type(expected) is list else [expected])]

    def describe(self, has_open_sizes):
        def shape(x, is_fixed):
            return [-1 if has_open_sizes and n != 1 and not is_fixed else n for n in x.array.shape]

        g = Graph()
        operands = [
            g.constant(x.array, x.array.dtype.name)
            if x.is_constant
            else g.input(shape(x, x.is_fixed), x.array.dtype.name, x.format)
            for x in self.operands
        ]
        results = [
            (shape(y, self.is_sized), self.dtype or y.array.dtype.name, y.format)
            for y in self.expected
        ]
        g.output(*g.call(self.op, operands, results, **self.attrs))
        return g.fused_form() if self.fused else g.single_op_form()

    def check(self):
        inputs = [x.array for x in self.operands if not x.is_constant]
        results = run(self.describe(False), inputs)
        assert_same_bits(run(self.describe(False), inputs, "--no-fuse"), results, "unfused")
        for outputs in results.outputs, run(self.describe(True), inputs).outputs:
            for actual, y in zip(outputs, self.expected, strict=True):
                if self.dtype is None:
                    assert_same_bits(actual, np.ascontiguousarray(y.array))
                else:
                    assert_close(actual, y.array if is_float(self.dtype) else _wrap(y, self.dtype))


def _operand(x):
    return x if isinstance(x, Operand) else Operand(np.atleast_1d(x))


def _wrap(y, dtype):
    return y.array.astype(dtype)


def each(cases):
    """Runs the decorated test for each case that the generator function `cases` yields."""
    data.count = 0
    cases = list(cases())
    return pytest.mark.parametrize("case", cases, ids=[case.op for case in cases])
