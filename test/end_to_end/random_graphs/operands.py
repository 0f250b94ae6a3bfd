"""New operands for products: views of inputs, narrow types and quantised weights."""

import re

from reference import FLOATS, is_float

from .draft import is_formula, require

GROUPS = [2, 4, 8, 16, 24, 32, 32, 64, 64, 128, 128, 256]


def swapped(d, x, first=-2, second=-1):
    order = list(range(x.rank))
    order[first], order[second] = order[second], order[first]
    return d.op("Transpose", x, perm=order)


def _with(shape, axis, size):
    return [size if k == axis else n for k, n in enumerate(shape)]


def _fixed_axis(d, shape):
    return d.pick([k for k, size in enumerate(shape) if isinstance(size, int) and size > 0])


def _plain(d, shape, make):
    return make(shape)


def _transposed(d, shape, make):
    order = list(range(len(shape)))
    if d.chance(0.6):
        order[-2:] = order[:-3:-1]
    else:
        d.random.shuffle(order)
    stored = make([shape[order.index(axis)] for axis in range(len(shape))])
    return d.op("Transpose", stored, perm=order)


def _strided(d, shape, make):
    """Part of a wider tensor, as the keys are of a joint projection or of a cache."""
    axis, step = _fixed_axis(d, shape), d.pick([1, 1, 1, 2, -1])
    before, length = d.pick([1, 3, 16]), (shape[axis] - 1) * abs(step) + 1
    stored = make(_with(shape, axis, before + length + d.pick([0, 0, 1, 16])))
    begin, end = (before, before + length) if step > 0 else (before + length - 1, before - 1)
    attrs = {
        "begin": [0] * axis + [begin],
        "end": [0] * axis + [end],
        "strides": [1] * axis + [step],
    }
    whole = (1 << axis) - 1
    return d.op("StridedSlice", stored, begin_mask=whole, end_mask=whole, **attrs)


def _joined(d, shape, make):
    axis = _fixed_axis(d, shape)
    cut = d.pick([shape[axis] - 1, d.random.randrange(shape[axis])])
    first = make(_with(shape, axis, cut))
    if d.chance(0.3):
        tail = _with([0] * len(shape), axis, shape[axis] - cut)
        return d.op("PadAkg", first, head=[0] * len(shape), tail=tail, pad_val=0)
    return d.op("Concat", first, make(_with(shape, axis, shape[axis] - cut)), axis=axis)


def _gathered(d, shape, make):
    axis, count = d.random.randrange(len(shape)), d.pick([3, 17])
    table = make(_with(shape, axis, count))
    return d.op("Gather", table, d.indices([shape[axis]], count), axis=axis)


def _computed(d, shape, make):
    factor = d.input([size if d.chance(0.5) else 1 for size in shape], (x := make(shape)).dtype)
    return d.op(d.pick(["Add", "Mul", "Maximum"]), x, factor)


VIEWS = {_plain: 14, _transposed: 4, _strided: 2.5, _joined: 0.7, _gathered: 0.6, _computed: 1}


def operand(d, shape, dtype, **distribution):
    """A tensor made of new inputs, which may be stored in another type."""
    stored = dtype
    if d.chance(0.15):
        narrow = ["bfloat16", "bfloat16", "float16", "float16"] * is_float(dtype)
        stored = d.pick([*narrow, "int8", "uint8"])
    view = d.weighted(VIEWS)
    return d.cast(view(d, shape, lambda s: d.input(s, stored, **distribution)), dtype)


def _groups(d, depth):
    """How many groups the depth has, and their length."""
    if is_formula(depth):
        require(factors := re.fullmatch(r"(\w+) \* (\d+)", depth))
        return factors[1], int(factors[2])
    if isinstance(depth, str) or depth == 0:
        return 1, depth
    length = d.pick([*(n for n in GROUPS if depth % n == 0), depth])
    return depth // length, length


def _nibbles(d, shape, axis):
    """Two neighbours along `axis`, or its two halves, share the bytes of an input."""
    packed = d.input(
        _with(shape, axis, shape[axis] // 2), d.pick(["uint8"] * 3 + ["int8"]), style="wide"
    )
    if packed.dtype == "uint8" and d.chance(0.5):
        apart = d.op(
            "Reshape", packed, shape=[*packed.shape[: axis + 1], 1, *packed.shape[axis + 1 :]]
        )
        counts = d.op(
            "Reshape",
            {"constant": d.pick([[0, 4], [4, 0]]), "dtype": "uint8"},
            shape=[2] + [1] * (len(shape) - axis - 1),
        )
        pairs = d.op("BitwiseAnd", d.op("RightShift", apart, counts), 15)
        return d.op("Reshape", pairs, shape=shape)
    if packed.dtype == "uint8":
        low = d.op("BitwiseAnd", packed, 15)
    else:
        low = d.op("RightShift", d.op("LeftShift", packed, 4), 4)
    halves = low, d.op("RightShift", packed, 4)
    if d.chance(0.25):
        return d.op("Concat", *halves, axis=axis)
    return d.op("Reshape", d.op("Stack", *halves, axis=axis + 1), shape=shape)


def quantised(d, depth, columns, dtype, is_transposed):
    """Integers of 8 or 4 bits, times a scale for each group along the depth."""
    count, length = _groups(d, depth)
    shape = [columns, count, length] if is_transposed else [count, length, columns]
    axis = 2 if is_transposed else 1
    if isinstance(length, int) and length % 2 == 0 and d.chance(0.5):
        whole = _nibbles(d, shape, axis)
    else:
        whole = d.input(shape, d.pick(["int8", "int8", "uint8"]), style="wide")
    wide = dtype if d.chance(0.8) else d.pick(FLOATS)
    w, groups = d.cast(whole, wide), _with(shape, axis, 1)
    if d.chance(0.4):
        w = d.op("Sub", w, 8 if d.chance(0.5) else d.cast(d.input(groups, whole.dtype), wide))
    scales = d.input(groups if d.chance(0.9) else [1], d.pick([wide, wide, "float16"]), scale=2**-7)
    w = d.op("Mul", *d.random.sample([w, d.cast(scales, wide)], 2))
    flat = [columns, depth] if is_transposed else [depth, columns]
    return d.cast(d.op("Reshape", w, shape=flat), dtype)
