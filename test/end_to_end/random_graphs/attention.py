"""Attention, with its masks and its softmax written in the many ways that models write them."""

import math

import ml_dtypes

from .arrays import MASKS
from .case import BATCH
from .draft import is_formula, require
from .operands import operand, swapped
from .products import TYPES, columns_for, matrix, positions, product


def queries(d):
    batch = d.pick([[], [2], [3], [1, 2], [1, 4], [2, 2], [2, 1], [1, 2, 2], [2, 1, 3]])
    return matrix(d, batch, most_depth=d.pick([17, 33, 65, 65, 130]))


def many_queries(d):
    """For several tiles of a mask, of which some are wholly hidden."""
    d.limit, d.work = 200_000, 20_000_000
    shape = [*d.pick([[], [], [2], [1, 2]]), d.random.randint(65, 330), d.edge(65)]
    return operand(d, d.first_shape(shape), d.pick(TYPES))


def _shared(d, sizes, probability):
    return [1 if is_formula(size) or d.chance(probability) else size for size in sizes]


def _keys_and_values(d, q, length):
    """Heads share theirs by a broadcast, or by a repeat."""
    batch, width = _shared(d, q.shape[:-2], 0.2), q.shape[-1]
    is_repeated = batch and batch[-1] in (2, 4) and d.chance(0.4)

    def draw(width):
        distribution = {"poisoned": d.chance(0.25), "scale": d.elements([width]) ** -0.5}
        if not is_repeated:
            return operand(d, [*batch, length, width], q.dtype, **distribution)
        outer = [*batch[:-1], batch[-1] // 2]
        x = operand(d, [*outer, 1, length, width], q.dtype, **distribution)
        x = d.op("BroadcastTo", x, shape=[*outer, 2, length, width])
        return d.op("Reshape", x, shape=[*batch, length, width])

    return draw(width), draw(width if d.chance(0.7) else d.size(d.edge(2 * d.elements([width]))))


def _scores(d, q, k):
    place = d.pick(["before", "after", "after", "nowhere"])
    scores = product(d, d.op("Mul", q, 0.35) if place == "before" else q, k, transpose_b=True)
    scores = d.op(d.pick(["Mul", "RealDiv"]), scores, 0.7) if place == "after" else scores
    scores = d.op("Mul", d.op("Tanh", scores), 5.0) if d.chance(0.07) else scores
    scores = d.cast(scores, "float32") if d.chance(0.4) else scores
    if d.chance(0.2):
        return d.op("Add", scores, d.input(_shared(d, scores.shape, 0.25), scores.dtype))
    return scores


def _mask_input(d, scores, dtype, values):
    *batch, rows, keys = scores.shape
    pattern = d.pick([*MASKS, "causal", "causal"])
    rows = 1 if pattern == "padding" and d.chance(0.7) else rows
    shape = [*_shared(d, batch, 0.6)[d.pick([0, len(batch)]) :], rows, keys]
    return d.input(shape, dtype, mask=pattern, values=values)


def _is_seen(d, scores):
    if d.chance(0.6):
        return _mask_input(d, scores, "bool", [False, True])
    rows, keys = scores.shape[-2:]
    first = d.pick([0, 0, -3, d.case.value(keys) - d.case.value(rows)])
    row, key = d.op("Reshape", positions(d, rows, first), shape=[rows, 1]), positions(d, keys)
    is_past = d.op("LessEqual", key, row)
    if d.chance(0.7):
        return is_past
    return d.op("LogicalAnd", is_past, d.op("Less", d.op("Sub", row, key), d.pick([5, 40])))


def _masked(d, scores):
    lowest = float(ml_dtypes.finfo(scores.dtype).min)
    hidden = d.pick([-math.inf, -math.inf, -math.inf, lowest, lowest, -1e4])
    form = d.pick(["select", "select", "fill", "add", "add", "select and add"])
    if form == "add":
        return d.op("Add", scores, _mask_input(d, scores, scores.dtype, [hidden, 0]))
    if form == "fill":
        return d.op("Select", _mask_input(d, scores, "bool", [True, False]), hidden, scores)
    if form == "select":
        return d.op("Select", _is_seen(d, scores), scores, hidden)
    zero = {"constant": 0, "dtype": scores.dtype}
    return d.op("Add", d.op("Select", _is_seen(d, scores), zero, hidden), scores)


def _weighted_values(d, scores, v):
    """The weights, and their product with the values."""

    def along_keys(name, x):
        return d.op(name, x, axis=[x.rank - 1], keep_dims=True)

    if d.chance(0.6):
        weights = d.op("Softmax", scores, axis=-1)
    else:
        weights = d.op("Exp", d.op("Sub", scores, largest := along_keys("ReduceMax", scores)))
        total = along_keys("ReduceSum", weights)
        if d.chance(0.4):
            y = product(d, d.cast(weights, v.dtype), v)
            return weights, d.op("RealDiv", y, d.cast(total, v.dtype))
        weights = d.op("RealDiv", weights, total)
        if d.chance(0.5):
            # A row that sees no key gives zeros in place of NaN.
            weights = d.op("Select", d.op("Equal", largest, -math.inf), 0.0, weights)
    if d.chance(0.07):
        weights = d.op("Mul", weights, _mask_input(d, weights, weights.dtype, [0, 1.25]))
    return weights, product(d, d.cast(weights, v.dtype), v)


def attention(d, x):
    """x has the queries. If they are the rows of the batch, one alone is a step of decoding."""
    require(x.rank > 1)
    q, has_heads_inside = d.floating(x), x.rank > 2 and d.chance(0.25)
    q = swapped(d, q, -3, -2) if has_heads_inside else q
    rows = q.shape[-2]
    is_square = rows != BATCH and d.elements([*q.shape, rows]) <= d.work and d.chance(0.4)
    k, v = _keys_and_values(d, q, rows if is_square else columns_for(d, q))
    scores = _scores(d, q, k)
    for _ in range(d.pick([0, 1, 1, 1, 1, 1, 2])):
        scores = _masked(d, scores)
    weights, y = _weighted_values(d, scores, v)
    return swapped(d, y, -3, -2) if has_heads_inside else d.with_some_of([scores, weights], y)
