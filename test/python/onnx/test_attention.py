"""Attention and rotary embeddings, ONNX's and ONNX Runtime's, with run-time sizes."""

import numpy as np
import pytest
from fused import fused, schedules
from models import by_onnxruntime, by_reference, check, model_of, node, parsed, random

import opweld

HEADS, WIDTH = 4, 16
HIDDEN = HEADS * WIDTH
# Batch, new tokens and past tokens.
STEPS = [(2, 5, 0), (3, 1, 7), (1, 4, 3)]
CLOSE = {"rtol": 1e-4, "atol": 1e-5}


def check_steps(nodes, shapes, *, given=None, steps=STEPS, constants=None, opset=25, **options):
    """`shapes` has the sizes b, s, p and t = p + s. Inputs are random, unless `given` has them."""

    def inputs(b, s, p):
        values = {"b": b, "s": s, "p": p, "t": p + s, "2b": 2 * b}
        made = given(b, s, p) if given else {}
        return {
            name: made[name] if name in made else random(*(values.get(n, n) for n in shape), seed=k)
            for k, (name, shape) in enumerate(shapes.items())
        }

    calls = [inputs(*step) for step in steps]
    model = model_of(nodes, calls[0], shapes=shapes, constants=constants, opset=opset)
    return check(model, *calls, **CLOSE | options)


def padding(b, s, p):
    """The last sequence is padded on the left, so its first query sees nothing but padding."""
    mask = np.ones((b, p + s), np.int32)
    mask[0, -1] = mask[-1, 0] = 0
    return {"mask": mask}


@pytest.mark.parametrize(
    "attrs",
    [
        {"is_causal": 1, "qk_matmul_output_mode": 3},
        {"softcap": 2.0, "qk_matmul_output_mode": 1, "left_window_size": 2, "right_window_size": 1},
    ],
)
@pytest.mark.parametrize("is_bool", [False, True])
def test_attention_with_a_past(attrs, is_bool):
    def given(b, s, p):
        mask = random(b, 1, s, p + s) > 0
        mask[0, 0, 0] = False
        return {"mask": mask} if is_bool else {}

    new, past = ["b", "s", 2 * WIDTH], ["b", 2, "p", WIDTH]
    shapes = {"q": ["b", "s", HIDDEN], "k": new, "v": new, "mask": ["b", 1, "s", "t"]}
    shapes |= {"pk": past, "pv": past}
    outputs = ["y", "keys", "values", "scores"]
    attention = node("Attention", list(shapes), outputs, q_num_heads=HEADS, kv_num_heads=2, **attrs)
    check_steps([attention], shapes, given=given, oracle=by_reference)


def test_attention_over_a_cache_that_is_partly_filled():
    cache = ["b", 2, 12, WIDTH]
    shapes = {"q": ["b", HEADS, "s", WIDTH], "k": cache, "v": cache, "n": ["b"]}
    attention = node("Attention", ["q", "k", "v", "", "", "", "n"], ["y"], is_causal=1)
    check_steps(
        [attention], shapes, given=lambda b, s, p: {"n": p + 3 + np.arange(b)}, oracle=by_reference
    )


@pytest.mark.parametrize("sizes", [(2, 256), ("b", "s")])
def test_attention_is_one_kernel_that_stores_no_scores(sizes):
    shapes = {"q": [*sizes, 8 * 64], "k": [*sizes, 2 * 64], "v": [*sizes, 2 * 64]}
    attention = node("Attention", list(shapes), ["y"], q_num_heads=8, kv_num_heads=2, is_causal=1)
    module = check_steps([attention], shapes, steps=[(2, 256, 0)], opset=23)
    assert schedules(module) == ["stages"]


@pytest.mark.parametrize(
    "mask, shape",
    [
        (lambda b, s, p: padding(b, s, p)["mask"], ["b", "t"]),
        (lambda b, s, p: np.int32(random(b, s, p + s) > -0.5), ["b", "s", "t"]),
        (lambda b, s, p: np.arange(b, dtype=np.int32) + s + p - b + 1, ["b"]),
    ],
)
@pytest.mark.parametrize("unidirectional", [0, 1])
def test_attention_with_its_projection(mask, shape, unidirectional):
    attrs = {"num_heads": HEADS, "unidirectional": unidirectional, "mask_filter_value": -30.0}
    check_steps(
        [fused("Attention", "x w bias mask past", "y present", **attrs)],
        {"x": ["b", "s", 24], "mask": shape, "past": [2, "b", HEADS, "p", WIDTH]},
        given=lambda *step: {"mask": mask(*step)},
        constants={"w": random(24, 3 * HIDDEN) / 5, "bias": random(3 * HIDDEN)},
    )


def test_attention_with_narrow_values_a_bias_and_padding_on_both_sides():
    attrs = {"num_heads": HEADS, "qkv_hidden_sizes": [HIDDEN, HIDDEN, 8], "scale": 0.1}
    check_steps(
        [fused("Attention", "x w bias mask . extra", **attrs)],
        {"x": [2, "s", 24], "mask": [4], "extra": [1, HEADS, "s", "s"]},
        given=lambda *_: {"mask": np.int32([5, 3, 2, 0])},
        steps=[(2, 5, 0), (2, 9, 0)],
        constants={"w": random(24, 2 * HIDDEN + 8) / 5, "bias": random(2 * HIDDEN + 8)},
    )


def test_quantized_attention():
    codes = np.random.default_rng(0).integers
    constants = {"w": codes(-60, 60, (24, 3 * HIDDEN), np.int8), "bias": random(3 * HIDDEN)}
    constants |= {"sx": np.float32(0.02), "sw": np.abs(random(3 * HIDDEN)) / 200}
    constants |= {"zx": np.uint8(120), "zw": np.zeros(3 * HIDDEN, np.int8)}
    check_steps(
        [fused("QAttention", "x w bias sx sw mask zx zw past", "y present", num_heads=HEADS)],
        {"x": ["b", "s", 24], "mask": ["b", "t"], "past": [2, "b", HEADS, "p", WIDTH]},
        given=lambda b, s, p: {"x": codes(0, 256, (b, s, 24), np.uint8), **padding(b, s, p)},
        constants=constants,
    )


@pytest.mark.parametrize("unidirectional", [0, 1])
def test_multi_head_attention_with_a_past(unidirectional):
    new, past = ["b", "s", HIDDEN], ["b", HEADS, "p", WIDTH]
    shapes = {"q": new, "k": new, "v": new, "mask": ["b", "t"], "extra": ["b", 1, "s", "t"]}
    attrs = {"num_heads": HEADS, "unidirectional": unidirectional, "mask_filter_value": -30.0}
    check_steps(
        [fused("MultiHeadAttention", "q k v bias mask extra pk pv", "y keys values", **attrs)],
        shapes | {"pk": past, "pv": past},
        given=padding,
        constants={"bias": random(3 * HIDDEN)},
    )


@pytest.mark.parametrize("other", [["b", "t", HIDDEN], ["b", HEADS, "t", WIDTH]])
@pytest.mark.parametrize("unidirectional", [0, 1])
def test_multi_head_attention_to_another_sequence(other, unidirectional):
    attrs = {"num_heads": HEADS, "unidirectional": unidirectional}
    check_steps(
        [fused("MultiHeadAttention", "q k v bias", **attrs)],
        {"q": ["b", "s", HIDDEN], "k": other, "v": other},
        constants={"bias": random(3 * HIDDEN)},
    )


def test_multi_head_attention_takes_packed_heads():
    """ONNX Runtime runs this form only on a GPU."""
    packed = random(2, 5, HEADS, 3, WIDTH)
    apart = {name: packed[..., k, :].reshape(2, 5, HIDDEN) for k, name in enumerate("qkv")}
    plain = model_of([fused("MultiHeadAttention", "q k v", num_heads=HEADS)], apart)
    for inputs in {"qkv": packed}, {"q": apart["q"], "kv": packed[..., 1:, :]}:
        model = model_of([fused("MultiHeadAttention", " ".join(inputs), num_heads=HEADS)], inputs)
        check(model, inputs, oracle=lambda *_: by_onnxruntime(plain, apart), **CLOSE)


def angles(pairs):
    turns = np.outer(np.arange(32), 0.7 ** np.arange(pairs)).astype(np.float32)
    return {"cos": np.cos(turns), "sin": np.sin(turns)}


def lengths_from_the_mask():
    """As the model builders write them."""
    return [
        node("ReduceSum", ["mask", "ones"], ["counts"], keepdims=0),
        node("Sub", ["counts", "one"], ["last"]),
        node("Shape", ["mask"], ["shape"]),
        node("Gather", ["shape", "one"], ["length"]),
        node("Cast", ["length"], ["total"], to=6),
    ]


def check_grouped(inputs, shapes, given, steps=STEPS, outputs="y keys values", **attrs):
    cache = ["b", 2, "p", WIDTH]
    attrs |= {"num_heads": HEADS, "kv_num_heads": 2}
    return check_steps(
        [*lengths_from_the_mask(), fused("GroupQueryAttention", inputs, outputs, **attrs)],
        {"mask": ["b", "t"], "pk": cache, "pv": cache} | shapes,
        given=given,
        steps=steps,
        constants={"one": np.int32(1), "ones": [1], "sinks": random(HEADS), **angles(WIDTH // 2)},
    )


def unpadded(b, s, p):
    return {"mask": np.ones((b, p + s), np.int32)}


@pytest.mark.parametrize(
    "more, attrs",
    [
        ("", {"smooth_softmax": 1, "scale": 0.3}),
        ("cos sin", {"do_rotary": 1, "local_window_size": 3, "softcap": 2.0}),
        ("cos sin . extra sinks", {"do_rotary": 1, "rotary_interleaved": 1}),
        ("", {"causal": 0}),
    ],
)
def test_group_query_attention(more, attrs):
    new = ["b", "s", 2 * WIDTH]
    shapes = {"q": ["b", "s", HIDDEN], "k": new, "v": new, "extra": ["b", 1, "s", "t"]}
    check_grouped(f"q k v pk pv last total {more}", shapes, unpadded, **attrs)


@pytest.mark.parametrize("qk_output", [1, 2])
def test_group_query_attention_gives_its_scores(qk_output):
    shapes = {"qkv": ["b", "s", 2 * HIDDEN]}
    options = {"outputs": "y keys values qk", "qk_output": qk_output}
    check_grouped("qkv . . pk pv last total", shapes, unpadded, **options)


def test_group_query_attention_at_given_positions():
    def given(b, s, p):
        return {"at": np.arange(b * s).reshape(b, s) * 2 + p, **unpadded(b, s, p)}

    shapes = {"qkv": ["b", "s", 2 * HIDDEN], "at": ["b", "s"]}
    check_grouped("qkv . . pk pv last total cos sin at", shapes, given, do_rotary=1)


def test_each_sequence_has_its_own_place_in_a_cache_with_room():
    def given(b, s, p):
        return {"mask": np.int32(np.arange(6) < np.array([[6], [2], [4]]))}

    inputs, shapes = "qkv . . pk pv last total cos sin", {"qkv": ["b", "s", 2 * HIDDEN]}
    module = check_grouped(inputs, shapes, given, [(3, 1, 5), (3, 1, 9)], do_rotary=1)
    cache = random(1, 2, 2, WIDTH)
    with pytest.raises(opweld.Error, match="seqlens_k does not fit the cache"):
        module(np.ones((1, 6), np.int32), cache, cache, random(1, 1, 2 * HIDDEN))


@pytest.mark.parametrize("shape", [["b", "s", HIDDEN], ["b", HEADS, "s", WIDTH]])
@pytest.mark.parametrize("interleaved, turned", [(0, 0), (1, 0), (0, 8)])
def test_rotary_embeddings(shape, interleaved, turned):
    attrs = {"interleaved": interleaved, "rotary_embedding_dim": turned, "num_heads": HEADS}
    nodes = [
        fused("RotaryEmbedding", "x first cos sin", "once", **attrs),
        fused("RotaryEmbedding", "once at cos sin", "twice", **attrs),
        node("RotaryEmbedding", ["twice", "cos", "sin", "at"], ["y"], **attrs),
    ]
    module = check_steps(
        nodes,
        {"x": shape, "first": [1], "at": ["b", "s"]},
        given=lambda b, s, p: {"first": np.array([p]), "at": np.arange(b * s).reshape(b, s) * 3},
        constants=angles((turned or WIDTH) // 2),
        opset=23,
    )
    x = random(*({"b": 1, "s": 1}.get(n, n) for n in shape))
    with pytest.raises(opweld.Error, match="outside the 32 rows"):
        module(x, np.array([32]), np.array([[0]]))


@pytest.mark.parametrize(
    "attention, cause",
    [
        (fused("Attention", "x x", num_heads=2, do_rotary=1), "do_rotary"),
        (fused("GroupQueryAttention", "x x x . . n n", num_heads=2, kv_num_heads=2), "on data"),
        (fused("MultiHeadAttention", "x x x . . . . . n", num_heads=2), "input 8"),
    ],
)
def test_refusals(attention, cause):
    model = model_of([attention], {"x": random(1, 6, 6), "n": np.int32([5])})
    with pytest.raises(opweld.UnsupportedError, match=cause):
        opweld.compile(model)


def test_a_head_and_its_tables_may_have_unrelated_run_time_sizes():
    inputs = "float[b, h, n, d] x, float[e, f, p] cos, float[g, i, q] sin"
    model = parsed(f"g ({inputs}) => (y) {{ y = RotaryEmbedding(x, cos, sin) }}", 23)
    check(model, {"x": random(2, 2, 3, 8), "cos": random(2, 3, 4), "sin": random(2, 3, 4, seed=1)})
