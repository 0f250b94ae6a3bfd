"""Convolutions and pools with seeded attributes, against ONNX Runtime."""

import numpy as np
import pytest
from layers import Fixed, Layers, fixed_and_open
from models import by_reference

import opweld

AUTO_PADS = ["NOTSET", "SAME_UPPER", "SAME_LOWER", "VALID"]


def window(layers, k, may_dilate=True):
    """An image's lengths and the attributes of the k-th layer."""
    spatial, auto_pad = [2, 1, 2, 3, 2][k % 5], AUTO_PADS[k % 4]
    kernel = layers.integers(2, 3, spatial)
    attrs = {"kernel_shape": kernel, "auto_pad": auto_pad}
    # ONNX Runtime pads by a negative count where SAME has a stride above the window.
    attrs["strides"] = [layers.integers(1, n, 1)[0] for n in kernel]
    if auto_pad == "NOTSET":
        attrs["pads"] = [layers.integers(0, n - 1, 1)[0] for n in kernel * 2]
    # It takes no account of dilations with SAME.
    if may_dilate and not auto_pad.startswith("SAME"):
        attrs["dilations"] = layers.integers(1, 2, spatial)
    return layers.integers(5, 9, spatial), attrs


@fixed_and_open
def test_convolutions(is_open, seed=0):
    layers = Layers(is_open, opset=11, seed=seed)
    for k in range(5):
        (lengths, attrs), groups = window(layers, k), layers.pick(1, 2)
        w, bias = layers.weights(4, 6 // groups, *attrs["kernel_shape"]), layers.weights(4)
        layers.add("Conv", layers.data(2, 6, *lengths), w, bias, group=groups, **attrs)
    layers.check()


@fixed_and_open
def test_same_padding_with_dilations_and_long_strides(is_open):
    layers = Layers(is_open)
    x = layers.data(1, 2, 9, 8)
    attrs = {"strides": [2, 3], "dilations": [2, 1], "auto_pad": "SAME_LOWER"}
    layers.add("Conv", x, layers.weights(3, 2, 2, 1), **attrs)
    layers.add("AveragePool", x, kernel_shape=[2, 3], **{**attrs, "auto_pad": "SAME_UPPER"})
    layers.add("ConvTranspose", x, layers.weights(2, 1, 2, 1), **attrs)
    layers.check(oracle=by_reference)


@fixed_and_open
def test_transposed_convolutions(is_open, seed=0):
    layers = Layers(is_open, opset=11, seed=seed)
    for k in range(3):
        (lengths, attrs), groups = window(layers, k), layers.pick(1, 2)
        attrs["output_padding"] = [layers.integers(0, n - 1, 1)[0] for n in attrs["strides"]]
        w, bias = layers.weights(4, 6 // groups, *attrs["kernel_shape"]), layers.weights(6)
        layers.add("ConvTranspose", layers.data(2, 4, *lengths), w, bias, group=groups, **attrs)
    x, w, bias = layers.data(1, 2, 4), layers.weights(2, 3, 3), layers.weights(3)
    for length in 6, 10:
        layers.add("ConvTranspose", x, w, bias, strides=[2], output_shape=[length])
    layers.check()


@fixed_and_open
@pytest.mark.parametrize("op", ["MaxPool", "AveragePool", "LpPool"])
def test_pools(op, is_open, seed=0):
    layers = Layers(is_open, seed=seed)
    for k in [0, 1, 2, 3, 4]:
        counts_pads = op == "AveragePool" and layers.pick(False, True)
        lengths, attrs = window(layers, k, may_dilate=not counts_pads)
        attrs["ceil_mode"] = int(k == 4)
        x = layers.data(2, 3, *lengths)
        if op == "MaxPool":
            layers.add(op, x.round(), outputs=2, storage_order=k % 2, **attrs)
        elif op == "LpPool":
            layers.add(op, x, p=1 + k % 3, **attrs)
        else:
            layers.add(op, x, count_include_pad=int(counts_pads), **attrs)
    layers.add(f"Global{op}", layers.data(2, 3, 4, 5))
    layers.check()


@fixed_and_open
def test_windows_go_back_to_their_places(is_open):
    layers = Layers(is_open)
    attrs = {"kernel_shape": [2, 2], "strides": [2, 2]}
    maxima = layers.add("MaxPool", layers.data(2, 3, 4, 6), outputs=2, **attrs)
    layers.add("MaxUnpool", *maxima, **attrs)
    attrs = {"pads": [1, 0, 0, 2], "strides": [2, 1], "dilations": [1, 2]}
    layers.add("Col2Im", layers.data(2, 12, 12), Fixed([6, 4]), Fixed([3, 2]), **attrs)
    layers.check()


def test_an_index_out_of_range_fails_the_unpooling():
    layers = Layers()
    layers.add("MaxUnpool", layers.data(1, 1, 2), np.array([[[0, 3]]]), kernel_shape=[2])
    with pytest.raises(opweld.Error, match="an index is out of range"):
        layers.check()


@pytest.mark.parametrize(
    ("attrs", "error", "message"),
    [
        ({"pads": [2, 0]}, opweld.UnsupportedError, "as large as its window"),
        ({"strides": [1, 1]}, opweld.Error, r"strides is \[1, 1\], expected 1 numbers"),
        ({"auto_pad": "SAME"}, opweld.Error, "auto_pad is 'SAME'"),
        (
            {"dilations": [2], "ceil_mode": 1, "count_include_pad": 1},
            opweld.UnsupportedError,
            "all at once",
        ),
    ],
)
def test_refused_windows(attrs, error, message):
    layers = Layers()
    layers.add("AveragePool", layers.data(1, 1, 5), kernel_shape=[2], **attrs)
    with pytest.raises(error, match=message):
        opweld.compile(layers.model())
