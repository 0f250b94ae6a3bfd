"""TOSA with run-time sizes and as one kernel, against NumPy."""

import numpy as np
import pytest
from harness import ROOT, check, opweld
from mlir_text import function, inputs_of
from numpy.lib.stride_tricks import sliding_window_view
from test_linalg import agree, softmax


@pytest.mark.parametrize("rows", ["?", "9"])
def test_a_softmax_is_one_kernel(rows):
    text = (ROOT / "examples/softmax_tosa.mlir").read_text().replace("?", rows)
    inputs = inputs_of(text, dynamic=1)
    check(text, inputs, ["row"], expected=[softmax(inputs[0])])


def op(name, arguments, result, attrs="", constants=()):
    """`constants` follow the arguments: a list is a shape, and a type is a zero of it."""
    lines = []
    types = [f"tensor<{x}>" for x in arguments]
    for constant in constants:
        if isinstance(constant, list):
            types.append(f"!tosa.shape<{len(constant)}>")
            made = (
                f"tosa.const_shape {{values = dense<{constant}> : tensor<{len(constant)}xindex>}}"
            )
        else:
            types.append(f"tensor<1x{constant}>")
            zero = "0.0" if constant.startswith("f") else "0"
            made = f'"tosa.const"() {{values = dense<{zero}> : {types[-1]}}}'
        lines.append(f"%a{len(types) - 1} = {made} : () -> {types[-1]}")
    names = ", ".join(f"%a{k}" for k in range(len(types)))
    lines.append(
        f"%r0 = tosa.{name} {names} {{{attrs}}} : ({', '.join(types)}) -> tensor<{result}>"
    )
    return function(arguments, [result], "\n".join(lines))


def windows(x, size, pad=0):
    padded = np.pad(x, [(0, 0), (pad, pad), (pad, pad), (0, 0)])
    return sliding_window_view(padded, (size, size), (1, 2))


POOL = "kernel = array<i64: 2, 2>, stride = array<i64: 2, 2>, pad = array<i64: 0, 0, 0, 0>"
PADDED = "kernel = array<i64: 3, 3>, stride = array<i64: 1, 1>, pad = array<i64: 1, 1, 1, 1>"
CONV = "stride = array<i64: 1, 1>, pad = array<i64: 1, 1, 1, 1>, dilation = array<i64: 1, 1>"
CASES = {
    "add": (op("add", ["?x1x?xf32", "?x3x?xf32"], "?x3x?xf32"), lambda a, b: a + b),
    "add to a fixed size": (op("add", ["5xf32", "?xf32"], "?xf32"), np.add),
    "sigmoid": (op("sigmoid", ["?xf32"], "?xf32"), lambda x: 1 / (1 + np.exp(-x))),
    "clamp": (
        op("clamp", ["9xf32"], "9xf32", "min_val = 0.0 : f32, max_val = 1.0 : f32"),
        lambda x: x.clip(0, 1),
    ),
    "cast": (op("cast", ["9xf32"], "9xi32"), np.rint),
    "select": (op("select", ["9xi1", "9xf32", "1xf32"], "9xf32"), np.where),
    "bitwise_xor": (op("bitwise_xor", ["9xi32", "9xi32"], "9xi32"), np.bitwise_xor),
    "argmax": (op("argmax", ["?x9xf32"], "?xi32", "axis = 1 : i32"), lambda x: x.argmax(1)),
    "reduce_min": (
        op("reduce_min", ["4x?xf32"], "1x?xf32", "axis = 0 : i32, nan_mode = IGNORE"),
        lambda x: x.min(0, keepdims=True),
    ),
    "reshape": (
        op("reshape", ["?x6xf32"], "?x2xf32", constants=[[-1, 2]]),
        lambda x: x.reshape(-1, 2),
    ),
    "transpose": (
        op("transpose", ["?x6xf32"], "6x?xf32", "perms = array<i32: 1, 0>"),
        np.transpose,
    ),
    "reverse": (op("reverse", ["?x6xf32"], "?x6xf32", "axis = 0 : i32"), lambda x: x[::-1]),
    "concat": (
        op("concat", ["?x2xf32", "?x3xf32", "?x1xf32"], "?x6xf32", "axis = 1 : i32"),
        lambda *parts: np.concatenate(parts, 1),
    ),
    "slice": (
        op("slice", ["4x6xf32"], "2x3xf32", constants=[[1, 2], [2, 3]]),
        lambda x: x[1:3, 2:5],
    ),
    "pad": (op("pad", ["?xf32"], "?xf32", constants=[[1, 2], "f32"]), lambda x: np.pad(x, (1, 2))),
    "tile": (op("tile", ["2x3xf32"], "4x9xf32", constants=[[2, 3]]), lambda x: np.tile(x, (2, 3))),
    "gather": (
        op("gather", ["2x9x4xf32", "2x3xi32"], "2x3x4xf32"),
        lambda x, k: np.take_along_axis(x, k[..., None], 1) * (k[..., None] >= 0),
    ),
    "matmul": (
        op("matmul", ["?x3x7xf32", "?x7x4xf32"], "?x3x4xf32", constants=["f32"] * 2),
        np.matmul,
    ),
    "max_pool2d": (
        op("max_pool2d", ["?x4x4x3xf32"], "?x2x2x3xf32", POOL),
        lambda x: windows(x, 2)[:, ::2, ::2].max((4, 5)),
    ),
    "avg_pool2d": (
        op("avg_pool2d", ["2x4x4x3xf32"], "2x2x2x3xf32", POOL + ", acc_type = f32", ["f32"] * 2),
        lambda x: windows(x, 2)[:, ::2, ::2].mean((4, 5)),
    ),
    "padded avg_pool2d": (
        op("avg_pool2d", ["?x?x?x3xf32"], "?x?x?x3xf32", PADDED + ", acc_type = f32", ["f32"] * 2),
        lambda x: windows(x, 3, 1).sum((4, 5)) / windows(np.ones_like(x), 3, 1).sum((4, 5)),
    ),
    "resize": (
        op(
            "resize",
            ["?x?x2x3xf32"],
            "?x?x2x3xf32",
            "mode = NEAREST_NEIGHBOR",
            [[4, 2, 1, 1], [-1, 0], [1, 0]],
        ),
        lambda x: x.repeat(2, 1),
    ),
    "slice to the end": (op("slice", ["?xf32"], "?xf32", constants=[[2], [-1]]), lambda x: x[2:]),
    "conv2d": (
        op(
            "conv2d",
            ["?x?x5x3xf32", "4x3x3x3xf32", "4xf32"],
            "?x?x5x4xf32",
            CONV + ", acc_type = f32",
            ["f32"] * 2,
        ),
        lambda x, w, b: np.einsum("nhwcij,fijc->nhwf", windows(x, 3, 1), w) + b,
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_an_op_computes_its_formula(case):
    agree(*CASES[case])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (op("exp", ["4xi32"], "4xi32"), "tosa.exp: the input is int32, but must hold floats"),
        (op("identity", ["4xf32"], "4xi32"), "tosa.identity: the result is float32"),
        (op("reshape", ["6xf32"], "?x?xf32", constants=[[0, -1]]), "cannot be inferred"),
        (op("tile", ["3xf32"], "?xf32", constants=[[-1]]), "multiples holds -1"),
        (op("table", ["4xi8", "9xi8"], "4xi8"), "needs 256 entries"),
    ],
)
def test_what_the_specification_does_not_define_is_refused(text, message):
    with pytest.raises(AssertionError, match=message):
        opweld("explain", text)
