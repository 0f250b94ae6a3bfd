"""Quantized tensors and products, and that their weights stay narrow."""

import json

import ml_dtypes
import numpy as np
import pytest
from fused import codes, fused, outputs_of
from models import by_reference, check, model_of, node, random

import opweld

CLOSE = {"rtol": 1e-4, "atol": 1e-4}
K, N = 512, 256
# What `explain` counts for a run-time size.
TYPICAL_ROWS = 256


def scales(*shape, dtype=np.float32):
    return ((np.abs(random(*shape)) + 0.5) / 64).astype(dtype)


def narrow(name, *shape, seed=0):
    """Any finite elements of a type of ml_dtypes."""
    dtype = np.dtype(getattr(ml_dtypes, name))
    bits = (ml_dtypes.iinfo if "int" in name else ml_dtypes.finfo)(dtype).bits
    x = (codes(*shape, seed=seed) >> 8 - bits).view(dtype)
    return np.where(np.isfinite(x.astype(np.float32)), x, dtype.type(0))


def check_narrow(nodes, constants, **options):
    """One kernel multiplies x by the weights, and nothing holds them any wider than the file."""
    calls = [{"x": random(rows, K) / 8} for rows in (1, 9)]
    model = model_of(nodes, calls[0], constants=constants, shapes={"x": ["m", K]}, opset=25)
    module = check(model, *calls, **CLOSE | options)
    assert module.weight_bytes < 1.1 * model.ByteSize()
    report = json.loads(module.explain("json"))
    (kernel,), others = report["kernels"], 4 * TYPICAL_ROWS * K + report["workspace_bytes"]
    assert kernel["bytes_read"] - others < 1.1 * model.ByteSize()


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int16", "uint16"])
def test_there_and_back_with_each_granularity(dtype):
    forms = {
        "tensor": ((), {}),
        "rows": ((6,), {"axis": -2}),
        "blocks": ((2, 6, 2), {"axis": 2, "block_size": 5}),
        "ragged": ((2, 2, 10), {"axis": 1, "block_size": 4}),
    }
    nodes, constants = [], {}
    for name, (shape, attrs) in forms.items():
        factors = {
            f"{name} scale": scales(*shape),
            f"{name} zero": (codes(*shape) // 2).astype(dtype),
        }
        nodes += [
            node("QuantizeLinear", ["x", *factors], [f"{name} codes"], **attrs),
            node("DequantizeLinear", [f"{name} codes", *factors], [name], **attrs),
        ]
        constants |= factors
    inputs = {"x": random(2, 6, 10) * 10.0 ** np.arange(-2, 3, 0.5, dtype=np.float32)}
    check(model_of(nodes, inputs, outputs_of(nodes), constants=constants), inputs)


@pytest.mark.parametrize("opset", [10, 13, 21])
def test_ties_go_to_even_before_the_zero_point_is_added(opset):
    inputs = {"x": np.arange(-40, 40, dtype=np.float32) / 4, "wide": np.int32([2**30 + 65, -7])}
    nodes = [
        node("QuantizeLinear", ["x", "scale", "zero"], ["a"]),
        node("QuantizeLinear", ["x", "scale"], ["b"]),
        node("DequantizeLinear", ["wide", "scale"], ["c"]),
        fused("QuantizeLinear", "x scale zero", "d"),
        fused("DequantizeLinear", "d scale zero", "e"),
    ]
    constants = {"scale": np.float32(0.5), "zero": np.int8(-3)}
    check(model_of(nodes, inputs, outputs_of(nodes), constants=constants, opset=opset), inputs)


def test_a_scale_from_the_data():
    x = random(7, 33)
    calls = [{"x": values} for values in (x, np.abs(x), -np.abs(x[:1]), 0 * x)]
    quantize = node("DynamicQuantizeLinear", ["x"], ["y", "scale", "zero"])
    check(model_of([quantize], calls[0], shapes={"x": ["m", 33]}), *calls)


@pytest.mark.parametrize(
    "name, shape, attrs",
    [
        ("int4", (K // 32, N), {"axis": 0, "block_size": 32}),
        ("uint4", (N,), {}),
        ("int2", (K // 64, N), {"axis": 0, "block_size": 64}),
        ("float4_e2m1fn", (K // 32, N), {"axis": 0, "block_size": 32}),
        ("float8_e4m3fn", (), {}),
        ("int8", (N,), {}),
    ],
)
def test_weights_stay_narrow(name, shape, attrs):
    made = narrow if name != "int8" else lambda _, *shape: codes(*shape, dtype=np.int8)
    constants = {"w": made(name, K, N), "scale": scales(*shape)}
    constants |= {"zero": made(name, *shape)} if "int" in name else {}
    dequantize = node("DequantizeLinear", list(constants), ["weights"], **attrs)
    product = node("MatMul", ["x", "weights"], ["y"])
    check_narrow([dequantize, product], constants, oracle=by_reference)


def test_every_code_of_each_narrow_type():
    names = "int2 uint2 int4 uint4 float4_e2m1fn float8_e4m3fn float8_e4m3fnuz float8_e5m2"
    constants = {name: narrow(name, 37, 81) for name in [*names.split(), "float8_e5m2fnuz"]}
    constants["infinite"] = np.arange(256, dtype=np.uint8).view(ml_dtypes.float8_e5m2)
    constants["single"] = narrow("int4")
    nodes = [node("DequantizeLinear", [name, "scale"], [f"{name}'"]) for name in constants]
    inputs = {"scale": np.array(1, np.float32)}
    model = model_of(nodes, inputs, outputs_of(nodes), constants=constants, opset=25)
    expected = [x.astype(np.float32) for x in constants.values()]
    check(model, inputs, oracle=lambda *_: expected, rtol=0, atol=0)


def nbits(bits, depth, block, zeros, dtype=np.float32):
    blocks = -(-depth // block)
    constants = {
        "w": codes(N, blocks, block * bits // 8),
        "scales": scales(N * blocks, dtype=dtype),
    }
    if zeros == "packed":
        constants["zeros"] = codes(N * -(-blocks * bits // 8))
    if zeros == "float":
        constants["zeros"] = random(N, blocks, dtype=dtype) + 2 ** (bits - 1)
    inputs = f"x w scales {'zeros' if zeros else '.'} . bias"
    product = fused("MatMulNBits", inputs, K=depth, N=N, bits=bits, block_size=block)
    return [product], constants | {"bias": random(N, dtype=dtype)}


@pytest.mark.parametrize(
    "bits, zeros", [(4, None), (4, "packed"), (4, "float"), (2, None), (8, "packed")]
)
def test_blocks_of_few_bits_stay_narrow(bits, zeros):
    check_narrow(*nbits(bits, K, 64, zeros))


@pytest.mark.parametrize("dtype, close", [("float32", CLOSE), ("float16", {"atol": 0.02})])
def test_a_last_block_that_is_not_full(dtype, close):
    nodes, constants = nbits(4, 70, 16, "packed", dtype)
    inputs = {"x": random(2, 3, 70, dtype=dtype)}
    check(
        model_of(nodes, inputs, constants=constants, shapes={"x": ["b", "s", 70]}), inputs, **close
    )


def test_weights_whose_blocks_are_shuffled():
    (product,), constants = nbits(4, 64, 16, "float")
    product.input[4], constants["groups"] = "groups", np.arange(64, dtype=np.int32) * 7 % 4
    inputs = {"x": random(3, 64)}
    check(model_of([product], inputs, constants=constants), inputs, **CLOSE)


@pytest.mark.parametrize("quant_type", [0, 1])
def test_codebooks_stay_narrow(quant_type):
    attrs = {"K": K, "N": N, "block_size": 64, "quant_type": quant_type}
    constants = {"w": codes(K * N // 2), "scales": scales(K * N // 64) * 64}
    check_narrow([fused("MatMulBnb4", "x w scales", **attrs)], constants, atol=1e-5)


def test_a_codebook_with_blocks_that_cross_rows():
    attrs = {"K": 21, "N": 5, "block_size": 16, "quant_type": 1}
    inputs, constants = {"x": random(2, 21)}, {"w": codes(53), "scales": scales(7)}
    check(
        model_of([fused("MatMulBnb4", "x w scales", **attrs)], inputs, constants=constants), inputs
    )


def test_rows_of_a_quantized_table():
    constants = {"int4": narrow("int4", 40, 48), "zeros": narrow("int4", 40, 3)}
    constants |= {"bytes": codes(40, 24), "packed": codes(40, 2), "byte": codes(40, 48)}
    constants |= {"scales": scales(40, 3), "down": scales(3, 48), "uint4": narrow("uint4", 40, 48)}
    forms = {
        "int4 at scales zeros": {},
        "uint4 at down": {"quantize_axis": 0},
        "int4 at scales": {"gather_axis": 1},
        "bytes at scales": {},
        "bytes at scales packed": {},
        "byte at scales": {"bits": 8},
    }
    nodes = [
        fused("GatherBlockQuantized", inputs, f"y{k}", block_size=16, **attrs)
        for k, (inputs, attrs) in enumerate(forms.items())
    ]
    inputs = {"at": np.array([[0, 39, -1], [17, -40, 16], [48, -49, 1]])}
    shapes = {"at": ["b", "s"]}
    check(model_of(nodes, inputs, outputs_of(nodes), constants=constants, shapes=shapes), inputs)


@pytest.mark.parametrize("is_weight", [False, True])
@pytest.mark.parametrize("low", [0, 250])
def test_integer_sums_are_exact_beyond_float32(low, is_weight):
    a, b = np.maximum(codes(1, 701, 1, 2), low), np.maximum(codes(20, 701, 1, 1), low)
    weights = {"w": b, "b": b[:, :, 0, 0].T, "zb": codes(20) % 3 + np.uint8(0 if low else 127)}
    inputs = {"x": a, "a": a[0, :, 0].T} | ({} if is_weight else weights)
    nodes = [
        node("MatMulInteger", ["a", "b", "za", "zb"], ["product"]),
        node("ConvInteger", ["x", "w", "za"], ["convolved"], pads=[0, 1, 0, 0]),
    ]
    constants = {"za": np.uint8(1)} | (weights if is_weight else {})
    check(model_of(nodes, inputs, outputs_of(nodes), constants=constants), inputs)


def test_products_of_codes():
    constants = {"b": codes(40, 24, dtype=np.int8) // 2, "zb": np.zeros(24, np.int8)}
    constants |= {"sa": scales(), "za": np.uint8(131), "sb": scales(24), "bias": random(24)}
    constants |= {
        "sy": np.float32(0.3),
        "zy": np.uint8(100),
        "c": np.arange(24, dtype=np.int32) * 99,
    }
    constants |= {"w": codes(24, 2, 3, 3, dtype=np.int8) // 2, "bT": constants["b"].T}
    attrs = {"pads": [1, 1, 0, 2], "strides": [1, 2], "group": 2}
    nodes = [
        fused("DynamicQuantizeMatMul", "x b sb zb bias", "dynamic"),
        fused("MatMulIntegerToFloat", "a b sa sb za zb bias", "scaled"),
        fused("QGemm", "a sa za bT sb zb c", "reals", transB=1, alpha=0.5),
        fused("QGemm", "a sa za b sb zb c sy zy", "gemm"),
        node("QLinearMatMul", ["a", "sa", "za", "b", "sb", "zb", "sy", "zy"], ["product"]),
        node(
            "QLinearConv", ["image", "sa", "za", "w", "sb", "zb", "sy", "zy", "c"], ["y"], **attrs
        ),
    ]
    inputs = {"x": random(2, 3, 40), "a": codes(5, 40), "image": codes(2, 4, 6, 7)}
    shapes = {"x": ["b", "s", 40], "a": ["m", 40], "image": ["b", 4, "h", "w"]}
    model = model_of(nodes, inputs, outputs_of(nodes), constants=constants, shapes=shapes)
    check(model, inputs, **CLOSE)


def test_ops_from_codes_to_codes():
    """ONNX Runtime rounds other steps, so a code may differ by one."""
    x, y, result = "x sx zx", "y sy z", "s z"
    ops = [
        fused("QLinearAdd", f"{x} {y} {result}", "add"),
        fused("QLinearMul", f"{x} {y} {result}", "mul"),
        fused("QLinearSigmoid", f"{x} {result}", "sigmoid"),
        fused("QLinearLeakyRelu", f"{x} {result}", "leaky", alpha=0.3),
        fused("QLinearSoftmax", f"{x} fine low", "softmax", opset=13, axis=1),
        fused("QLinearGlobalAveragePool", f"{x} {result}", "mean", channels_last=1),
        fused("QLinearAveragePool", f"{x} {result}", "pool", kernel_shape=[2, 2], pads=[1] * 4),
        fused("QLinearConcat", f"{result} {x} x sy z", "concat", axis=1),
        fused("QLinearWhere", f"flags {x} x sy z {result}", "where"),
    ]
    casts = [node("Cast", [name], [f"{name}'"], to=1) for name in outputs_of(ops)]
    constants = {"sx": 0.02, "sy": 0.01, "s": 0.03, "fine": 1 / 256}
    constants = {name: np.float32(value) for name, value in constants.items()}
    constants |= {"zx": np.uint8(120), "z": np.uint8(90), "low": np.uint8(0)}
    inputs = {"x": codes(2, 3, 4, 5), "y": codes(4, 1), "flags": codes(2, 3, 4, 5, seed=1) > 99}
    check(model_of(ops + casts, inputs, outputs_of(casts), constants=constants), inputs, atol=1)


def test_activations_of_a_narrow_type_are_refused():
    quantize = node("QuantizeLinear", ["x", "scale", "zero"], ["y"], name="to_int4")
    constants = {"scale": scales(), "zero": narrow("int4")}
    with pytest.raises(opweld.UnsupportedError, match=r"to_int4.*only a weight"):
        opweld.compile(model_of([quantize], {"x": random(4)}, constants=constants))


def test_the_block_formats_of_gguf():
    sizes = {"q4_0": 18, "q4_1": 20, "q5_0": 22, "q5_1": 24, "q8_0": 34, "q8_1": 36}
    sizes = {name: 8 * size for name, size in (sizes | {"iq4_nl": 18, "mxfp4": 17}).items()}
    sizes |= {"q2_k": 84, "q3_k": 110, "q4_k": 144, "q5_k": 176, "q6_k": 210, "q8_k": 292}
    nodes = [
        node("DequantizePacked", [name], [f"{name}'"], format=f"gguf:{name}", shape=[9, 256])
        for name in sizes
    ]
    inputs = {name: codes(9 * size) for name, size in sizes.items()}
    with np.errstate(all="ignore"):
        model = model_of(nodes, inputs, outputs_of(nodes), opset=29)
        check(model, inputs, oracle=by_reference, rtol=0, atol=0)
