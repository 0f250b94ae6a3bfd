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

MAPS = COMPARISONS | {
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
    if name == "Transpose":
        return operands[0].transpose(attrs["perm"])
    if name not in REDUCTIONS:
        return MAPS[name](*operands)
    (x,), function = operands, REDUCTIONS[name]
    low, high = _limits(x.dtype)
    start = {"ReduceMax": low, "ReduceMin": high}.get(name, function.identity)
    axes, keep = tuple(attrs["axis"]), attrs["keep_dims"]
    return np.asarray(function.reduce(x, axes, x.dtype, keepdims=keep, initial=start))
