"""Convolutions, their transposes and pooling, against float64 NumPy."""

import numpy as np
import pytest
from graph import Graph
from harness import TARGET, assert_close, assert_same_bits, run, run_variants, schedules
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
        ([2, 17, 5, 21], [17, 1, 4, 4], 17, [2, 2], [1, 1], [1, 1, 1, 1], [0, 0]),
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
    for kind in "Max", "Avg":
        yield pooling(kind, [2, 2100, 5, 4], "float32", [2, 4], [2, 4], [0] * 4, [2, 1], "NHWC")
    yield pooling("Avg", *halved, D, False, count_include_pad=False)
    gapped = [1, 2, 8], "float32", [2], [2], [2, 1], [4]
    yield pooling("Avg", *gapped, D, False, pad_mode="same_lower", dilation=[4])


@each(convolutions)
def test_convolutions(case):
    case.check()


@each(transposed_convolutions)
def test_transposed_convolutions_add_no_product_with_an_inserted_zero(case):
    case.check()


@each(poolings)
def test_pooling(case):
    case.check()


def in_order(x, w, stride, dilation, pads):
    """The float32 sums of a convolution in blocks of 256, if float32 holds each product exactly."""
    groups = x.shape[1] // w.shape[1]
    image = padded(x.astype("f4"), pads)
    counts = (image.shape[2:] - reach(w.shape[2:], dilation)) // stride + 1
    first_channels = np.arange(len(w)) // (len(w) // groups) * w.shape[1]
    taps = list(np.ndindex(w.shape[1:]))
    taps.sort(key=lambda tap: tap[1:])
    total = np.zeros([len(x), len(w), *counts], "f4")
    for start in range(0, len(taps), 256):
        block = np.zeros_like(total)
        for c, *tap in taps[start : start + 256]:
            pixels = image[:, first_channels + c][..., *picks(tap, counts, stride, dilation)]
            block += pixels * w[:, c, *tap].astype("f4").reshape(-1, *[1] * len(tap))
        total += block
    return total


NARROW_GROUPS = {
    "strided": ([2, 104, 19, 35], [104, 1, 3, 3], "float32", [2, 2], [1, 1], [1, 1, 1, 1]),
    "dilated": ([1, 24, 19, 70], [24, 1, 3, 2], "bfloat16", [1, 3], [2, 2], [2, 0, 3, 1]),
    "multiplier": ([2, 11, 9, 20], [33, 1, 3, 3], "float16", [1, 1], [1, 1], [1, 1, 1, 1]),
    "groups": ([1, 20, 12, 17], [20, 4, 3, 3], "float32", [1, 1], [1, 1], [1, 1, 1, 1]),
    "two blocks": ([1, 17, 20, 22], [17, 1, 17, 17], "float32", [1, 1], [1, 1], [8, 8, 8, 8]),
    "line": ([1, 19, 9000], [19, 1, 4], "float32", [1], [1], [3, 0]),
    "volume": ([1, 18, 5, 6, 17], [18, 1, 3, 2, 3], "float32", [1, 2, 1], [1] * 3, [1, 1] * 3),
}


@pytest.mark.parametrize("last", [False, True], ids=["first", "last"])
@pytest.mark.parametrize("name", NARROW_GROUPS)
def test_narrow_groups_add_in_the_order_of_a_product(name, last):
    x, w, dtype, stride, dilation, pads = NARROW_GROUPS[name]
    layout = LAYOUTS[len(stride)][last]
    x, w = (data(*shape, dtype="bfloat16").astype("f4").astype(dtype) for shape in (x, w))
    attrs = {"stride": stride, "dilation": dilation, "pad_list": pads, "format": layout}
    attrs["groups"] = x.shape[1] // w.shape[1]
    x, w, y = laid_out(layout, x, w, in_order(x, w, stride, dilation, pads).astype(dtype))
    x, w, y = map(np.ascontiguousarray, (x, w, y))

    def graph(is_open):
        def declared(array):
            channel_axis = array.ndim - 1 if last else 1
            return [-1 if is_open and k != channel_axis else n for k, n in enumerate(array.shape)]

        g = Graph()
        operands = [g.input(declared(x), dtype), g.input(list(w.shape), dtype)]
        g.output(*g.call(f"Conv{len(stride)}D", operands, [(declared(y), dtype, D)], **attrs))
        if TARGET == "cpu":
            *of_filters, last_kernel = schedules(g.single_op_form())
            assert last_kernel == "window" and len(of_filters) <= (name == "groups" and not last)
        return g.single_op_form()

    assert_same_bits(run_variants(graph(False), [x, w]).outputs[0], y)
    assert_same_bits(run(graph(True), [x, w]).outputs[0], y)


@pytest.mark.parametrize("layout", LAYOUTS[2])
def test_an_infinite_weight_meets_the_padding_and_a_nan_pixel_wins_its_windows(layout):
    x, w = data(1, 16, 6, 18), data(16, 1, 3, 3)
    w[3, 0, 0, 0], x[0, 5, 2, 7] = np.inf, np.nan
    steps = [1, 1], [1, 1], [1, 1, 1, 1]
    taps = np.lib.stride_tricks.sliding_window_view(padded(x, steps[2], -np.inf), [3, 3], [2, 3])
    with np.errstate(invalid="ignore"):
        x, w, sums, maxima = laid_out(layout, x, w, convolved(x, w, *steps), taps.max((4, 5)))
    g = Graph()
    image, attrs = g.input(list(x.shape)), {"pad_list": steps[2], "format": layout}
    results = [(list(x.shape), "float32", D)]
    g.output(*g.call("Conv2D", [image, g.input(list(w.shape))], results, groups=16, **attrs))
    g.output(*g.call("MaxPool", [image], results, kernel_size=3, **attrs))
    outputs = run(g, [x, w]).outputs
    assert_close(outputs[0], sums)
    assert_same_bits(outputs[1], np.ascontiguousarray(maxima))
