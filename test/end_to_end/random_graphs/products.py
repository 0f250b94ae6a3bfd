"""Matrix products, and the layers that are built around them."""

from reference import INTEGERS, is_float

from . import composites
from .draft import EDGES, is_formula, require
from .operands import GROUPS, operand, quantised, swapped

TYPES = ["float32"] * 14 + ["bfloat16", "bfloat16", "float16", "float16", "float64"]
# Around the 16 and the 256 blocks of 256 products that a node of a sum's tree holds.
LONG_DEPTHS = [4095, 4096, 4097, 4352, 4353, 8200, 12_289] * 2 + [65_536, 65_537, 66_000, 70_001]


def _rows(d):
    return d.pick(
        [1, 1, 2, 3, 4, d.random.randint(1, 17), *(d.random.randint(1, 300), d.edge(300)) * 3]
    )


def matrix(d, batch=None, most_depth=None):
    """The first operand of a graph. It leaves room for some columns."""
    if batch is None:
        batch = [d.pick([1, 2, 2, 3, 5, 40]) for _ in range(d.pick([0, 0, 0, 1, 1, 2]))]
    sizes, dtype = [*batch, _rows(d)], d.pick(TYPES if d.chance(0.9) else INTEGERS)
    most = min(d.limit, d.work // 48) // d.elements(sizes)
    if d.chance(0.12) and not most_depth:
        group = d.pick(GROUPS)
        shape = d.first_shape([*sizes, d.pick(range(1, min(most // group, 9) + 1))])
        x = d.input([*shape, group], dtype)
        return d.op("Reshape", x, shape=[*shape[:-1], _times(shape[-1], group)])
    depth = 0 if d.chance(0.01) else d.edge(min(most, most_depth or most))
    return operand(d, d.first_shape([*sizes, depth]), dtype)


def _times(size, factor):
    return size * factor if isinstance(size, int) else f"{size} * {factor}"


def deep_matrix(d):
    """For several blocks of the depth, times several panels of columns."""
    d.limit, d.work = 250_000, 60_000_000
    depth = d.pick([size for size in EDGES if 255 <= size <= 1300])
    shape = [*[2] * d.chance(0.1), _rows(d), depth]
    return operand(d, d.first_shape(shape), d.pick(TYPES))


def long_rows(d):
    """Few results, each with a sum that threads share."""
    depth = d.pick(LONG_DEPTHS)
    side = 3 if depth > 20_000 else d.pick([4, 4, 8, 18])
    d.limit, d.work = side * depth, side * side * depth
    shape = d.first_shape([*[2] * d.chance(0.15), d.random.randint(1, side), depth])
    return operand(d, shape, d.pick(TYPES if d.chance(0.9) else INTEGERS))


def columns_for(d, x):
    """As many as the work and the sizes of the weights and of the result allow."""
    rows, depth = d.elements(x.shape[:-1]), d.elements(x.shape[-1:])
    most = min(d.work // (rows * depth), d.limit // depth, d.limit // rows)
    if depth <= most and not is_formula(x.shape[-1]) and d.chance(0.15):
        return x.shape[-1]
    return d.size(d.edge(most))


def product(d, a, b, *bias, **attrs):
    return d.op("MatMul" if a.rank == b.rank == 2 else "BatchMatMul", a, b, *bias, **attrs)


def linear(d, x, columns, batch=(), **attrs):
    """x times new weights, perhaps plus a bias."""
    depth, is_transposed = x.shape[-1], d.chance(0.6)
    if is_float(x.dtype) and not batch and (is_formula(depth) or d.chance(0.25)):
        w = quantised(d, depth, columns, x.dtype, is_transposed)
    else:
        shape = [columns, depth] if is_transposed else [depth, columns]
        w = operand(d, [*batch, *shape], x.dtype, scale=d.elements([depth]) ** -0.5)
    if d.chance(0.12):
        # The weights on the left, which transposes the result.
        return swapped(
            d, product(d, w, x, transpose_a=not is_transposed, transpose_b=True, **attrs)
        )
    bias = [d.input([columns], x.dtype)] if d.chance(0.3) else []
    return product(d, x, w, *bias, transpose_b=is_transposed, **attrs)


def _batch_beside(d, x):
    """Either side may be broadcast along an axis."""

    def beside(size):
        if size == 1:
            return d.pick([1, 2, 3])
        return 1 if is_formula(size) or d.chance(0.25) else size

    batch = list(map(beside, x.shape[:-2]))
    if not d.has_batch and d.chance(0.1):
        return [2, *batch]
    return batch[d.pick([0, 0, d.random.randint(0, len(batch))]) :]


def matrix_product(d, x):
    """x times its own transpose, or times a new matrix."""
    require(x.rank > 1)
    x, may_turn = d.number(x), len(d.axes(x)) > 1
    if may_turn and d.chance(0.12):
        side, axis = d.pick([("transpose_a", -1), ("transpose_b", -2)])
        require(d.elements([*x.shape, x.shape[axis]]) <= d.work)
        return product(d, x, x, **{side: True})
    if may_turn and d.chance(0.15):
        x = swapped(d, x)
    wider = "float32" if is_float(x.dtype) else "int32"
    attrs = {"out_dtype": wider} if d.chance(0.25) else {}
    return linear(d, x, columns_for(d, x), _batch_beside(d, x), **attrs)


def _features(d, x):
    require(x.rank > 1)
    return d.floating(x)


def _activation(d, x):
    return d.op(d.pick(composites.ACTIVATIONS), x)


def _projected_back(d, x, hidden):
    """Mostly to the width of x, so that x can be added, and overwritten."""
    if is_formula(x.shape[-1]) or d.chance(0.3):
        y = linear(d, hidden, columns_for(d, hidden))
    else:
        y = linear(d, hidden, x.shape[-1])
        y = d.op("Add", x, y) if d.chance(0.5) else y
        y = d.op("Assign", x, y) if x in d.arguments and d.chance(0.2) else y
    return d.with_some_of([hidden], y)


def mlp(d, x):
    x = _features(d, x)
    return _projected_back(d, x, _activation(d, linear(d, x, columns_for(d, x))))


def gated_mlp(d, x):
    x = _features(d, x)
    width = columns_for(d, x)
    if isinstance(width, int) and d.chance(0.3):
        gate, up = d.call("Split", linear(d, x, 2 * width), axis=x.rank - 1, output_num=2)
    else:
        gate, up = linear(d, x, width), linear(d, x, width)
    return _projected_back(d, x, d.op("Mul", _activation(d, gate), up))


def _norm(d, x):
    gamma, last = d.input(x.shape[-1:], x.dtype), x.rank - 1
    if d.chance(0.5):
        return d.call("RmsNorm", x, gamma)
    axes = {"begin_norm_axis": last, "begin_params_axis": last}
    return d.call("LayerNorm", x, gamma, d.input(gamma.shape, x.dtype), epsilon=1e-5, **axes)


def linear_with_norm(d, x):
    x, place = _features(d, x), d.pick(["before", "after", "after", "between"])
    inner = x if place == "before" else linear(d, x, columns_for(d, x))
    y, *statistics = _norm(d, d.op("Add", inner, d.like(inner)) if d.chance(0.5) else inner)
    y = y if place == "after" else linear(d, y, columns_for(d, y))
    return d.with_some_of([inner, *statistics], y)


def linear_with_cross_entropy(d, x):
    x = _features(d, x)
    logits = linear(d, x, classes := columns_for(d, x))
    if x.rank == 2 and d.chance(0.4):
        loss, gradient = d.call("SoftmaxCrossEntropyWithLogits", logits, d.like(logits))
        return d.with_some_of([logits, gradient], loss)
    labels = d.indices([*x.shape[:-1], 1], classes)
    chances = d.op("LogSoftmax", logits, axis=-1)
    if d.chance(0.3):
        return d.with_some_of([logits], d.op("GatherD", chances, labels, dim=x.rank - 1))
    is_label = d.op("Equal", labels, positions(d, classes))
    loss = d.op("ReduceSum", d.op("Select", is_label, chances, 0.0), axis=[x.rank - 1])
    return d.with_some_of([logits], loss)


def positions(d, count, first=0):
    """From a formula, which the compiler sees through, or from an input."""
    if isinstance(count, int) and d.chance(0.5):
        return d.op("Range", first, first + count, 1)
    return d.input([count], d.pick(["int32", "int64"]), first=first)


def accumulate(d, x):
    total = d.input(x.shape, x.dtype)
    return [d.op("Assign", total, d.op("Add", total, x)), x]


def several_results(d, x):
    x = d.floating(x)
    return [d.cast(x, d.pick(TYPES[-6:])), d.op("Greater", x, d.partner(x)), _activation(d, x)]


LAYERS = {mlp: 1.5, gated_mlp: 1, linear_with_norm: 1.5, linear_with_cross_entropy: 1}
