"""Convolutions, their transposes and pooling, against float64 NumPy."""

import numpy as np
from shaped_case import Case, Operand, data, each, exact

D = "DefaultFormat"
LAYOUTS = {1: ("NCW", "NWC"), 2: ("NCHW", "NHWC"), 3: ("NCDHW", "NDHWC")}


def laid_out(layout, *arrays):
    return [np.moveaxis(x, 1, -1) if layout.endswith("C") else x for x in arrays]


def picks(tap, counts, stride, dilation):
    """Where one tap of each of `counts` windows lies."""
    return [
        slice(k * d, k * d + (n - 1) * s + 1, s)
        for k, n, s, d in zip(tap, counts, stride, dilation, strict=True)
    ]


def padded(x, pads, fill=0):
    return np.pad(x, [[0, 0], [0, 0], *np.reshape(pads, [-1, 2])], constant_values=fill)


def reach(kernel, dilation):
    return (np.array(kernel) - 1) * dilation + 1


def convolved(x, w, stride, dilation, pads):
    groups = x.shape[1] // w.shape[1]
    image = padded(exact(x), pads)
    counts = (image.shape[2:] - reach(w.shape[2:], dilation)) // stride + 1
    y = np.zeros([len(x), len(w), *counts])
    for o, c, *tap in np.ndindex(w.shape):
        channel = o // (len(w) // groups) * w.shape[1] + c
        y[:, o] += image[:, channel, *picks(tap, counts, stride, dilation)] * float(w[o, c, *tap])
    return y


def convolution(x, w, dtype, stride, dilation, pads, layout=D, **more):
    """`x` and `w` are shapes with the channels first."""
    x, w = data(*x, dtype=dtype), data(*w, dtype=dtype)
    attrs = {"stride": [1, 1, *stride], "dilations": dilation, "pad_list": pads}
    attrs["group"] = x.shape[1] // w.shape[1]
    arrays = laid_out(more.get("format", layout), x, w, convolved(x, w, stride, dilation, pads))
    *operands, y = (Operand(array, layout) for array in arrays)
    return Case(f"Conv{len(stride)}D", operands, y, dtype, **attrs, **more)


def convolutions():
    for x, w, *rest in [
        ([2, 5, 9, 23], [18, 5, 3, 3], "float32", [1, 1], [1, 1], [1, 1, 1, 1]),
        ([2, 6, 11, 12], [4, 3, 2, 3], "float16", [2, 3], [3, 1], [0, 2, 1, 0]),
        ([1, 20, 6, 6], [20, 1, 3, 3], "float32", [2, 2], [1, 1], [1, 0, 1, 0]),
        ([3, 17, 4, 5], [33, 17, 1, 1], "float64", [1, 1], [1, 1], [0, 0, 0, 0]),
        ([2, 4, 5, 6, 7], [6, 2, 2, 3, 2], "float32", [1, 2, 1], [2, 1, 2], [1, 0, 0, 1, 2, 2]),
        ([2, 6, 41], [9, 2, 4], "bfloat16", [2], [3], [5, 0]),
    ]:
        for layout in LAYOUTS[len(x) - 2]:
            yield convolution(x, w, *rest, layout)
    whole = [2, 4, 5, 3], [3, 4, 5, 3], "float16", [1, 1], [1, 1], [0, 0, 0, 0]
    yield convolution(*whole, format="NHWC", fused=True)


def transposed(x, w, groups, stride, dilation, pads, extra, layout):
    """Each pixel adds its multiple of the filters to the result. One pixel is infinite."""
    x, w = data(*x), data(*w)
    x.flat[x.size // 2 + 1] = np.inf
    sizes = (np.array(x.shape[2:]) - 1) * stride + reach(w.shape[2:], dilation) + extra
    y = np.zeros([len(x), w.shape[1] * groups, *sizes])
    for c, o, *tap in np.ndindex(w.shape):
        channel = c // (len(w) // groups) * w.shape[1] + o
        y[:, channel, *picks(tap, x.shape[2:], stride, dilation)] += exact(x[:, c]) * w[c, o, *tap]
    y = y[..., *map(slice, pads[::2], sizes - pads[1::2])]
    x, w, y = laid_out(layout, x, w, y)
    attrs = {"stride": stride, "dilation": dilation, "pad_list": pads, "output_padding": extra}
    operands = [Operand(x, layout), Operand(w, layout, is_fixed=True)]
    op = f"Conv{len(stride)}DTranspose"
    return Case(op, operands, Operand(y, layout), "float32", group=groups, **attrs)


def transposed_convolutions():
    for x, *rest in [
        ([2, 5, 6, 7], [5, 18, 4, 4], 1, [2, 2], [1, 1], [1, 1, 1, 1], [0, 0]),
        ([2, 6, 5, 9], [6, 2, 3, 3], 2, [2, 2], [1, 1], [1, 1, 1, 1], [1, 0]),
        ([1, 4, 3, 5], [4, 1, 2, 3], 4, [3, 4], [1, 6], [0, 2, 7, 0], [2, 5]),
        ([2, 3, 11], [3, 4, 16], 1, [8], [1], [4, 4], [0]),
        ([1, 2, 3, 4, 3], [2, 3, 2, 3, 3], 1, [2, 1, 3], [1, 2, 2], [0, 0, 3, 1, 0, 1], [0, 1, 0]),
    ]:
        for layout in LAYOUTS[len(x) - 2]:
            yield transposed(x, *rest, layout)


def pooling(kind, x, dtype, kernel, stride, pads, counts, layout, counts_padding=True, **attrs):
    """`pads` is what `attrs` should come to, and `counts` are the windows along each axis."""
    x = data(*x, dtype=dtype)
    dilation = attrs.get("dilation", [1] * len(kernel))

    def windows(image, fill):
        image = padded(image, [0, max(stride)] * len(kernel), fill)
        return np.array(
            [image[..., *picks(k, counts, stride, dilation)] for k in np.ndindex(*kernel)]
        )

    if kind == "Max":
        y = windows(padded(x.astype(float), pads, -np.inf), -np.inf).max(0).astype(dtype)
    else:
        sizes = windows(padded(np.ones(x.shape), pads, counts_padding), 0).sum(0)
        y = windows(padded(exact(x), pads), 0).sum(0) / attrs.get("divisor_override", sizes)
    if "pad_mode" not in attrs:
        attrs["pad_list"] = pads
    x, y = (Operand(array, layout) for array in laid_out(layout, x, y))
    op = f"{kind}Pool{len(kernel)}D".replace("2D", "")
    inexact = dtype if kind == "Avg" else None
    return Case(op, [x], y, inexact, kernel_size=kernel, strides=stride, **attrs)


def poolings():
    halved = [2, 19, 9, 37], "float32", [3, 3], [2, 2], [1, 1, 1, 1], [5, 19]
    same = [1, 5, 8, 10], "float16", [3, 4], [2, 3], [0, 1, 1, 2], [4, 4]
    # The last axis would have a fourth window if that did not start in the padding.
    rounded_up = [2, 3, 6, 4, 5], "float32", [3, 2, 2], [2, 1, 2], [1, 1, 0, 0, 1, 1], [4, 3, 3]
    for last in 0, 1:
        for kind in "Max", "Avg":
            yield pooling(kind, *halved, LAYOUTS[2][last])
            yield pooling(kind, *same, LAYOUTS[2][last], False, pad_mode="SAME")
            yield pooling(kind, *rounded_up, LAYOUTS[3][last], ceil_mode=True)
        line = [3], [2], [2, 0]
        yield pooling("Max", [2, 17, 40], "int8", *line, [18], LAYOUTS[1][last], dilation=[3])
        yield pooling(
            "Avg", [2, 3, 40], "bfloat16", *line, [20], LAYOUTS[1][last], divisor_override=5
        )
    yield pooling("Avg", *halved, D, False, count_include_pad=False)


@each(convolutions)
def test_convolutions(case):
    case.check()


@each(transposed_convolutions)
def test_transposed_convolutions_add_no_product_with_an_inserted_zero(case):
    case.check()


@each(poolings)
def test_pooling(case):
    case.check()
