"""Matrix products and the LSTM gradients, against float64 NumPy."""

import numpy as np
from shaped_case import NZ, Case, data, each, exact, stored

D = "DefaultFormat"


def product(op, a, b, dtype, layouts=(D, D, D), flips=(False, False), bias=False, **more):
    """`a` and `b` are the shapes after any transposes."""
    a, b = data(*a, dtype=dtype), data(*b, dtype=dtype)
    biases = [data(b.shape[-1], dtype=dtype)] if bias else []
    operands = [
        stored(x.swapaxes(-1, -2) if flip else x, layout)
        for x, flip, layout in zip([a, b], flips, layouts, strict=False)
    ]
    y = stored(exact(a) @ exact(b) + sum(map(exact, biases)), layouts[2])
    names = ["transpose_x1", "transpose_x2"] if "V2" in op else ["transpose_a", "transpose_b"]
    attrs = dict(zip(names, flips, strict=True)) | more
    return Case(op, operands + biases, y, more.get("dst_type", dtype), **attrs)


def products():
    yield product("MatMul", [37, 70], [70, 45], "float32", bias=True)
    yield product("MatMul", [5, 300], [300, 1], "float64", flips=(True, False))
    yield product("MatMul", [1, 33], [33, 20], "bfloat16", flips=(False, True))
    yield product("MatMul", [9, 1], [1, 20], "float16", flips=(True, True))
    yield product("MatMul", [4, 0], [0, 3], "float32", bias=True)
    yield product("MatMul", [8, 50], [50, 17], "float16", dst_type="float32")
    for fused in False, True:
        yield product("MatMul", [6, 40], [40, 18], "int8", dst_type="int32", fused=fused)
        yield product("BatchMatMul", [3, 1, 4, 9], [2, 9, 19], "int32", bias=True, fused=fused)
        tiled = {"layouts": (NZ, NZ, NZ), "bias": True, "fused": fused}
        yield product("MatMul", [32, 48], [48, 64], "float16", **tiled)
    yield product("BatchMatMulV2", [2, 48, 32], [32, 16], "float32", (NZ, NZ, NZ), (True, True))
    yield product("MatMul", [32, 16], [16, 7], "float32", (NZ, D, D), fused=True)
    yield product("MatMul", [5, 32], [32, 16], "float32", (D, NZ, NZ), bias=True, fused=True)


def gate_gradients(c, dh, dc_next, *before_activation):
    """By the complex step: the derivative of the loss Σ dh·h′ + dc′·c′ is exact to rounding."""

    def loss(i, j, f, o, c):
        c_next = c / (1 + np.exp(-f)) + np.tanh(j) / (1 + np.exp(-i))
        return dh * np.tanh(c_next) / (1 + np.exp(-o)) + dc_next * c_next

    point = np.array([*before_activation, c], complex)
    *gates, dc = (loss(*(point + 1e-30j * step[:, None, None])).imag * 1e30 for step in np.eye(5))
    return np.hstack(gates), dc


def lstm_steps():
    for layout, batch, features, hidden in (D, 5, 7, 19), (NZ, 32, 48, 16):

        def case(op, operands, expected, dtype="float32", layout=layout, **attrs):
            def laid_out(array):
                return stored(array, layout) if array.ndim == 2 else array

            return Case(op, map(laid_out, operands), list(map(laid_out, expected)), dtype, **attrs)

        c, dy, dh, dc_next, *raw = exact(data(8, batch, hidden))
        i, f, o = (1 / (1 + np.exp(-raw[k])) for k in (0, 2, 3))
        j = np.tanh(raw[1])
        state = [dc_next, i, j, f, o, np.tanh(f * c + i * j)]
        expected = gate_gradients(c, dy + dh, dc_next, *raw)
        single = [x.astype("float32") for x in (c, dy + dh, *state)]
        yield case("BasicLSTMCellCStateGrad", single, expected, "float16")
        yield case("BasicLSTMCellCStateGradV2", [c, dy, dh, *state], expected, "float64")

        x, h = data(batch, features), data(batch, hidden)
        dgate, w = data(batch, 4 * hidden), data(features + hidden, 4 * hidden)
        dw = np.vstack([exact(x).T @ dgate, exact(h).T @ dgate])
        yield case("BasicLSTMCellWeightGrad", [x, h, dgate], [dw, exact(dgate).sum(0)])
        dx, dh = exact(dgate) @ w[:features].T, exact(dgate) @ w[features:].T
        yield case("BasicLSTMCellInputGrad", [dgate, w], [dx, dh])
        mask = data(dx.size // 8 + 3, dtype="uint8")
        dropped = case("BasicLSTMCellInputGrad", [dgate, w, mask], [dx * 4, dh], keep_prob=0.25)
        k = np.arange(dx.size)
        dropped.expected[0].array.flat *= mask[k // 8] >> k % 8 & 1
        yield dropped


@each(products)
def test_products(case):
    case.check()


@each(lstm_steps)
def test_lstm_steps(case):
    case.check()
