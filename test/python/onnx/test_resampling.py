"""Resizing and sampling with seeded attributes, against ONNX's reference and ONNX Runtime."""

import numpy as np
import pytest
from layers import Fixed, Layers, fixed_and_open
from models import by_onnxruntime, by_reference, check, parsed, random

import opweld

COORDINATES = [
    "half_pixel",
    "half_pixel_symmetric",
    "pytorch_half_pixel",
    "asymmetric",
    "align_corners",
]
ROUNDINGS = ["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"]


def scales(*factors):
    return Fixed(factors, np.float32)


@fixed_and_open
@pytest.mark.parametrize("mode", ["nearest", "linear", "cubic"])
def test_resize(mode, is_open, seed=0):
    layers = Layers(is_open, seed=seed)
    for k, coordinates in enumerate(COORDINATES):
        attrs = {"mode": mode, "coordinate_transformation_mode": coordinates, "axes": [-1, 2]}
        if mode == "nearest":
            attrs["nearest_mode"] = layers.pick(*ROUNDINGS)
        else:
            attrs |= {
                "antialias": k % 2,
                "exclude_outside": layers.pick(0, 1),
                "cubic_coeff_a": -0.5,
            }
        # Powers of two, since the reference's own rounding decides other ties.
        x = layers.data(1, 2, 4, 8) if mode == "nearest" else layers.data(1, 2, 5, 7)
        if layers.pick(False, True):
            layers.add("Resize", x, None, None, Fixed(layers.integers(1, 11, 2)), **attrs)
        else:
            layers.add(
                "Resize", x, None, scales(*layers.rng.choice([0.375, 0.5, 1.5, 2], 2)), **attrs
            )
    layers.check(oracle=by_reference)


def test_whole_factors_in_every_mode():
    layers = Layers()
    for coordinates in COORDINATES[::3]:
        for rounding in ROUNDINGS:
            attrs = {"coordinate_transformation_mode": coordinates, "nearest_mode": rounding}
            layers.add("Resize", np.arange(6).reshape(2, 3), None, scales(2, 3), **attrs)
    layers.check(oracle=by_reference)


@fixed_and_open
def test_scales_are_the_fractions_that_they_were_rounded_from(is_open):
    layers = Layers(is_open, opset=11)
    attrs = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
    layers.add("Resize", layers.data(1, 2, 10, 9), scales(), scales(1, 1, 0.7, 1 / 3), **attrs)
    (x,) = layers.inputs.values()
    layers.check(oracle=lambda *_: [x[:, :, [0, 1, 2, 4, 5, 7, 8], ::3]])


def test_an_image_takes_the_run_time_size_of_another():
    layers = Layers(True, opset=13)
    (size,) = layers.add("Shape", layers.data(2, 3, 7, 9))
    layers.add("Resize", layers.data(2, 3, 4, 5), None, None, size, mode="linear")
    layers.check()


def test_crops_and_integers():
    layers = Layers()
    attrs = {"coordinate_transformation_mode": "tf_crop_and_resize", "extrapolation_value": 7.0}
    roi = np.array([0.3, -0.2, 1.1, 0.9], np.float32)
    layers.add(
        "Resize", layers.data(2, 5, 6), roi, None, Fixed([4, 5]), axes=[2, 1], mode="cubic", **attrs
    )
    picture = layers.rng.integers(0, 256, [1, 1, 4, 4], np.uint8)
    layers.add("Resize", picture, None, scales(1, 1, 2, 2), mode="cubic")
    layers.check(oracle=by_reference)


@pytest.mark.parametrize(("op", "opset"), [("Upsample", 9), ("Resize", 10)])
def test_the_first_opsets(op, opset):
    layers = Layers(opset=opset)
    for mode in "nearest", "linear":
        layers.add(op, layers.data(1, 2, 4, 6), scales(1, 1, 1.5, 2), mode=mode)
    layers.check()


@pytest.mark.parametrize("padding", ["zeros", "border", "reflection"])
def test_grid_sample(padding, seed=0):
    layers = Layers(padding == "zeros", closed=(1, 3), seed=seed)
    for k, mode in enumerate(["nearest", "linear", "cubic", "linear"]):
        x, grid = layers.data(2, 2, 4, 5), layers.data(2, 3, 4, 2) * 1.5
        layers.add(
            "GridSample",
            x,
            grid,
            mode=mode,
            padding_mode=padding,
            align_corners=(k + seed) // 2 % 2,
        )
    layers.check(oracle=by_onnxruntime)


@fixed_and_open
def test_ops_that_build_their_grids(is_open):
    layers = Layers(is_open, closed=(1, 2))
    x = layers.data(2, 4, 5, 6)
    layers.add("AffineGrid", layers.data(2, 2, 3), Fixed([2, 4, 3, 5]), align_corners=int(is_open))
    boxes = np.array([[0, 1, 7, 9], [-5, 2, 3, 14], [4, 4, 4, 5]], np.float32)
    attrs = {"output_height": 2, "output_width": 3, "sampling_ratio": 2, "spatial_scale": 0.5}
    layers.add("RoiAlign", x, boxes, np.array([1, 0, 1]), **attrs)
    operands = layers.weights(6, 2, 2, 2), layers.data(2, 16, 3, 4), layers.weights(6)
    attrs = {"group": 2, "offset_group": 2, "strides": [2, 1], "dilations": [1, 2]}
    layers.add("DeformConv", x, *operands, layers.data(2, 8, 3, 4), pads=[1, 0, 0, 0], **attrs)
    layers.check()


def test_boxes_and_matrices_may_have_run_time_sizes():
    model = parsed("""g (float[n, c, h, w] x, float[k] roi, float[m, j] boxes, int64[i] images,
        float[a, b, d] theta) => (crop, cells, grid) <int64[4] size = {2, 1, 3, 4}> {
      crop = Resize<coordinate_transformation_mode = "tf_crop_and_resize", mode = "linear">(
          x, roi, "", size)
      cells = RoiAlign<sampling_ratio = 2>(x, boxes, images)
      grid = AffineGrid(theta, size)
    }""")
    inputs = {
        "x": random(2, 1, 5, 6),
        "roi": np.array([0, 0, 0.25, 0, 1, 1, 1, 0.5], np.float32),
        "boxes": np.array([[0, 1, 3, 4]], np.float32),
        "images": np.array([1]),
        "theta": random(2, 2, 3),
    }
    module = check(model, inputs, atol=1e-5)
    with pytest.raises(opweld.Error):
        module(*{**inputs, "theta": random(2, 3, 3)}.values())


@fixed_and_open
def test_scales_that_come_from_data_are_refused(is_open):
    layers = Layers(is_open)
    layers.add("Resize", layers.data(2, 2), None, np.ones(2, np.float32))
    with pytest.raises(opweld.UnsupportedError, match="the scale depends on data"):
        opweld.compile(layers.model())


def test_a_convolution_reads_a_copy_of_an_upsampled_image():
    layers = Layers()
    (small,) = layers.add("Conv", layers.data(1, 32, 16, 16), layers.weights(32, 32, 1, 1))
    (large,) = layers.add("Resize", small, None, scales(1, 1, 2, 2))
    result = layers.add("Conv", large, layers.weights(32, 32, 3, 3), pads=[1] * 4)
    explained = str(layers.check(result, atol=1e-3).explain())
    assert "a window slides faster over a copy of an upsampled image" in explained
