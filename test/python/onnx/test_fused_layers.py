"""ONNX Runtime's fused norms, activations and products."""

import numpy as np
import pytest
from fused import codes, fused, outputs_of
from models import by_onnxruntime, check, model_of, node, random

import opweld

CLOSE = {"rtol": 1e-4, "atol": 1e-5}
VECTORS = {name: random(24, seed=k) for k, name in enumerate(["gamma", "beta", "bias"])}


@pytest.mark.parametrize("dtype, close", [("float32", CLOSE), ("float16", {"atol": 0.02})])
def test_norms_and_activations(dtype, close):
    nodes = [
        fused("SkipLayerNormalization", "x skip gamma beta bias", "a . . sum", epsilon=0.1),
        fused("SkipLayerNormalization", "x shared gamma", "b"),
        fused("SkipSimplifiedLayerNormalization", "x skip gamma bias", "c . . other"),
        node("SimplifiedLayerNormalization", ["x", "gamma"], ["d"], epsilon=0.1),
        fused("Gelu", "x", "e"),
        fused("BiasGelu", "x bias", "f"),
        fused("FastGelu", "x bias", "g"),
        fused("QuickGelu", "x", "h"),
        fused("QuickGelu", "x", "i", alpha=1.0),
    ]
    shapes = {"x": ["b", "s", 24], "skip": ["b", "s", 24], "shared": [1, "s", 24]}
    calls = [
        {"x": random(b, s, 24), "skip": random(b, s, 24, seed=1), "shared": random(1, s, 24)}
        for b, s in [(2, 5), (3, 1)]
    ]
    *calls, vectors = ({k: x.astype(dtype) for k, x in xs.items()} for xs in [*calls, VECTORS])
    model = model_of(nodes, calls[0], outputs_of(nodes), constants=vectors, shapes=shapes)
    check(model, *calls, **close)


def test_embeddings_with_their_norm():
    tables = {"w": random(50, 24), "p": random(8, 24), "g": random(2, 24)}
    nodes = [
        fused("EmbedLayerNormalization", "ids kinds w p g gamma beta mask", "a lengths sum"),
        fused("EmbedLayerNormalization", "ids . w p . gamma beta . kinds", "b zeros"),
    ]

    def inputs(batch, length):
        ids = np.arange(batch * length, dtype=np.int32).reshape(batch, length)
        return {"ids": ids, "kinds": ids % 2, "mask": np.int32(ids < length + 2)}

    shapes = dict.fromkeys(inputs(1, 1), ("b", "s"))
    constants = tables | VECTORS
    model = model_of(nodes, inputs(1, 1), outputs_of(nodes), constants=constants, shapes=shapes)
    module = check(model, inputs(3, 5), inputs(1, 8), **CLOSE)
    with pytest.raises(opweld.Error, match="more words than positions"):
        module(*inputs(1, 9).values())
    with pytest.raises(opweld.Error, match="outside the 50 rows"):
        module(*inputs(7, 8).values())


def test_quantized_embeddings_with_their_norm():
    shapes = {"w": (50, 24), "p": (8, 24), "g": (2, 24), "gamma": (24,), "beta": (24,)}
    tables = {name: codes(*shape, seed=len(name)) for name, shape in shapes.items()}
    scales = {f"s{name}": np.float32(0.01 * k) for k, name in enumerate(shapes, 1)}
    zeros = {f"z{name}": np.uint8(120 + k) for k, name in enumerate(shapes)}
    names = " ".join(["ids kinds", *tables, "kinds", *scales, *zeros])
    inputs = {"ids": np.int32([[3, 49, 0]]), "kinds": np.int32([[1, 1, 0]])}
    embed = fused("QEmbedLayerNormalization", names, "y lengths")
    check(model_of([embed], inputs, constants=tables | scales | zeros), inputs, **CLOSE)


def test_products():
    window = {"pads": [1, 0, 1, 2], "strides": [2, 1], "group": 2}
    activations = {"Relu": [], "Tanh": [], "Clip": [-1.0, 2.0], "HardSigmoid": [0.3, 0.4]}
    nodes = [
        fused("FusedMatMul", "x y", "a", transB=1, alpha=0.5),
        fused("FusedMatMul", "x y", "b", transA=1),
        fused("FusedMatMul", "x y", "c", transBatchA=1, transBatchB=1, transB=1),
        fused("FusedGemm", "m m bias", "d", transA=1, activation="LeakyRelu", activation_alpha=0.2),
        fused("FusedConv", "x w four", "e", activation="Sigmoid", **window),
        *(
            fused("FusedConv", "x w four e", name, activation=name, **window, **numbers)
            for name, values in activations.items()
            for numbers in [{"activation_params": values} if values else {}]
        ),
    ]
    inputs = {"x": random(2, 6, 5, 7), "y": random(2, 6, 5, 7, seed=1), "m": random(5, 24)}
    constants = {"w": random(4, 3, 3, 3), "four": random(4), **VECTORS}
    check(model_of(nodes, inputs, outputs_of(nodes), constants=constants), inputs, **CLOSE)


def test_ops_that_onnxruntime_has_only_for_a_gpu():
    """Each is compared with the ops that it was fused from."""
    inputs = {"x": random(2, 3, 5, 24), "skip": random(2, 3, 5, 24, seed=1)}
    inputs |= {"outer": random(1, 1, 5, 24), "inner": random(2, 1, 1, 24)}
    norm = {"groups": 4, "activation": 1, "epsilon": 0.1}
    nodes = [
        fused("BiasAdd", "x bias skip", "added"),
        fused("BiasSplitGelu", "x bias", "gated"),
        fused("BiasSoftmax", "x outer", "first", axis=3, is_inner_broadcast=0),
        fused("BiasSoftmax", "x inner", "second", axis=3, is_inner_broadcast=1),
        fused("GroupNorm", "added gamma beta", "normed", **norm),
        fused("SkipGroupNorm", "x gamma beta skip bias", "again", **norm),
        fused("NhwcConv", "x filters", "convolved"),
    ]
    steps = [
        node("Add", ["x", "bias"], ["biased"]),
        node("Add", ["biased", "skip"], ["added"]),
        node("Split", ["biased"], ["left", "right"], axis=3, num_outputs=2),
        node("Gelu", ["right"], ["gate"]),
        node("Mul", ["left", "gate"], ["gated"]),
        *(node("Add", ["x", name], [f"x+{name}"]) for name in ("outer", "inner")),
        node("Softmax", ["x+outer"], ["first"]),
        node("Softmax", ["x+inner"], ["second"]),
        *(node("Transpose", [x], [f"{x}'"], perm=[0, 3, 1, 2]) for x in ("added", "x", "filters")),
        node("GroupNormalization", ["added'", "gamma", "beta"], ["n"], num_groups=4, epsilon=0.1),
        node("Sigmoid", ["n"], ["sigmoid"]),
        node("Mul", ["n", "sigmoid"], ["normed'"]),
        node("Conv", ["x'", "filters'"], ["convolved'"]),
        *(node("Transpose", [f"{x}'"], [x], perm=[0, 2, 3, 1]) for x in ("normed", "convolved")),
        node("Identity", ["normed"], ["again"]),
    ]
    constants = {"filters": random(6, 2, 3, 24), **VECTORS}
    model, plain = (
        model_of(x, inputs, outputs_of(nodes), constants=constants) for x in (nodes, steps)
    )
    check(model, inputs, oracle=lambda *_: by_onnxruntime(plain, inputs), **CLOSE)


def test_an_unknown_activation_is_refused():
    gemm = fused("FusedGemm", "x x", activation="ScaledTanh")
    with pytest.raises(opweld.UnsupportedError, match="its activation is ScaledTanh"):
        opweld.compile(model_of([gemm], {"x": random(3, 3)}))
