"""How many kernels and functions a graph becomes, and what they read."""

import re

import numpy as np
import pytest
from harness import (
    TARGET,
    Graph,
    assert_same_bits,
    check,
    cut_reasons,
    explain,
    opweld,
    random_inputs,
    run,
)
from models import softmax


def layer_norm(shape):
    g = Graph()
    x, gamma, beta = g.input(shape), g.input(shape[-1:]), g.input(shape[-1:])
    centred = x - x.sum(-1, keep=True) / shape[-1]
    variance = (centred * centred).sum(-1, keep=True) / shape[-1]
    return g.output(centred * (variance + 1e-5).map("Rsqrt") * gamma + beta)


def rms_norm(shape):
    g = Graph()
    x = g.input(shape, "bfloat16").cast("float32")
    scale = ((x * x).sum(-1, keep=True) / shape[-1] + 1e-6).map("Rsqrt")
    return g.output((x * scale * g.input(shape[-1:])).cast("bfloat16"))


def group_norm(shape):
    g = Graph()
    n, c, h, w = shape
    x = g.input(shape).reshape(n, 4, c // 4 * h * w)
    centred = x - x.sum(2, keep=True) / x.shape[2]
    deviation = ((centred * centred).sum(2, keep=True) / x.shape[2]).map("Sqrt")
    return g.output((centred / deviation).reshape(*shape) * g.input([c, 1, 1]))


def log_softmax(shape):
    g = Graph()
    x = g.input(shape)
    shifted = x - x.max(-1).reshape(*shape[:-1], 1).broadcast(*shape)
    return g.output(shifted - shifted.map("Exp").sum(-1, keep=True).map("Log"))


@pytest.mark.parametrize("model", [layer_norm, rms_norm, group_norm, softmax, log_softmax])
def test_a_norm_in_primitives_is_one_kernel_that_reads_its_input_once(model):
    g = model([3, 12, 11, 77])
    check(g, random_inputs(g), ["row"])
    # A GPU needs more rows than that to be filled, and would split them.
    report = explain(model([16, 64, 32, 768] if TARGET == "cpu" else [512, 16, 2, 768]))
    assert (len(report["kernels"]), report["workspace_bytes"]) == (1, 0)
    assert report["bytes_moved"] == report["bytes_minimum"]


def test_without_fusion_each_primitive_is_a_kernel_and_a_launch():
    report = explain(softmax([8, 100]), "--no-fuse")
    assert (len(report["kernels"]), report["launches"]) == (5, 5)


def test_siblings_read_their_operand_once():
    g = Graph()
    x = g.input([50, 301])
    check(g.output(x + 1, x.map("Tanh"), x.max(1)), random_inputs(g), ["row"])


def test_a_long_chain_is_cut_into_bounded_kernels():
    g = Graph()
    y = x = g.input([37])
    for _ in range(300):
        y = y * 0.75 + x
    check(g.output(y), random_inputs(g), ["map"] * 3)
    assert "the kernel would have more than 256 ops" in cut_reasons(g)


def test_a_sum_of_many_inputs_is_cut_into_bounded_kernels():
    g = Graph()
    g.output(sum((g.input([37]) for _ in range(170)), g.input([37])))
    check(g, random_inputs(g), ["map"] * 2)
    assert cut_reasons(g) == {"the kernel would have more than 160 buffers"}


def test_optimizer_updates_of_any_length_share_a_launch_and_a_function():
    g = Graph()
    rate = g.input([1])
    for shape in [[n] for n in range(2, 40)] + [[3, 5, 7], [4097], [300, 301]]:
        w, m, gradient = (g.input(shape) for _ in range(3))
        m.assign(m * 0.875 + gradient)
        g.output(w.assign(w - rate * m))
    check(g, random_inputs(g), ["map"] * 41)
    assert explain(g)["launches"] == 1
    if TARGET == "cpu":
        assert len(re.findall("^define ", opweld("compile", g, "--emit", "llvm"), re.M)) == 1


def strided_sum(strides):
    x = "tensor<37x70xf32>"
    return f"""
    func.func @main(%x: {x} {{gk.strides = #gk.sizes<{strides}>}})
        -> ({x}, tensor<37x1xf32>, tensor<1x70xf32>, tensor<70x37xf32>) {{
      %negated = gk.map neg %x : {x}
      %rows = gk.reduce sum %x over [1] : {x} to tensor<37x1xf32>
      %columns = gk.reduce sum %x over [0] : {x} to tensor<1x70xf32>
      %reshaped = gk.reshape %x : {x} to tensor<70x37xf32>
      return %negated, %rows, %columns, %reshaped
          : {x}, tensor<37x1xf32>, tensor<1x70xf32>, tensor<70x37xf32>
    }}"""


@pytest.mark.parametrize("strides", ["80, 1", "1, 37", "211, 3", "0, 1", "s0, 1", "s0, s1"])
def test_strides_change_no_bit(strides):
    x = np.random.default_rng(0).standard_normal((37, 70), np.float32)
    x = x[[0] * 37] if strides == "0, 1" else x
    wide = x.astype(np.float64)
    expected = [-x, wide.sum(1, keepdims=True), wide.sum(0, keepdims=True), x.reshape(70, 37)]
    assert_same_bits(
        check(strided_sum(strides), [x], expected=expected), run(strided_sum("70, 1"), [x])
    )


@pytest.mark.parametrize("dtype", ["float32", "float16"])
@pytest.mark.parametrize("side, kernel, groups", [(7, 7, 96), (4, 5, 1), (28, 3, 1)])
def test_a_convolution_needs_less_than_twice_its_operands(side, kernel, groups, dtype):
    g = Graph()
    x, w = g.input([64, 96, side, side], dtype), g.input([96, 96 // groups, kernel, kernel], dtype)
    y = g.op("Conv2D", [x, w], x.shape, dtype, groups=groups, pad_list=[kernel // 2] * 4)
    operands = (np.prod(x.shape) + np.prod(w.shape)) * np.dtype(dtype).itemsize
    assert explain(g.output(y))["workspace_bytes"] < 2 * operands


def test_a_gpu_cuts_a_chain_of_softmaxes_whose_sweeps_would_each_start_over():
    g = Graph()
    x = g.input([8192, 256])
    for _ in range(6):
        for _ in range(8):
            x = g.map("Tanh", x)
        e = (x - x.max(1, keep=True)).map("Exp")
        x = e / e.sum(1, keep=True)
    g.output(x)
    assert len(explain(g, "--target", "cuda")["kernels"]) >= 3
