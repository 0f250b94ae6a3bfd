"""Slips in a description are refused with the right name, and other programs' words are let be."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import opweld
from opweld import _native, _sources

SQUARE, IMAGE = [4, 4], [1, 3, 3, 3]
SCALE = """func.func @Scale(%x: tensor<4x4xf32>,
    %s: tensor<f32> {gk.name = "factor", gk.attr = 1.0}) -> tensor<4x4xf32> {
  %all = gk.broadcast %s : tensor<f32> to tensor<4x4xf32>
  %y = gk.map mul %x, %all : tensor<4x4xf32>
  return %y : tensor<4x4xf32>
}"""


def tensor(shape, **keys):
    return {"shape": shape, "data_type": "float32", **keys}


def single(name, inputs, output, **attrs):
    return {
        "name": name,
        "attr": [{"name": key, "value": value} for key, value in attrs.items()],
        "input_desc": [[tensor(x, tensor_name=f"x{k}")] for k, x in enumerate(inputs)],
        "output_desc": [tensor(output, tensor_name="y")],
    }


def fused(op):
    return {"op_desc": [op], "input_desc": op["input_desc"], "output_desc": op["output_desc"]}


def product(**attrs):
    return single("MatMul", [SQUARE, SQUARE], SQUARE, **attrs)


def bias_add(**attrs):
    return single("BiasAdd", [IMAGE, [3]], IMAGE, **attrs)


def composite(call, x="4x4", w="4x4"):
    x, w = f"tensor<{x}xf32>", f"tensor<{w}xf32>"
    return f"""func.func @main(%x: {x}, %w: {w}) -> {x} {{
      %y = gk.composite {call} : ({x}, {w}) -> {x}
      return %y : {x}
    }}"""


def check(source):
    _native.check(_sources.read(source), _sources.options(ops=_sources.read_all(SCALE)))


def refusal(source):
    with pytest.raises(opweld.Error) as caught:
        check(source)
    return str(caught.value)


SLIPS = [
    *[(product(**{x: True}), "transpose_b") for x in ("transpos_b", "trasnpose_b", "tranpsos_b")],
    *[(product(**{x: True}), "transpose_b") for x in ("TRANSPOSE_B", "transposeB", "transposeb")],
    *[(product(**{x: True}), "transpose_b") for x in ("transpose-b", "transB", "transpse_x2")],
    (product(transpose=True), "transpose_a or transpose_b"),
    (product(transpose_a=True, transpose_bb=True), "transpose_b"),
    (product(fakeOutput=True), "fake_output"),
    *[(single("Softmax", [SQUARE], SQUARE, **{x: 0}), "axis") for x in ("axes", "aixs", "dim")],
    (single("RmsNorm", [SQUARE, [4]], SQUARE, eps=0.5), "epsilon"),
    (single("ReduceSum", [SQUARE], [1], axis=[], keepdim=True), "keep_dims"),
    (single("CumSum", [SQUARE], SQUARE, axis=0, is_reverse=True), "reverse"),
    (single("PadAkg", [[2]], [3], head=[1], tail=[0], pad_value=1), "pad_val"),
    (single("Scale", [SQUARE], SQUARE, facotr=2), "factor"),
    (bias_add(dataFormat="NHWC"), "data_format"),
]


@pytest.mark.parametrize(("op", "meant"), SLIPS)
def test_a_misspelt_attr_is_refused_in_both_forms(op, meant):
    for description in (op, fused(op)):
        assert refusal(description).endswith(f"; did you mean {meant}?")


def test_a_misspelt_attr_is_refused_at_every_door():
    assert "did you mean transpose_a?" in refusal(
        composite('"MatMul"(%x, %w) with {transA = true}')
    )
    for ask in (_native.expand, _native.split):
        with pytest.raises(opweld.Error, match="did you mean transpose_a"):
            ask(_sources.read(product(transA=True)), _sources.options())
    g = opweld.Graph()
    x = g.input("x", SQUARE)
    with pytest.raises(opweld.Error, match="transpose_a"):
        g.MatMul(x, x, transA=True)


def test_attrs_for_other_programs_are_ignored():
    check(product(offset_a=0, cast_type="float32", left_format="x", Akg=True, input_names=["a"]))
    check(bias_add(pri_format="NC1HWC0", io_format="ND"))
    # Nothing takes a default here, since the attr or its input is there too.
    check(product(transpose_b=True, transposeB=False))
    total = single("ReduceSum", [SQUARE], [4], axes=[1])
    total["input_desc"].append([{"shape": [1], "data_type": "int64", "value": 0}])
    check(total)


def test_an_attr_has_one_value():
    twice = product(transpose_a=True, transpose_x1=1)
    twice["attr"].append({"name": "transpose_a", "value": True})
    check(twice)
    twice["attr"][-1]["value"] = False
    assert "attr[2]: the attr transpose_a is given twice" in refusal(twice)
    assert "transpose_a and adj_x1 are names of one" in refusal(product(transpose_a=1, adj_x1=0))
    assert "transpose_a has no value" in refusal(product() | {"attr": [{"name": "transpose_a"}]})


@pytest.mark.parametrize(
    ("key", "slip"),
    [("attr", "attrs"), ("value", "vaule"), ("format", "Format"), ("symbolic_shape", "sym_shape")],
)
def test_a_misspelt_key_is_refused(key, slip):
    op = product(transpose_a=True)
    op["input_desc"][0][0] |= {"format": "DefaultFormat", "symbolic_shape": ["m", "n"]}
    text = json.dumps(op).replace(f'"{key}"', f'"{slip}"')
    assert refusal(text).endswith(f'there is no key "{slip}"; did you mean {key}?')


def test_a_key_that_counts_is_given_once():
    text = json.dumps(product(transpose_a=True))[:-1]
    check(text + ', "note": 1, "note": 2}')
    assert ":2:2: the key attr appears twice" in refusal(text + ',\n "attr": []}')


def test_a_format_may_have_any_letter_case():
    x, bias = np.zeros(IMAGE, "f4"), np.float32([1, 2, 3])
    on_tensors = bias_add()
    on_tensors["input_desc"][0][0]["format"] = "nhwc"
    on_tensors["output_desc"][0]["format"] = "Nhwc"
    in_mlir = composite('"BiasAdd"(%x, %w) formats ["nhwc", "defaultformat"]', "1x3x3x3", "3")
    for source in (bias_add(format="nHwC"), bias_add(data_format="NDHWC"), on_tensors, in_mlir):
        assert_array_equal(opweld.compile(source)(x, bias)[0], x + bias)

    w = np.arange(9, dtype="f4").reshape(3, 1, 1, 3)
    image = np.arange(27, dtype="f4").reshape(IMAGE)
    module = opweld.compile(single("Conv2D", [IMAGE, [3, 1, 1, 3]], IMAGE, format="nhwc"))
    assert_array_equal(module(image, w)[0], image @ w[:, 0, 0].T)


def test_other_enumerations_may_have_any_letter_case():
    g = opweld.Graph()
    x = g.input("x", [3], "Float32")
    assert x.dtype == "float32"
    g.output(g.MirrorPad(x, mode="symmetric", paddings=[[2, 0]]))
    g.output(g.BCEWithLogitsLoss(x, x * 0, reduction="SUM"))
    array = np.float32([1, 2, 3])
    padded, loss = opweld.compile(g)(array)
    assert_array_equal(padded, [2, 1, 1, 2, 3])
    assert_allclose(loss, np.logaddexp(0, array).sum(), rtol=1e-6)
    with pytest.raises(opweld.Error, match='"edge", but must be "REFLECT" or "SYMMETRIC"'):
        g.MirrorPad(x, mode="edge", paddings=[[2, 0]])


def test_an_unknown_format_is_refused():
    assert 'unknown format "NWHC"; did you mean NHWC?' in refusal(bias_add(data_format="NWHC"))
    assert '"HWCN" is not supported' in refusal(bias_add(data_format="HWCN"))
    assert "input 1: unknown format" in refusal(composite('"MatMul"(%x, %w) formats ["", "rows"]'))
    total = single("Add", [SQUARE, SQUARE], SQUARE)
    total["input_desc"][1][0]["format"] = "FRACTAL_Z"
    check(total)
    total["input_desc"][1][0]["format"] = "FractalNZ"
    assert 'input_desc[1]: unknown format "FractalNZ"; did you mean FRACTAL_NZ?' in refusal(total)
    convolution = single("Conv2D", [IMAGE, [3, 3, 1, 1]], IMAGE)
    convolution["input_desc"][1][0]["format"] = "HWCN"
    assert '"HWCN" is not supported' in refusal(fused(convolution))


def convolution(**attrs):
    return single("Conv2D", [IMAGE, [3, 3, 1, 1]], [1, 3, 2, 2], **attrs)


def softmax_backward(**attrs):
    return single("SoftmaxBackward", [SQUARE, SQUARE], SQUARE, **attrs)


def test_two_names_of_an_attr_need_only_mean_the_same():
    check(convolution(stride=2, format="NCHW", data_format="DefaultFormat"))
    check(convolution(stride=2, strides=[2, 2], dilation=[1, 1, 1, 1], dilations=[1, 1]))
    check(softmax_backward(dim=-1, axis=[1]))
    x, bias = np.zeros(IMAGE, "f4"), np.arange(3, dtype="f4")
    for format_, other in [("DefaultFormat", "NHWC"), ("NHWC", ""), ("ChannelLast", "NHWC")]:
        (y,) = opweld.compile(bias_add(data_format=format_, format=other))(x, bias)
        assert_array_equal(y, x + bias)
    for conflict in [
        convolution(stride=2, strides=[1, 2]),
        softmax_backward(dim=-1, axis=0),
        bias_add(data_format="DefaultFormat", format="NCHW", order="NHWC"),
    ]:
        assert "are names of one attr, but have different values" in refusal(conflict)
