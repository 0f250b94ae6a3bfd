"""The pseudocode of TOSA 1.0 in NumPy, on Python's integers and on float64.

The caller rounds or wraps each result to its type.
"""

import functools
import itertools
import math

import numpy as np
from reference import is_float


def exact(x):
    return x.astype(np.float64) if is_float(x.dtype) else x.astype(object) + 0


def clip(x, dtype):
    return np.clip(x, np.iinfo(dtype).min, np.iinfo(dtype).max)


def unsigned(x):
    return exact(x.view(f"u{x.itemsize}"))


def apply_max(a, b, mode="PROPAGATE"):
    return _unless_nan(np.where(a >= b, a, b), a, b, mode)


def apply_min(a, b, mode="PROPAGATE"):
    return _unless_nan(np.where(a < b, a, b), a, b, mode)


def _unless_nan(result, a, b, mode):
    if mode == "IGNORE":
        return np.where(a != a, b, np.where(b != b, a, result))
    return np.where(a != a, a, np.where(b != b, b, result))


def fold(function, x, axis):
    return np.expand_dims(functools.reduce(function, np.moveaxis(exact(x), axis, 0)), axis)


def argmax(x, axis, mode):
    def along(row):
        best, found = np.nan if mode == "IGNORE" else -np.inf, 0
        for k, value in enumerate(row):
            result = apply_max(value, best, mode)
            if result != best and not (result != result and best != best):
                best, found = result, k
        return found

    return np.apply_along_axis(along, axis, exact(x))


def cast(x, dtype):
    if dtype == np.bool_:
        return x != 0
    if is_float(dtype) or not is_float(x.dtype):
        return exact(x)
    # The specification leaves NaN open, and opweld gives 0.
    whole = np.rint(np.nan_to_num(exact(x), posinf=1e30, neginf=-1e30))
    return clip(np.frompyfunc(int, 1, 1)(whole), dtype)


def intdiv(a, b):
    a, b = exact(a), exact(b)
    return abs(a) // abs(b) * np.where((a < 0) == (b < 0), 1, -1)


def mul(a, b, shift):
    shift = int(shift[0])
    return (exact(a) * exact(b) + (1 << shift >> 1)) >> shift if shift else exact(a) * exact(b)


def arithmetic_right_shift(x, n, rounds):
    x, n = exact(x), exact(n)
    return (x >> n) + ((2 * x >> n) & 1 if rounds else 0)


def apply_scale(value, multiplier, shift, twice=False):
    rounding = 1 << (shift - 1)
    if twice:
        rounding = rounding + np.where(shift > 31, np.where(value >= 0, 2**30, -(2**30)), 0)
    return (value * multiplier + rounding) >> shift


def rescale(x, multiplier, shift, x_zero, y_zero, *, twice, from_unsigned, to_unsigned):
    read, write = (unsigned if flag else exact for flag in (from_unsigned, to_unsigned))
    scaled = apply_scale(read(x) - read(x_zero), exact(multiplier), exact(shift), twice)
    return clip(scaled + write(y_zero), f"{'u' if to_unsigned else 'i'}{y_zero.itemsize}")


def table(x, entries):
    x, entries = x.astype(np.int64), entries.astype(np.int64)
    if len(entries) == 256:
        return entries[x + 128]
    index = (x + 32768) >> 7
    return (entries[index] << 7) + (entries[index + 1] - entries[index]) * (x & 127)


def slide(x, kernel, pad, stride, dilation, combine):
    """Calls `combine` for each window with its taps inside `x`: pairs of an offset and [N, C]."""
    sizes, heads = np.array(x.shape[1:-1]), np.array(pad[::2])
    counts = (sizes - 1 + heads + pad[1::2] - (np.array(kernel) - 1) * dilation) // stride + 1
    results = []
    for window in np.ndindex(*counts):
        start = np.multiply(window, stride) - heads
        places = {tap: start + np.multiply(tap, dilation) for tap in np.ndindex(*kernel)}
        inside = {tap: at for tap, at in places.items() if ((at >= 0) & (at < sizes)).all()}
        results.append(combine([(tap, x[(slice(None), *at)]) for tap, at in inside.items()]))
    return np.stack(results, 1).reshape(len(x), *counts, -1)


def max_pool(x, kernel, pad, stride, mode):
    def largest(taps):
        return functools.reduce(lambda a, b: apply_max(a, b, mode), [value for _, value in taps])

    return slide(exact(x), kernel, pad, stride, 1, largest)


def avg_pool(x, x_zero, y_zero, kernel, pad, stride):
    def average(taps):
        total, count = sum(value for _, value in taps), len(taps)
        if is_float(x.dtype):
            return total / count
        k = (count - 1).bit_length()
        scaled = apply_scale(total, ((2**30 + 1) << k) // count, 30 + k)
        return clip(scaled + exact(y_zero), x.dtype)

    return slide(exact(x) - exact(x_zero), kernel, pad, stride, 1, average)


def conv(x, weight, bias, x_zero, weight_zero, pad, stride, dilation):
    weight = np.moveaxis(exact(weight) - exact(weight_zero), 0, -1)

    def total(taps):
        return sum(value @ weight[tap] for tap, value in taps) + exact(bias)

    return slide(exact(x) - exact(x_zero), weight.shape[:-2], pad, stride, dilation, total)


def transpose_conv(x, weight, bias, x_zero, weight_zero, out_pad, stride):
    x, weight = exact(x) - exact(x_zero), exact(weight) - exact(weight_zero)
    pixels, taps = np.array(x.shape[1:3]), np.array(weight.shape[1:3])
    size = (pixels - 1) * stride + out_pad[::2] + out_pad[1::2] + taps
    y = np.zeros((len(x), *size, len(weight)), x.dtype) + exact(bias)
    for pixel, tap in itertools.product(np.ndindex(*pixels), np.ndindex(*taps)):
        at = np.multiply(pixel, stride) + out_pad[::2] + tap
        if np.all((at >= 0) & (at < size)):
            y[:, at[0], at[1]] += x[:, pixel[0], pixel[1]] @ weight[:, tap[0], tap[1]].T
    return y


def scatter(values, indices, rows):
    y = values.copy()
    np.put_along_axis(y, indices[..., None], rows, 1)
    return y


def clz(x):
    bits = 8 * x.itemsize
    return [bits - (int(value) % 2**bits).bit_length() for value in x]


def depthwise_conv(x, weight, bias, x_zero, weight_zero, pad, stride, dilation):
    weight = exact(weight) - exact(weight_zero)

    def total(taps):
        products = sum(value[..., None] * weight[tap] for tap, value in taps)
        return products.reshape(len(x), -1) + exact(bias)

    return slide(exact(x) - exact(x_zero), weight.shape[:2], pad, stride, dilation, total)


def resize(x, scale, offset, border, mode):
    def taps(axis):
        """For each element of the result, pairs of an index and a weight."""
        size, up, down = x.shape[axis + 1], scale[2 * axis], scale[2 * axis + 1]
        for k in range(((size - 1) * up - offset[axis] + border[axis]) // down + 1):
            index, rest = divmod(k * down + offset[axis], up)
            low, high = max(index, 0), min(index + 1, size - 1)
            if mode == "NEAREST_NEIGHBOR":
                yield [(high if 2 * rest >= up else low, 1)]
            elif is_float(x.dtype):
                yield [(low, 1 - rest / up), (high, rest / up)]
            else:
                yield [(low, up - rest), (high, rest)]

    values = exact(x)
    grid = [
        [sum(values[:, i, j] * u * v for i, u in row for j, v in column) for column in taps(1)]
        for row in taps(0)
    ]
    return np.array(grid).transpose(2, 0, 1, 3)


FUNCTIONS = {
    "ceil": np.ceil,
    "cos": np.cos,
    "erf": np.vectorize(math.erf),
    "exp": np.exp,
    "floor": np.floor,
    "log": np.log,
    "reciprocal": lambda x: 1 / x,
    "rsqrt": lambda x: 1 / np.sqrt(x),
    "sigmoid": lambda x: 1 / (1 + np.exp(-x)),
    "sin": np.sin,
    "tanh": np.tanh,
}
