"""The primitives in NumPy. Floats are computed in float64, and integers in their own type."""

import numpy as np

FLOATS = ["float16", "bfloat16", "float32", "float64"]
INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]

COMPARISONS = {
    "Equal": np.equal,
    "NotEqual": np.not_equal,
    "Less": np.less,
    "LessEqual": np.less_equal,
    "Greater": np.greater,
    "GreaterEqual": np.greater_equal,
    "IsNan": np.isnan,
    "IsInf": np.isinf,
    "IsFinite": np.isfinite,
}

# NumPy too shifts every bit out for a count that is negative or not below the width.
BITWISE = {
    "BitwiseAnd": np.bitwise_and,
    "BitwiseOr": np.bitwise_or,
    "BitwiseXor": np.bitwise_xor,
    "Invert": np.invert,
    "LeftShift": np.left_shift,
    "RightShift": np.right_shift,
}

MAPS = {
    **COMPARISONS,
    **BITWISE,
    "Add": np.add,
    "Sub": np.subtract,
    "Mul": np.multiply,
    "RealDiv": np.divide,
    "Maximum": np.maximum,
    "Minimum": np.minimum,
    "Pow": np.power,
    "Neg": np.negative,
    "Abs": np.abs,
    "Floor": np.floor,
    "Sqrt": np.sqrt,
    "Rsqrt": lambda x: 1 / np.sqrt(x),
    "Exp": np.exp,
    "Log": np.log,
    "Tanh": np.tanh,
    "Sin": np.sin,
    "LogicalAnd": np.logical_and,
    "LogicalOr": np.logical_or,
    "LogicalNot": np.logical_not,
    "Select": np.where,
    # The declared result does the work of these.
    "Cast": lambda x: x,
    "Reshape": lambda x: x,
}

REDUCTIONS = {
    "ReduceSum": np.add,
    "ReduceProd": np.multiply,
    "ReduceMax": np.maximum,
    "ReduceMin": np.minimum,
    "ReduceAll": np.logical_and,
    "ReduceAny": np.logical_or,
}


def _strided_slice(x, begin, end, strides, begin_mask, end_mask):
    def bound(value, mask, axis):
        return None if mask >> axis & 1 else value

    entries = enumerate(zip(begin, end, strides, strict=True))
    return x[
        tuple(slice(bound(a, begin_mask, k), bound(b, end_mask, k), s) for k, (a, b, s) in entries)
    ]


def _pad(x, head, tail, pad_val):
    return np.pad(x, list(zip(head, tail, strict=True)), constant_values=pad_val)


def _gather(x, indices, axis):
    """An index out of range reads a row of zeros that is added for it."""
    size = x.shape[axis]
    padded = np.pad(x, [(0, int(k == axis)) for k in range(x.ndim)])
    return padded.take(np.where((indices >= 0) & (indices < size), indices, size), axis)


def _running_sum(x, axis, exclusive, reverse):
    terms = np.moveaxis(np.flip(x, axis) if reverse else x, axis, 0)
    sums = np.cumsum(np.insert(terms, 0, 0, axis=0), 0, x.dtype)
    sums = np.moveaxis(sums[:-1] if exclusive else sums[1:], 0, axis)
    return np.flip(sums, axis) if reverse else sums


def _segment_sum(x, ids, num_segments):
    return np.stack([x[ids == segment].sum(0, x.dtype) for segment in range(num_segments)])


# These take their attrs as keywords.
WITH_ATTRS = {
    "Transpose": lambda x, perm: x.transpose(perm),
    "StridedSlice": _strided_slice,
    "PadAkg": _pad,
    "Concat": lambda *parts, axis: np.concatenate(parts, axis),
    "Gather": _gather,
    "CumSum": _running_sum,
    "UnsortedSegmentSum": _segment_sum,
    "MatMul": lambda a, b, transpose_b: a @ (b.T if transpose_b else b),
}


def is_float(dtype):
    return np.dtype(dtype).name in FLOATS


def widen(array):
    return array.astype(np.float64) if is_float(array.dtype) else array


def _limits(dtype):
    if is_float(dtype):
        return -np.inf, np.inf
    return (False, True) if dtype == "bool" else (np.iinfo(dtype).min, np.iinfo(dtype).max)


@np.errstate(all="ignore")
def cast(array, dtype):
    """A float saturates on its way to an integer, and NaN gives 0."""
    if not is_float(array.dtype) or dtype not in INTEGERS:
        return widen(array).astype(dtype)
    array = np.nan_to_num(widen(array))
    low, high = (np.array(limit, dtype) for limit in _limits(dtype))
    return np.where(array <= low, low, np.where(array >= high, high, array.astype(dtype)))


@np.errstate(all="ignore")
def primitive(name, operands, attrs):
    operands = [widen(array) for array in operands]
    if name in WITH_ATTRS:
        return WITH_ATTRS[name](*operands, **attrs)
    if name not in REDUCTIONS:
        return MAPS[name](*operands)
    (x,), function = operands, REDUCTIONS[name]
    low, high = _limits(x.dtype)
    start = {"ReduceMax": low, "ReduceMin": high}.get(name, function.identity)
    axes, keep = tuple(attrs["axis"]), attrs["keep_dims"]
    return np.asarray(function.reduce(x, axes, x.dtype, keepdims=keep, initial=start))
