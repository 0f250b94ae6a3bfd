"""Fourier transforms and determinants, against ONNX's reference."""

import numpy as np
from layers import Fixed, Layers, fixed_and_open
from models import by_reference


@fixed_and_open
def test_fourier_transforms(is_open):
    layers = Layers(is_open, closed=(2,))
    real, both = layers.data(2, 12, 1), layers.data(2, 6, 2)
    layers.add("DFT", real, Fixed(7), onesided=1)
    layers.add("DFT", both, Fixed(5), Fixed(0))
    layers.add("DFT", both, Fixed(9), onesided=1, inverse=1)
    layers.add("DFT", real, Fixed(2 * 2 * 3 * 5 * 7 * 11))
    layers.add("STFT", real, Fixed(3), layers.weights(5))
    layers.check(oracle=by_reference)


def test_a_real_signal_needs_no_axis_of_parts():
    layers = Layers(True)
    layers.add("STFT", layers.data(2, 12), Fixed(3), layers.weights(4))
    layers.check()


def test_determinants_pivot_and_may_be_zero():
    layers = Layers(True, closed=(1, 2))
    x = layers.data(4, 4, 4)
    x[0], x[1, :, 1] = np.eye(4)[[1, 2, 3, 0]], 0
    layers.add("Det", x)
    layers.add("Det", layers.data(1, 1))
    layers.check(oracle=by_reference)
