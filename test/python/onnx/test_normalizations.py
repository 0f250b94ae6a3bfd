"""Normalizations and losses, against ONNX Runtime and ONNX's reference."""

import numpy as np
import pytest
from layers import Fixed, Layers, fixed_and_open
from models import by_reference

import opweld


def statistics(layers, dtype=np.float32):
    return *(layers.weights(3, dtype=dtype) for _ in range(3)), Fixed([0.5, 1, 2], dtype)


@fixed_and_open
def test_norms_of_channels(is_open):
    layers = Layers(is_open, opset=15)
    for shape in [4, 3], [2, 3, 4, 5], [2, 3, 2, 1, 2, 3]:
        layers.add("BatchNormalization", layers.data(*shape), *statistics(layers), epsilon=0.1)
    x = layers.data(2, 3, 4, 5)
    layers.add("BatchNormalization", x, *statistics(layers), outputs=3, training_mode=1)
    layers.add("InstanceNormalization", x, layers.weights(3), layers.weights(3))
    layers.add("LRN", x, size=3, alpha=0.5)
    layers.add("MeanVarianceNormalization", x)
    layers.add("LpNormalization", x, axis=0, p=1)
    layers.add("LpNormalization", x * (x[..., :1] > 0))
    layers.check()


@fixed_and_open
def test_scales_of_layer_norms_broadcast(is_open):
    layers = Layers(is_open, closed=(1, 2), opset=23)
    x = layers.data(2, 3, 8)
    for axis, shape in (-1, [8]), (1, [8]), (1, [3, 1]), (2, [3, 8]), (0, [1]):
        scale = layers.weights(*shape)
        layers.add("LayerNormalization", x, scale, layers.weights(8), outputs=3, axis=axis)
        layers.add("RMSNormalization", x, scale, axis=axis)
    layers.add("LayerNormalization", x, layers.weights(8))
    layers.check(oracle=by_reference)


@pytest.mark.parametrize(("opset", "count"), [(18, 2), (21, 6)])
def test_group_norms_had_a_scale_for_each_group(opset, count):
    layers = Layers(True, opset=opset)
    x, scale, bias = layers.data(2, 6, 5), layers.weights(count), layers.weights(count)
    layers.add("GroupNormalization", x, scale, bias, num_groups=2)
    layers.check()


def test_half_precision_keeps_its_statistics_wide():
    layers = Layers(opset=17)
    x = (layers.data(2, 3, 8) * 300).astype(np.float16)
    layers.add("LayerNormalization", x, layers.weights(8, dtype=np.float16), outputs=3)
    layers.add("BatchNormalization", x, *statistics(layers, np.float16))
    layers.check(rtol=1e-3)


@fixed_and_open
def test_losses(is_open):
    layers = Layers(is_open, opset=13)
    x, labels = layers.data(4, 3, 5), layers.rng.integers(-1, 3, [4, 5])
    for reduction in "none", "mean":
        attrs = {"reduction": reduction, "ignore_index": -1}
        layers.add("NegativeLogLikelihoodLoss", x, labels, layers.weights(3), **attrs)
        layers.add("SoftmaxCrossEntropyLoss", x, labels, outputs=2, **attrs)
    layers.check(oracle=by_reference)


def test_a_label_out_of_range_fails_the_call():
    layers = Layers()
    layers.add("SoftmaxCrossEntropyLoss", layers.data(2, 3), np.array([0, -100]))
    with pytest.raises(opweld.Error, match="a label is out of range"):
        layers.check()
