"""The channels stay last between convolutions, and no size or neighbour changes a bit by that."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from products import assert_same_bits, compiled, normal, schedules

C = 24
NARROW = normal(C, 4, 3, 3) / 6


def windows(x, size, fill=0):
    margins = [(0, 0), (0, 0), (size // 2,) * 2, (size // 2,) * 2]
    return sliding_window_view(np.pad(x, margins, constant_values=fill), (size, size), (2, 3))


class InNumpy:
    """The ops of a graph that are no methods of its tensors."""

    def Conv2D(self, x, w, groups=1, **_):
        taps = windows(x, w.shape[2])
        taps = taps.reshape(len(x), groups, -1, *taps.shape[2:])
        y = np.einsum("ngchwij,gocij->ngohw", taps, w.reshape(groups, -1, *w.shape[1:]))
        return y.reshape(len(x), -1, *x.shape[2:])

    def MaxPool(self, x, **_):
        return windows(x, 3, -np.inf).max((4, 5))

    def AvgPool(self, x, **_):
        return windows(x, 3).mean((4, 5))

    def Concat(self, *parts, axis):
        return np.concatenate(parts, axis)

    def Gather(self, x, indices, axis):
        return np.take(x, indices, axis)

    def CumSum(self, x, axis):
        return np.cumsum(x, axis)

    def Pad(self, x, paddings):
        return np.pad(x, paddings)

    def Tile(self, x, multiples):
        return np.tile(x, multiples)


def convolve(g, x, w, **attrs):
    return g.Conv2D(x, w, pad_list=[w.shape[2] // 2] * 4, **attrs)


def centred(x, axes):
    centred = x - x.mean(axes, keepdims=True)
    return centred / (1 + (centred * centred).mean(axes, keepdims=True))


def in_groups(x, groups):
    return x.reshape(x.shape[0], groups, C // groups, *x.shape[2:])


def group_norm(g, x):
    return centred(x.reshape(x.shape[0], 4, -1), 2).reshape(x.shape)


def instance_norm(g, x):
    return centred(x.reshape(1, -1, *x.shape[2:]), (0, 2, 3)).reshape(x.shape)


def upsampled(g, x):
    n, c, h, w = x.shape
    return g.Tile(x.reshape(n, c, h, w, 1), multiples=[1, 1, 1, 1, 2]).reshape(n, c, h, -1)


def pixel_shuffle(g, x):
    n, _, h, w = x.shape
    rows = x.reshape(n, C // 2, 2, h, w).transpose(0, 1, 3, 4, 2).reshape(n, C // 2, h, -1)
    return g.Concat(rows, rows - rows.mean((2, 3), keepdims=True), axis=1)


LAYERS = {
    "residual": lambda g, x: abs(x) + x,
    "batch norm": lambda g, x: centred(x, (0, 2, 3)),
    "layer norm": lambda g, x: centred(x, 1),
    "norm of all": lambda g, x: centred(x, (1, 2, 3)),
    "group norm": group_norm,
    "instance norm": instance_norm,
    "squeeze and excite": lambda g, x: x.mean((2, 3), keepdims=True) * x,
    "largest": lambda g, x: x.max((2, 3), keepdims=True) + x.max(1, keepdims=True) + x,
    "max pool": lambda g, x: g.MaxPool(x, kernel_size=3, pad_list=[1] * 4),
    "avg pool": lambda g, x: g.AvgPool(x, kernel_size=3, pad_list=[1] * 4),
    "halves": lambda g, x: g.Concat(x[:, 16:], -x[:, :16], axis=1),
    "pad and crop": lambda g, x: g.Pad(x, paddings=[[0, 0], [0, 0], [1, 2], [0, 1]])[:, :, 1::2],
    "rows": lambda g, x: g.Gather(x, np.array([0, 0]), axis=2),
    "running sum": lambda g, x: g.CumSum(x, axis=3),
    "flip": lambda g, x: centred(x.transpose(0, 1, 3, 2), (2, 3)),
    "permuted": lambda g, x: centred(x.transpose(0, 2, 3, 1), 3).transpose(0, 3, 1, 2) + x,
    "upsampled": upsampled,
    "shuffled": lambda g, x: in_groups(x, 3).transpose(0, 2, 1, 3, 4).reshape(x.shape),
    "narrow groups": lambda g, x: centred(convolve(g, x, NARROW, groups=6), (1, 2, 3)),
    "pixel shuffle": pixel_shuffle,
}


def network(layer):
    return lambda g, x, first, last: convolve(g, layer(g, convolve(g, x, first)), last)


@pytest.mark.parametrize("name", LAYERS)
def test_a_layer_between_convolutions_has_the_same_bits_for_any_way_to_give_its_sizes(name):
    build = network(LAYERS[name])
    weights = normal(C, 3, 3, 3) / 5, normal(16, C, 1, 1)
    images = normal(2, 3, 11, 13)
    general = compiled(build, [images, *weights], {2: "n", 11: "h", 13: "w"}, fuse=False)
    for x in images, images[:1, :, :1, :1].copy(), images[:1].copy():
        (y,) = compiled(build, [x, *weights])(x, *weights)
        expected = build(InNumpy(), *(array.astype("f8") for array in (x, *weights)))
        np.testing.assert_allclose(y, expected, atol=4e-6 * (1 + abs(expected).max()))
        assert_same_bits(general(x, *weights)[0], y)


def test_only_the_borders_of_a_network_are_transposed():
    def build(g, x, first, last):
        depthwise = g.parameter("depthwise", normal(C, 1, 3, 3))
        y = g.MaxPool(abs(convolve(g, x, first)), kernel_size=3, pad_list=[1] * 4)
        y = y + centred(convolve(g, y, depthwise, groups=C), (0, 2, 3))
        return convolve(g, y * y.mean((2, 3), keepdims=True), last).mean((2, 3))

    arrays = normal(2, 3, 40, 40), normal(C, 3, 1, 1), normal(16, C, 1, 1)
    assert "transpose" not in schedules(compiled(build, arrays, fuse=False))


def test_a_sum_of_an_image_adds_its_positions_and_then_its_channels():
    def build(g, x, w):
        y = convolve(g, x, w)
        return y, y.sum((1, 2, 3))

    x, w = normal(2, 3, 20, 30), normal(C, 3, 1, 1)
    y, total = compiled(build, [x, w])(x, w)
    y = y.transpose(0, 2, 3, 1).copy()
    assert_same_bits(total, compiled(lambda g, y: y.sum((1, 2)).sum(1), [y])(y)[0])


@pytest.mark.parametrize("width, side, stride", [(400, 5, 1), (24, 19, 2), (43, 9, 1)])
def test_an_inverted_residual_has_the_same_bits_with_fixed_weights(width, side, stride):
    def build(g, x, *weights):
        expand, depthwise, project, scale = weights or [g.parameter(*one) for one in named.items()]
        y = g.Maximum(convolve(g, x, expand) * scale, 0.0)
        y = convolve(g, y, depthwise, groups=width, stride=[stride]) * scale
        return convolve(g, y, project) + x[:, :, ::stride, ::stride]

    x = normal(2, C, side, side)
    shapes = (width, C, 1, 1), (width, 1, 5, 5), (C, width, 1, 1), (width, 1, 1)
    named = {f"w{k}": normal(*shape) for k, shape in enumerate(shapes)}
    (expected,) = compiled(build, [x, *named.values()], fuse=False)(x, *named.values())
    for open_axes in {}, {2: "batch", side: "side"}:
        assert_same_bits(compiled(build, [x], open_axes, threads=3)(x)[0], expected)


@pytest.mark.parametrize("filters", [1, 5, C])
def test_sums_of_an_image_are_the_same_for_a_run_time_number_of_channels(filters):
    def build(g, x, w):
        y = convolve(g, x, w)
        return y.sum(), y.sum((2, 3)), y.reshape(y.shape[0], -1).sum(1), centred(y, 1).sum(3)

    x, w = normal(2, 9, 11, 40), normal(filters, 9, 3, 3)
    general = compiled(build, [x, w], {filters: "filters", 9: "channels", 2: "batch"})
    for batch in x, x[:1]:
        fixed = compiled(build, [batch, w])
        for actual, expected in zip(general(batch, w), fixed(batch, w), strict=True):
            assert_same_bits(actual, expected)


def test_a_padded_image_is_transposed_once_and_not_for_each_tap():
    def build(g, x):
        return g.Conv1D(x, g.parameter("w", normal(384, 80, 3)), pad_list=[1, 1])

    assert schedules(compiled(build, [normal(2, 80, 1500)])) == ["transpose", "contraction"]


@pytest.mark.parametrize(
    "filters, groups, stride, dtype", [(3, 1, 1, "f4"), (4, 2, 2, "f4"), (6, 1, 1, "f8")]
)
def test_a_narrow_convolution_has_the_bits_of_its_filters_alone(filters, groups, stride, dtype):
    def build(g, x, w, bias):
        return convolve(g, x, w, groups=groups, stride=[stride]) + bias

    x = normal(2, 40 * groups, 13, 37, dtype=dtype)
    w, bias = normal(filters, 40, 3, 3, dtype=dtype), normal(filters, 1, 1, dtype=dtype)
    each = filters // groups
    alone = compiled(build, [x, w[::each], bias[::each]])
    for open_axes in {}, {13: "h", 37: "w"}:
        module = compiled(build, [x, w, bias], open_axes)
        assert open_axes or "window" in schedules(module)
        (y,) = module(x, w, bias)
        for k in range(each):
            assert_same_bits(y[:, k::each], alone(x, w[k::each], bias[k::each])[0])
