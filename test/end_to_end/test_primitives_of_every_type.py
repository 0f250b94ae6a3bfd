"""Windowed reductions in every element type, and every primitive on wide unsigned integers."""

import numpy as np
import pytest
from harness import TARGET, assert_close, assert_same_bits, random_array, run, schedules
from numpy.lib.stride_tricks import sliding_window_view
from reference import FLOATS, INTEGERS, is_float

RANDOM = np.random.default_rng(0)
REDUCTIONS = {"sum": np.add, "prod": np.multiply, "max": np.maximum, "min": np.minimum}


def element_of(dtype):
    return "i1" if dtype == "bool" else dtype.replace("float", "f").replace("int", "i")


def type_of(shape, dtype):
    return f"tensor<{'x'.join([*map(str, shape), element_of(dtype)])}>"


def function(inputs, lines, expected):
    """`lines` read %x0, %x1, ... and define %y0, %y1, ..."""
    taken, given = ([type_of(x.shape, x.dtype.name) for x in xs] for xs in (inputs, expected))
    arguments = ", ".join(f"%x{k}: {type_}" for k, type_ in enumerate(taken))
    results, types = ", ".join(f"%y{k}" for k in range(len(given))), ", ".join(given)
    body = "\n".join(lines)
    return f"func.func @main({arguments}) -> ({types}) {{\n{body}\nreturn {results} : {types}\n}}"


def check(text, inputs, expected):
    results = run(text, inputs)
    for k, (actual, wanted) in enumerate(zip(results.outputs, expected, strict=True)):
        assert_close(actual, wanted, name=f"%y{k}")
    assert_same_bits(run(text, inputs, "--no-fuse"), results, "unfused")


def pooling(k, kind, dtype, has_channels_last):
    """Windows of 3 × 2 at steps of 2 and 1, with a margin of ones. The input, lines and result."""
    rows = 0 if has_channels_last else 1
    axes = [rows, rows + 1]
    x = random_array(RANDOM, [9, 7, 40] if has_channels_last else [3, 9, 40], dtype)
    margins = [int(axis in axes) for axis in range(3)]
    padded = np.pad(x, np.transpose([margins] * 2), constant_values=1)
    windows = sliding_window_view(padded, (3, 2), axes)[(slice(None),) * rows + (np.s_[::2],)]
    wide = np.float64 if is_float(dtype) else dtype
    y = REDUCTIONS[kind].reduce(windows.astype(wide), (3, 4), wide, keepdims=True).astype(dtype)
    types = [type_of(array.shape, dtype) for array in (x, padded, windows, y)]
    steps = [2 if axis == rows else 1 for axis in range(3)] + [1, 1]
    one = "1.0" if is_float(dtype) else "1"
    lines = f"""
        %p{k} = gk.pad %x{k} at <{str(margins)[1:-1]}> in ({one} : {element_of(dtype)})
            : {types[0]} to {types[1]}
        %w{k} = gk.slice %p{k} from <0, 0, 0> along {[0, 1, 2, *axes]} by {steps}
            : {types[1]} to {types[2]}
        %y{k} = gk.reduce {kind} %w{k} over [3, 4] : {types[2]} to {types[3]}"""
    return x, lines, y


def test_windowed_reductions():
    ways = [(kind, "bool") for kind in ("max", "min")]
    ways += zip([*REDUCTIONS] * 3, FLOATS + INTEGERS, strict=True)
    made = [pooling(k, *way, has_channels_last=k % 3 == 0) for k, way in enumerate(ways)]
    inputs, lines, expected = zip(*made, strict=True)
    text = function(inputs, lines, expected)
    check(text, inputs, expected)
    if TARGET == "cpu":
        # Floats are added and multiplied in the order of a row.
        exact = [not is_float(dtype) or kind in ("max", "min") for kind, dtype in ways]
        assert schedules(text).count("window") == sum(exact)


@pytest.mark.parametrize("dtype", ["uint16", "uint32", "uint64"])
def test_wide_unsigned_integers(dtype):
    x, at = random_array(RANDOM, [20, 37], dtype), RANDOM.integers(0, 20, [20, 37])
    other, bounds = x[::-1] >> np.array(9, dtype) | 1, np.arange(20)
    t, i, row = type_of(x.shape, dtype), type_of(x.shape, "int64"), type_of([1, 37], dtype)
    ends, largest = type_of([20], "int64"), np.iinfo(dtype).max
    smallest, updated = np.full_like(x, largest), x.copy()
    np.minimum.at(smallest, (at, np.arange(37)), x)
    for places, values in zip(at, other, strict=True):
        updated[places, np.arange(37)] = values
    ops = {
        f"map floor_div %x0, %x1 : {t}": x // other,
        f"map mod %x0, %x1 : {t}": x % other,
        f"map lt %x0, %x1 : ({t}, {t}) -> {type_of(x.shape, 'bool')}": x < other,
        f"map cast %x0 : ({t}) -> {type_of(x.shape, 'float32')}": x.astype("float32"),
        f"reduce max %x0 over [0] : {t} to {row}": x.max(0, keepdims=True),
        f"dot %x0, %x1 over [0] : {t} to {row}": (x * other).sum(0, dtype, keepdims=True),
        f"scan %x0 along 1 : {t}": x.cumsum(1, dtype),
        f"scan min %x0 along 0 : {t}": np.minimum.accumulate(x),
        f"gather %x0 at %x2 along 0 : ({t}, {i}) -> {t}": np.take_along_axis(x, at, 0),
        f"scatter min %x0 at %x2 along 0 : ({t}, {i}) -> {t}": smallest,
        f"segment_sum %x0 from %x3 to %x4 along 0 : ({t}, {ends}, {ends}) -> {t}": x,
        f"top_k %x0 : {t} to {i}": np.argsort(~x, 1, stable=True),
        f"update %x0 with %x1 from <0, 0> along [0, 1] by [1, 1] at %x2 on 0 below <20>"
        f" : ({t}, {t}, {i}) -> {t}": updated,
        f"pad %x0 at <0, 1> in ({largest} : {element_of(dtype)})"
        f" : {t} to {type_of([20, 38], dtype)}": np.hstack([np.full_like(x[:, :1], largest), x]),
    }
    inputs, expected = [x, other, at, bounds, bounds + 1], list(ops.values())
    lines = [f"%y{k} = gk.{op}" for k, op in enumerate(ops)]
    check(function(inputs, lines, expected), inputs, expected)
