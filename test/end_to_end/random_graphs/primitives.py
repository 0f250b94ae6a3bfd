"""Steps made of primitives. Each takes a draft and one of its values, and returns new values."""

import math

import numpy as np
from reference import BITWISE, COMPARISONS, FLOATS, INTEGERS, is_float

from .case import BATCH, names_in
from .draft import SHORT, TYPES, is_formula, require

FUNCTIONS = "Exp Expm1 Tanh Erf Sin Cos Atan Asinh Floor Round Reciprocal".split()  # noqa: SIM905
# With the op that brings an operand into their domain, as NaN would hide the later steps' faults.
PARTIAL_FUNCTIONS = dict.fromkeys(["Log", "Sqrt", "Rsqrt", "Acosh"], "Abs")
PARTIAL_FUNCTIONS |= dict.fromkeys(["Asin", "ACos"], "Tanh")


def unary(d, x):
    if x.dtype == "bool":
        return d.op("LogicalNot", x)
    if not is_float(x.dtype) or d.chance(0.3):
        return d.op(d.pick(["Neg", "Abs", "Sign"]), x)
    name = d.pick([*FUNCTIONS, *PARTIAL_FUNCTIONS])
    if name in PARTIAL_FUNCTIONS and d.chance(0.8):
        x = d.op(PARTIAL_FUNCTIONS[name], x)
    return d.op(name, x)


def binary(d, x):
    if x.dtype == "bool":
        return d.op(d.pick(["LogicalAnd", "LogicalOr"]), x, d.partner(x))
    names = ["Add", "Add", "Sub", "Mul", "Mul", "Maximum", "Minimum", "RealDiv"]
    if d.chance(0.15):
        names = ["FloorDiv", "FloorMod", "Mod", "Pow", "Atan2", "AddN"]
    name = d.pick(names)
    if name == "AddN":
        return d.op(name, x, d.like(x), d.like(x))
    if d.chance(0.5 if name == "Pow" else 0.15):
        other = d.pick([0, 1, 2, 3, 7] + [-1.0, -0.0, 0.5, 0.1] * is_float(x.dtype))
    elif d.chance(0.1) and x.shape[-1] in SHORT:
        table = [d.random.randint(0, 9) for _ in range(x.shape[-1])]
        other = {"constant": table, "dtype": x.dtype}
    else:
        other = d.partner(x)
    return d.op(name, *d.random.sample([x, other], 2))


def bitwise(d, x):
    name = d.pick(list(BITWISE))
    if is_float(x.dtype) or (x.dtype == "bool" and "Shift" in name):
        x = d.cast(x if x.dtype == "bool" else d.op("Mul", x, 50.0), d.pick(INTEGERS))
    if name == "Invert":
        return d.op(name, x)
    if d.chance(0.4):
        return d.op(name, x, d.pick([0, 1, 4, 7, 8, 15, 31, 32, 63, 64]))
    return d.op(name, *d.random.sample([x, d.partner(x)], 2))


def compare(d, x):
    name = d.pick(list(COMPARISONS))
    test = d.op(name, d.floating(x)) if name.startswith("Is") else d.op(name, x, d.partner(x))
    return d.op("Select", test, x, d.partner(x)) if d.chance(0.7) else test


def cast(d, x):
    return d.cast(x, d.pick(TYPES))


def _with_nans(d, x):
    """NaNs of both signs, which are computed or given or both, after what does not compute."""
    if d.chance(0.6):
        x = d.op(d.pick(["Sqrt", "Log", "Asin"]), x)
    for _ in range(d.pick([0, 1, 1, 2, 3])):
        if d.chance(0.3) and not any(map(is_formula, x.shape)):
            given = d.input(x.shape, x.dtype, style="nans")
            x = d.op("Select", d.op("Less", d.like(x), 0.0), given, x)
        elif d.chance(0.5):
            x = d.op(d.pick(["Neg", "Neg", "Abs"]), x)
        else:
            x = d.floating(d.pick([cast, concat, gather, pad, strided_slice, transpose])(d, x))
    return x


def copy_sign(d, x):
    sign = _with_nans(d, d.floating(x))
    return d.op("CopySign", d.like(sign), sign)


def bits(d, x):
    require(x.dtype != "bool")
    if not is_float(x.dtype) and d.chance(0.4):
        return d.op(d.pick(["PopulationCount", "CountLeadingZeros"]), x)
    if is_float(x.dtype):
        x = _with_nans(d, x)
    # A wider type would fix a run-time size of the last axis.
    dtype = d.pick(FLOATS + INTEGERS)
    is_wider = np.dtype(dtype).itemsize > np.dtype(x.dtype).itemsize
    require(not is_wider or isinstance(x.shape[-1], int))
    return d.op("Bitcast", x, dst_type=dtype)


def complex_arithmetic(d, x):
    x = d.cast(x, d.pick(["float32", "float64"]))
    z = d.op("Complex", x, d.like(x))
    z = d.op(d.pick(["Add", "Mul", "RealDiv"]), z, d.op("Complex", d.like(x), x))
    return d.op(d.pick(["CReal", "CImag", "Abs"]), z)


def broadcast(d, x):
    require(not any(map(is_formula, x.shape)))
    if d.chance(0.5):
        axis = d.random.randint(d.has_batch, x.rank)
        x = d.op("Reshape", x, shape=[*x.shape[:axis], 1, *x.shape[axis:]])
    require(1 in x.shape)
    return d.op("BroadcastTo", x, shape=[d.pick(SHORT) if n == 1 else n for n in x.shape])


def _factors(size):
    """Primes, names and whole sums."""
    if isinstance(size, str):
        parts = [f"({size})"] if set(size) & set("+-(") else size.split(" * ")
        return [f for part in parts for f in (_factors(int(part)) if part.isdigit() else [part])]
    prime = next((p for p in range(2, math.isqrt(size) + 1) if size % p == 0), None)
    return [prime, *_factors(size // prime)] if prime else [size]


def reshape(d, x):
    """Regroups the factors, sometimes in an order that has nothing in common with x's."""
    factors = [factor for size in x.shape for factor in _factors(size)]
    batch = [factor for factor in factors if d.has_batch and factor == BATCH]
    require(batch or not d.has_batch)
    factors = [factor for factor in factors if factor not in batch]
    if d.chance(0.3):
        d.random.shuffle(factors)
    factors = batch + factors
    cuts = sorted(d.random.choices(range(len(batch), len(factors) + 1), k=d.pick([0, 1, 1, 2, 3])))
    groups = [factors[a:b] for a, b in zip([0, *cuts], [*cuts, None], strict=True)]
    shape = [" * ".join(map(str, group)) or "1" for group in groups]
    shape = [size if names_in(size) else d.case.value(size) for size in shape]
    require(not any(map(is_formula, shape)) or 0 not in d.case.values(shape))
    return d.op("Reshape", x, shape=shape)


def transpose(d, x):
    axes = d.axes(x)
    require(len(axes) > 1)
    order = d.pick([axes[::-1], [*axes[1:], axes[0]], d.random.sample(axes, len(axes))])
    return d.op("Transpose", x, perm=[*range(axes[0]), *order])


def reduce(d, x, keep=None):
    names = ["ReduceSum"] * 8 + ["ReduceMax", "ReduceMax", "ReduceMin", "ReduceProd"]
    name = d.pick(["ReduceAll", "ReduceAny"] if x.dtype == "bool" else names)
    if not d.has_batch and not keep and d.chance(0.03):
        return d.op("ElemAny", x)
    return d.op(name, x, axis=d.some_axes(x), keep_dims=keep or d.chance(0.5))


def centre(d, x):
    """A reduction that is broadcast back, perhaps with the axes regrouped on the way."""
    y = reshape(d, x) if d.chance(0.25) else x
    z = d.op("NotEqual" if x.dtype == "bool" else "Sub", y, reduce(d, y, keep=True))
    return z if y == x else d.op("Reshape", z, shape=list(x.shape))


def rows_and_columns(d, x):
    require(len(d.axes(x)) > 1)
    x, cut = d.number(x), d.pick(d.axes(x)[1:])
    y = d.op("Sub", x, d.op("ReduceMax", x, axis=list(range(cut, x.rank)), keep_dims=True))
    return [d.op("ReduceSum", y, axis=list(range(d.has_batch, cut))), y]


def strided_slice(d, x):
    """Cuts one axis, and reverses some of those before it."""
    axis = d.axis(x)
    size, step = d.case.value(x.shape[axis]), d.pick([1, 1, 1, 2, 3, -1, -2])
    ends = sorted([d.random.randint(0, size // 3), d.random.randint(size // 2, size)])
    begin, end = ends if step > 0 else reversed(ends)
    steps = [-1 if k in d.axes(x) and d.chance(0.2) else 1 for k in range(axis)]
    whole = (1 << axis + d.chance(0.2)) - 1
    attrs = {"begin": [0] * axis + [begin], "end": [0] * axis + [end], "strides": [*steps, step]}
    return d.op("StridedSlice", x, begin_mask=whole, end_mask=whole, **attrs)


def pad(d, x):
    def margins(*choices):
        return [d.pick(choices) if k in d.axes(x) else 0 for k in range(x.rank)]

    if d.chance(0.2):
        require(min(d.case.values(x.shape)) > 0)
        return d.op("UnPadAkg", x, tail=margins(0, 1))
    head, tail = margins(0, 0, 0, 1, 3, 16), margins(0, 0, 0, 1, 3, 16)
    return d.op("PadAkg", d.number(x), head=head, tail=tail, pad_val=d.pick([0, 2]))


def concat(d, x):
    axis = d.axis(x)
    parts = [x, *(d.like(x) for _ in range(d.pick([1, 1, 2])))] * d.pick([1, 1, 1, 5])
    if d.chance(0.5):
        shape = [d.pick([0, *SHORT]) if k == axis else n for k, n in enumerate(x.shape)]
        parts.insert(d.pick([0, 1]), d.input(shape, x.dtype))
    return d.op("Concat", *parts, axis=axis)


def split(d, x):
    axis = d.fixed_axis(x)
    count = d.pick([k for k in (2, 3, 4) if x.shape[axis] % k == 0])
    return d.call("Split", x, axis=axis, output_num=count)


def tile(d, x):
    axis = d.axis(x)
    return d.op("Tile", x, multiples=[d.pick([2, 3]) if k == axis else 1 for k in range(x.rank)])


def fractal(d, x):
    require(len(d.axes(x)) > 1)
    require(all(isinstance(size, int) for size in x.shape[-2:]))
    tiles = d.op("TransData", x, src_format="DefaultFormat", dst_format="FRACTAL_NZ")
    formats = {"src_format": "FRACTAL_NZ", "dst_format": "DefaultFormat"}
    return d.op("TransData", unary(d, tiles), **formats)


def gather(d, x):
    if not d.has_batch and d.chance(0.25):
        return d.op("GatherNd", x, d.indices([d.pick(SHORT), min(x.rank, 2)], x.shape[0]))
    axis = d.axis(x)
    shape = d.random.choices(SHORT, k=d.pick([1, 1, 1, 2]))
    return d.op("Gather", x, d.indices(shape, x.shape[axis]), axis=axis)


def one_hot(d, x):
    on, off = ({"constant": value, "dtype": "float32"} for value in (3, -1))
    axis = d.random.randint(d.has_batch, x.rank)
    return d.op("OneHot", d.cast(x, "int32"), on, off, depth=d.pick(SHORT[:12]), axis=axis)


def running_sum(d, x):
    attrs = {"axis": d.axis(x), "exclusive": d.chance(0.5), "reverse": d.chance(0.5)}
    return d.op("CumSum", d.number(x), **attrs)


def scatter(d, x):
    require(not d.has_batch)
    x, count = d.number(x), d.pick(SHORT)
    if d.chance(0.5):
        return d.op("UnsortedSegmentSum", x, d.indices(x.shape[:1], count), num_segments=count)
    target = d.input([count, *x.shape[1:]], x.dtype)
    return d.op("TensorScatterAdd", target, d.indices([x.shape[0], 1], count), x)


def assign(d, x):
    target = d.pick([y for y in d.arguments if y.shape == x.shape and y.name != x.name])
    x = d.cast(x, target.dtype)
    if d.chance(0.2):
        return d.op("InplaceAssign", target, x, d.like(x))
    return [d.op("Assign", target, x), target]


def update_from_itself(d, x):
    """An input gets a value that reads other elements of it than the one that is stored."""
    target = d.pick([y for y in d.arguments if y in d.values])
    axis = d.axis(target)
    mask = (2 << axis) - 1
    attrs = {"begin": [0] * (axis + 1), "end": [0] * (axis + 1), "strides": [1] * axis + [-1]}
    if d.chance(0.5):
        other = centre(d, target)
    else:
        other = d.op("StridedSlice", target, begin_mask=mask, end_mask=mask, **attrs)
    return [d.op("Assign", target, d.op("Maximum", other, d.like(target))), x]


# Each with how often it is drawn.
STEPS = {binary: 14, unary: 6, compare: 3, cast: 3, complex_arithmetic: 0.5}
STEPS |= {broadcast: 3, reshape: 6, transpose: 9, strided_slice: 3, pad: 2, concat: 2}
STEPS |= {split: 1, tile: 1, fractal: 2, gather: 2, one_hot: 0.7}
STEPS |= {reduce: 7, centre: 6, rows_and_columns: 3, running_sum: 1, scatter: 2}
STEPS |= {bitwise: 2.5, bits: 2.5, copy_sign: 2, assign: 5, update_from_itself: 1.5}
