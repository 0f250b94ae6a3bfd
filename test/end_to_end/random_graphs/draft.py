"""A graph while it is drawn: its values so far, and ways to pick or make operands."""

import math
import random
from typing import NamedTuple

from reference import FLOATS, INTEGERS, is_float

from .case import BATCH, Case, Replay

# Around the widths of vectors, warps, tiles and blocks.
SHORT = [1, 2, 3, 4, 5, 6, 7, 8, 12, 15, 16, 17, 24, 31, 32, 33, 48, 49, 63, 64, 65]
LONG = [96, 127, 128, 130, 200, 256, 257, 300, 768, 1024, 1025, 1300]
LONG += [4096, 4100, 8200, 20011, 70001]
TYPES = [*FLOATS * 3, *["float32"] * 12, *INTEGERS, "int32", "int64", "bool", "bool"]
# The most elements of a tensor, and the share of graphs. The last is for stores that stream.
SCALES = {400: 30, 3_000: 40, 16_000: 20.5, 25_000: 6, 150_000: 3.3, 4_000_000: 0.2}
# At this scale a graph starts with a few long rows, which a reduction cuts into blocks.
LONG_ROWS_SCALE = 25_000
# Around the multiples of what a product's register tiles, panels and blocks measure.
EDGES = [
    size * multiple + offset
    for size in (6, 8, 16, 48, 64, 256)
    for multiple in (1, 1, 2, 3, 4, 5)
    for offset in (-1, 0, 0, 0, 1, 3)
]
EDGES += [1, 1, 2, 3, 4] * 4 + [2049, 4096, 4100]


class Unsuitable(Exception):
    """The kind of step that was drawn does not suit the value that was drawn."""


def require(condition):
    if not condition:
        raise Unsuitable


def is_formula(size):
    return isinstance(size, str) and not size.isidentifier()


class Value(NamedTuple):
    name: str
    shape: tuple
    dtype: str

    @property
    def rank(self):
        return len(self.shape)


class Draft:
    """A tensor has about `limit` elements at most, and a product about `work` multiply-adds."""

    def __init__(self, seed):
        self.random = random.Random(seed)
        self.case = Case(seed)
        self.replay = Replay(self.case)
        self.limit = self.weighted(SCALES)
        self.work = 16 * self.limit
        self.has_batch, self.has_channels_last = self.chance(0.3), self.chance(0.5)
        self.run_time_share = self.pick([0, 0, 0, 0.3, 0.7])
        self.arguments, self.values = [], []

    def chance(self, probability):
        return self.random.random() < probability

    def pick(self, choices):
        require(choices)
        return self.random.choice(choices)

    def weighted(self, weights):
        return self.random.choices(list(weights), weights.values())[0]

    def edge(self, most):
        """Mostly one of the larger ones that fit."""
        least = min(most, 768) // 4 if self.chance(0.65) else 0
        return self.pick([size for size in EDGES if least <= size <= most])

    def size(self, number):
        """The number, or a run-time size of that value."""
        if not self.chance(self.run_time_share):
            return number
        self.case.sizes[f"n{number}"] = number
        return f"n{number}"

    def first_shape(self, numbers):
        if not self.has_batch:
            return list(map(self.size, numbers))
        self.case.sizes[BATCH] = numbers[0]
        return [BATCH, *map(self.size, numbers[1:])]

    def with_some_of(self, intermediates, y):
        """Now and then, an intermediate may become an output or get another reader."""
        return [*(x for x in intermediates if self.chance(0.15)), y]

    def elements(self, shape):
        return math.prod(max(1, size) for size in self.case.values(shape))

    def any_input(self):
        return self.input(self._any_shape(), self.pick(TYPES))

    def _any_shape(self):
        if self.limit == LONG_ROWS_SCALE:
            # So short a row is cut only if the compiler does not know its length.
            self.case.sizes = {"n": self.pick([4100, 8200]), BATCH: self.pick([2, 3])}
            return [BATCH if self.has_batch else self.case.sizes.pop(BATCH), "n"]
        shape = [0]
        while not self.limit / 4 <= math.prod(shape) <= self.limit:
            rank = self.pick([1, 2, 2, 2, 2, 3, 3, 4, 5])
            shape = self.random.choices(SHORT + LONG, k=max(rank, 1 + self.has_batch))
            if self.chance(0.15):
                shape[-1] = shape[0]
        if self.chance(0.2) and self.limit == min(SCALES):
            shape[self.random.randrange(self.has_batch, len(shape))] = 0
        names = {size: f"n{size}" for size in shape if self.chance(0.5)} if self.chance(0.4) else {}
        named = [names.get(size, size) for size in shape]
        if self.has_batch:
            named[0] = BATCH
        self.case.sizes = {k: n for k, n in zip(named, shape, strict=True) if isinstance(k, str)}
        return named

    def _value(self, name):
        tensor = self.replay.tensors[name]
        return Value(name, tensor.shape, tensor.dtype)

    def input(self, shape, dtype, **distribution):
        require(not any(map(is_formula, shape)) and self.elements(shape) <= 2 * self.limit)
        name = f"x{len(self.case.inputs)}"
        self.case.inputs.append({"name": name, "shape": list(shape), "dtype": dtype} | distribution)
        self.replay.add_input(self.case.inputs[-1])
        self.arguments.append(self._value(name))
        return self.arguments[-1]

    def indices(self, shape, below, **distribution):
        """Some are out of range, on either side."""
        return self.input(shape, self.pick(["int32", "int64"]), below=below, **distribution)

    def call(self, op, *operands, **attrs):
        """All results of an op."""
        names = [x.name if isinstance(x, Value) else x for x in operands]
        step = {"op": op, "operands": names, "attrs": attrs}
        self.replay.add_step(step)
        self.case.steps.append(step)
        results = list(map(self._value, step["results"]))
        require(all(self.elements(y.shape) <= 2 * self.limit for y in results))
        return results

    def op(self, op, *operands, **attrs):
        return self.call(op, *operands, **attrs)[0]

    def cast(self, x, dtype):
        return x if x.dtype == dtype else self.op("Cast", x, dst_type=dtype)

    def floating(self, x):
        return x if is_float(x.dtype) else self.cast(x, self.pick([*FLOATS, "float32"]))

    def number(self, x):
        return self.floating(x) if x.dtype == "bool" else x

    def axes(self, x):
        """Those that an op may work along."""
        return range(self.has_batch, x.rank)

    def axis(self, x):
        return self.pick([*self.axes(x), *self.axes(x)[-1:]])

    def some_axes(self, x):
        axes = self.axes(x)
        require(axes)
        count = min(len(axes), self.pick([1, 1, 1, 2, 2, 3]))
        return list(self.pick([axes[-count:], axes[:count], self.random.sample(axes, count)]))

    def fixed_axis(self, x):
        return self.pick([axis for axis in self.axes(x) if isinstance(x.shape[axis], int)])

    def like(self, x):
        """A tensor of x's shape and type: an earlier value, or else a new input."""
        earlier = [y for y in self.values if y.shape == x.shape and y != x]
        if not any(map(is_formula, x.shape)) and (not earlier or self.chance(0.4)):
            return self.input(x.shape, x.dtype)
        return self.cast(self.pick(earlier or [x]), x.dtype)

    def partner(self, x):
        """A tensor that broadcasts to x, and mostly has its type."""

        def fits(y):
            pairs = zip(reversed(y.shape), reversed(x.shape), strict=False)
            return y.rank <= x.rank and all(a in (1, b) for a, b in pairs)

        dtype = self.pick(TYPES[:-2]) if self.chance(0.05) else x.dtype
        earlier = [y for y in self.values if fits(y) and (y != x or self.chance(0.15))]
        if earlier and self.chance(0.7):
            return self.cast(self.pick(earlier), dtype)
        shape = [1 if is_formula(size) or self.chance(0.35) else size for size in x.shape]
        return self.input(shape[self.random.randrange(x.rank) * self.chance(0.3) :], dtype)
