"""Seeded random graphs: every variant gives the same bits, and each op agrees with NumPy.

A second run, unfused, outputs every intermediate. Each op is compared with NumPy on the operands
that it really had, so no error builds up and ill-conditioned graphs need no looser tolerance.

OPWELD_SEEDS=FIRST:END chooses the seeds. OPWELD_OPS is the most steps of a graph.
"""

import os
import random

import ml_dtypes
import numpy as np
import pytest
from harness import TOLERANCES, Graph, assert_same_bits, random_inputs, run, run_variants
from reference import FLOATS, is_float, primitive, widen

SEEDS = range(*map(int, os.environ.get("OPWELD_SEEDS", "0:12").split(":")))
MOST_STEPS = int(os.environ.get("OPWELD_OPS", "12"))
MOST_ELEMENTS = 300_000
SIZES = [1, 2, 3, 4, 5, 6, 8, 12, 16, 17, 33, 48, 65, 130, 300, 4100]
SUMS = ["ReduceSum", "CumSum", "UnsortedSegmentSum", "MatMul"]
TYPES = [*FLOATS, *["float32"] * 6, "int8", "int32", "int64", "uint16", "bool"]


def factors_of(size):
    """A size's symbols and prime factors."""
    factors = []
    for factor in str(size).split("*"):
        if not factor.isdigit() or factor == "0":
            factors.append(factor)
            continue
        rest, prime = int(factor), 2
        while rest > 1:
            if rest % prime == 0:
                factors.append(str(prime))
                rest //= prime
            else:
                prime += 1
    return factors


def size_of(factors):
    number = int(np.prod([int(f) for f in factors if f.isdigit()], dtype=np.int64))
    names = sorted(f for f in factors if not f.isdigit())
    return "*".join([str(number)] * (number != 1) + names) if names and number else number


def is_product(size):
    return "*" in str(size)


class Generator:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.graph = Graph()
        self.symbols = {}
        self.values = [self.graph.input(self.first_shape(), self.random.choice(TYPES))]
        steps = [self.unary, self.cast, self.select, self.broadcast, self.assign]
        steps += [self.reshape, self.transpose, self.reduce, self.centre] * 2 + [self.binary] * 4
        steps += [self.slice, self.pad, self.concat, self.gather]
        steps += [self.running_sum, self.segment_sum, self.product]
        for _ in range(self.random.randint(2, MOST_STEPS)):
            self.values.append(self.random.choice(steps)(self.pick()))
        self.graph.output(self.values[-1])
        self.graph.output(*self.random.choices(self.values, k=self.random.randint(0, 3)))

    def chance(self, probability):
        return self.random.random() < probability

    def pick(self):
        return self.random.choice(self.values[-2:] if self.chance(0.6) else self.values)

    def elements(self, shape):
        factors = [f for size in shape for f in factors_of(size)]
        return np.prod([max(1, int(self.symbols.get(f, f))) for f in factors], dtype=float)

    def first_shape(self):
        while True:
            shape = self.random.choices(SIZES, k=self.random.choice([1, 2, 2, 2, 3, 3, 4]))
            if self.chance(0.3):
                shape[-1] = shape[0]
            if self.chance(0.08):
                shape[self.random.randrange(len(shape))] = 0
            if self.elements(shape) <= MOST_ELEMENTS:
                break
        for size in dict.fromkeys(shape) if self.chance(0.4) else []:
            if self.chance(0.6):
                self.symbols[f"n{size}"] = size
        return [f"n{size}" if f"n{size}" in self.symbols else size for size in shape]

    def partner(self, x, whole=False):
        """A tensor of x's type that broadcasts to x: an earlier value, or else a new input."""

        def fits(y):
            pairs = zip(reversed(y.shape), reversed(x.shape), strict=False)
            stretches = len(y.shape) <= len(x.shape) and all(a in (1, b) for a, b in pairs)
            return y.shape == x.shape if whole else stretches

        earlier = [y for y in self.values if fits(y)]
        if whole or (earlier and self.chance(0.7)):
            y = self.random.choice(earlier)
            return y if y.dtype == x.dtype else y.cast(x.dtype)
        shape = [1 if is_product(size) or self.chance(0.3) else size for size in x.shape]
        self.values.insert(0, self.graph.input(shape, x.dtype))
        return self.values[0]

    def unary(self, x):
        if x.dtype == "bool":
            return x.map("LogicalNot")
        functions = ["Tanh", "Exp", "Floor", "Sin"] if is_float(x.dtype) else []
        return x.map(self.random.choice(["Neg", "Abs", *functions]))

    def binary(self, x):
        if x.dtype == "bool":
            return x.map(self.random.choice(["LogicalAnd", "LogicalOr"]), self.partner(x))
        names = ["Add", "Add", "Sub", "Mul", "Maximum", "Minimum"] + ["RealDiv"] * is_float(x.dtype)
        operands = [x, self.random.randint(1, 4) if self.chance(0.1) else self.partner(x)]
        self.random.shuffle(operands)
        return self.graph.map(self.random.choice(names), *operands)

    def select(self, x):
        return x.map("Less", self.partner(x)).map("Select", x, self.partner(x))

    def cast(self, x):
        return x.cast(self.random.choice(TYPES))

    def broadcast(self, x):
        shape = [self.random.choice(SIZES[:11]) if n == 1 else n for n in (1, *x.shape)]
        shape = shape[len(shape) > 4 or self.chance(0.5) :]
        return x.broadcast(*shape) if self.elements(shape) <= MOST_ELEMENTS else x

    def reshape(self, x):
        """Regroups the factors, sometimes in an order that has nothing in common with x's."""
        factors = [f for size in x.shape for f in factors_of(size)]
        if self.chance(0.3):
            self.random.shuffle(factors)
        cuts = sorted(self.random.choices(range(len(factors) + 1), k=self.random.randint(0, 3)))
        shape = [size_of(factors[a:b]) for a, b in zip([0, *cuts], [*cuts, None], strict=True)]
        unknowns = sum(map(is_product, shape))
        return x if unknowns > (0 if "0" in factors else 1) else x.reshape(*shape)

    def transpose(self, x):
        return x.transpose(*self.random.sample(range(len(x.shape)), len(x.shape)))

    def reduce(self, x, keep=None):
        names = ["ReduceSum"] * 3 + ["ReduceMax", "ReduceMin"]
        name = self.random.choice(["ReduceAll", "ReduceAny"] if x.dtype == "bool" else names)
        rank = len(x.shape)
        axes = self.random.sample(range(rank), min(rank, self.random.choice([1, 1, 1, 2, 3])))
        return x.reduce(name, *sorted(axes), keep=keep or self.chance(0.5))

    def centre(self, x):
        return x.map("NotEqual" if x.dtype == "bool" else "Sub", self.reduce(x, keep=True))

    def fixed_axis(self, x):
        """An axis of x whose size is known, or None."""
        axes = [axis for axis, size in enumerate(x.shape) if isinstance(size, int)]
        return self.random.choice(axes) if axes else None

    def along(self, name, operands, axis, size, /, **attrs):
        """An op that changes only the size of one axis of its first operand."""
        x = operands[0]
        shape = [size if k == axis else n for k, n in enumerate(x.shape)]
        fits = self.elements(shape) <= MOST_ELEMENTS
        return self.graph.op(name, operands, shape, x.dtype, **attrs) if fits else x

    def slice(self, x):
        """Cuts one axis, and reverses some of those before it."""
        if (axis := self.fixed_axis(x)) is None:
            return x
        size, step = x.shape[axis], self.random.choice([1, 1, 1, 2, 3, -1, -2])
        ends = sorted([self.random.randint(0, size // 3), self.random.randint(size // 2, size)])
        begin, end = ends if step > 0 else reversed(ends)
        whole = (1 << axis) - 1
        attrs = {
            "begin": [0] * axis + [begin],
            "end": [0] * axis + [end],
            "strides": [*self.random.choices([1, 1, 1, -1], k=axis), step],
        }
        length = len(range(size)[begin:end:step])
        return self.along(
            "StridedSlice", [x], axis, length, begin_mask=whole, end_mask=whole, **attrs
        )

    def pad(self, x):
        if (axis := self.fixed_axis(x)) is None or x.dtype == "bool":
            return x
        head, tail = (
            [self.random.choice([0, 1, 3, 16]) * (k == axis) for k in range(len(x.shape))]
            for _ in range(2)
        )
        size = head[axis] + x.shape[axis] + tail[axis]
        return self.along("PadAkg", [x], axis, size, head=head, tail=tail, pad_val=2)

    def concat(self, x):
        if (axis := self.fixed_axis(x)) is None or x not in self.values:
            return x
        parts = [x, *(self.partner(x, whole=True) for _ in range(self.random.choice([1, 1, 4])))]
        return self.along("Concat", parts, axis, x.shape[axis] * len(parts), axis=axis)

    def indices(self, count):
        """Small, so that most are in range and some are on either side of it."""
        return (self.graph.input([count]) * 4 + 3).cast(self.random.choice(["int32", "int64"]))

    def gather(self, x):
        axis, count = self.random.randrange(len(x.shape)), self.random.choice(SIZES[:11])
        return self.along("Gather", [x, self.indices(count)], axis, count, axis=axis)

    def running_sum(self, x):
        if x.dtype == "bool":
            return x
        axis = self.random.randrange(len(x.shape))
        attrs = {"axis": axis, "exclusive": self.chance(0.5), "reverse": self.chance(0.5)}
        return self.along("CumSum", [x], axis, x.shape[axis], **attrs)

    def segment_sum(self, x):
        if x.dtype == "bool" or is_product(x.shape[0]):
            return x
        count = self.random.choice(SIZES[:8])
        operands = [x, self.indices(x.shape[0])]
        return self.along("UnsortedSegmentSum", operands, 0, count, num_segments=count)

    def product(self, x):
        """x times its own transpose, or times a new matrix."""
        if len(x.shape) != 2 or not is_float(x.dtype) or is_product(x.shape[1]):
            return x
        columns = self.random.choice(SIZES[:15])
        y = x if self.chance(0.3) else self.graph.input([columns, x.shape[1]], x.dtype)
        return self.along("MatMul", [x, y], 1, y.shape[0], transpose_b=True)

    def assign(self, x):
        targets = [y for y in self.graph.inputs if y.shape == x.shape]
        if not targets:
            return x
        target = self.random.choice(targets)
        if target in self.values:
            return target.assign(self.partner(target, whole=True))
        return target.assign(x.cast(target.dtype))


@np.errstate(all="ignore")
def assert_step_is_right(op, operands, actual, expected):
    name, _, (result,), attrs = op
    message = f"{result.name} = {name} {attrs}"
    assert actual.shape == expected.shape, message
    if not is_float(result.dtype) or name not in (*SUMS, "Tanh", "Exp", "Sin", "Cast"):
        np.testing.assert_array_equal(widen(actual), widen(expected), message)
        return
    scale = np.abs(widen(expected))
    if name in SUMS:
        magnitudes = [np.abs(x) if is_float(x.dtype) else x for x in operands]
        scale = primitive(name, magnitudes, attrs).reshape(expected.shape)
    limits = ml_dtypes.finfo(result.dtype)
    bound = TOLERANCES[result.dtype] * (scale + float(limits.smallest_normal))
    actual, expected = widen(actual), widen(expected)
    is_right = (abs(actual - expected) <= bound) | (actual == expected)
    is_right |= np.isnan(actual) & np.isnan(expected)
    # Whether a sum overflows on its way depends on the order.
    if name in SUMS:
        is_right |= np.isfinite(scale) & (scale > float(limits.max))
    assert is_right.all(), f"{message}: {actual[~is_right]}, not {expected[~is_right]}"


@pytest.mark.parametrize("seed", SEEDS)
def test_random_graph(seed):
    generator = Generator(seed)
    graph = generator.graph
    inputs = random_inputs(graph, seed, **generator.symbols)
    results = run_variants(graph, inputs)

    outputs, graph.outputs = graph.outputs, [result for _, _, (result,), _ in graph.ops]
    steps = dict(zip(graph.outputs, run(graph, inputs, "--no-fuse").outputs, strict=True))
    graph.outputs = outputs

    def inspect(op, operands, expected):
        actual = steps[op[2][0]]
        assert_step_is_right(op, operands, actual, expected)
        return actual

    assert_same_bits(results, type(results)(*graph.evaluate(inputs, inspect)))
