"""linalg on tensors, against NumPy."""

import numpy as np
import pytest
from harness import ROOT, assert_close, assert_same_bits, check, explain, run
from mlir_text import function, generic, inputs_of
from numpy.lib.stride_tricks import sliding_window_view

INPUTS = ROOT / "test/compiler/import/Inputs"


def agree(text, formula, inputs=None):
    inputs = inputs_of(text) if inputs is None else inputs
    expected = formula(*[x.astype("float64") if x.dtype.kind == "f" else x for x in inputs])
    expected = expected if isinstance(expected, tuple) else (expected,)
    for k, (actual, wanted) in enumerate(zip(run(text, inputs).outputs, expected, strict=True)):
        assert_close(actual, np.asarray(wanted), name=f"result {k}")


def softmax(x, axis=-1):
    e = np.exp(x.astype("float64") - x.max(axis, keepdims=True))
    return e / e.sum(axis, keepdims=True)


@pytest.mark.parametrize("rows", ["?", "37"])
def test_a_layernorm_is_one_kernel(rows):
    text = (ROOT / "examples/layernorm_linalg.mlir").read_text()
    if rows != "?":
        text = text.replace("?", rows).replace("empty(%rows)", "empty()")
    x, gamma, beta = inputs = inputs_of(text, dynamic=37)
    centred = x.astype("float64") - x.mean(1, "float64", keepdims=True)
    y = centred / np.sqrt((centred**2).mean(1, keepdims=True) + 1e-5) * gamma + beta
    check(text, inputs, ["row"], expected=[y])
    assert "math.rsqrt" in explain(text)["kernels"][0]["ops"]


@pytest.mark.parametrize("shape", ["7x300", "?x300", "?x?"])
def test_the_softmax_op_is_one_kernel(shape):
    t = f"tensor<{shape}xf32>"
    body = f"%r0 = linalg.softmax dimension(1) ins(%a0 : {t}) outs(%a0 : {t}) -> {t}"
    text = function([f"{shape}xf32"], [f"{shape}xf32"], body)
    inputs = inputs_of(text, dynamic=21)
    check(text, inputs, ["row"], expected=[softmax(inputs[0])])


def test_a_softmax_as_a_front_end_prints_it_is_one_kernel():
    text = (INPUTS / "front-end-softmax.mlir").read_text()
    x = np.random.default_rng(0).standard_normal((3, 4, 130), "float32")
    check(text, [x], ["row"], expected=[softmax(x)])
    assert run(text, [x[:0]]).outputs[0].shape == (0, 4, 130)


ADD = "%y0 = arith.addf %x0, %x1 : f32"
COPY = "%y0 = arith.negf %x0 : f32"
MAC = "%p = arith.mulf %x0, %x1 : f32\n%y0 = arith.addf %x2, %p : f32"
MAPS = {
    "permuted": (
        generic(
            "i j k", [("4x?x3xf32", "k, i, j"), ("3xf32", "j")], [("3x4x?xf32", "j, k, i")], ADD
        ),
        lambda a, b, _: a.transpose(2, 0, 1) + b[:, None, None],
    ),
    "constant index": (
        generic("i j", [("?x1xf32", "i, 0"), ("4x6xf32", "2, j")], [("?x6xf32", "i, j")], ADD),
        lambda a, b, _: a + b[2],
    ),
    "used outs": (
        generic("i j", [("f32", "")], [("3x?xf32", "j, i")], ADD),
        lambda a, out: a + out,
    ),
    "reversed": (generic("i", [("9xf32", "8 - i")], [("9xf32", "i")], COPY), lambda a, _: -a[::-1]),
    "diagonal": (
        generic("i", [("?x?xf32", "i, i")], [("?xf32", "i")], COPY),
        lambda a, _: -a.diagonal(),
    ),
    "quotient": (
        generic("i", [("3x4xf32", "i mod 3, i floordiv 3")], [("12xf32", "i")], COPY),
        lambda a, _: -a.T.ravel(),
    ),
    "sum into outs": (
        generic("I j K", [("3x?x7xf32", "K, j, I")], [("1x?xf32", "0, j")], ADD),
        lambda a, out: a.sum((0, 2)) + out,
    ),
    "sum of a broadcast": (
        generic(
            "i J", [("3xf32", "i"), ("3x?xf32", "i, J")], [("3xf32", "i")], ADD.replace("x1", "x2")
        ),
        lambda a, _, out: 5 * a + out,
    ),
    "total": (generic("I", [("?xf32", "I")], [("f32", "")], ADD), lambda a, out: a.sum() + out),
    "contraction": (
        generic("K i j", [("6x?xf32", "K, i"), ("7x6xf32", "j, K")], [("7x?xf32", "j, i")], MAC),
        lambda a, b, out: b @ a + out,
    ),
    "window": (
        generic("i K", [("11xf32", "i * 2 + K"), ("3xf32", "K")], [("5xf32", "i")], MAC),
        lambda a, b, out: sliding_window_view(a, 3)[::2] @ b + out,
    ),
    "rows and columns": (
        generic(
            "I J",
            [("4x?xf32", "I, J")],
            [("4xf32", "I"), ("?xf32", "J"), ("4x?xf32", "I, J")],
            ADD + "\n%y1 = arith.minimumf %x2, %x0 : f32\n%y2 = math.exp %x0 : f32",
        ),
        lambda a, s, m, _: (a.sum(1) + s, np.minimum(a.min(0), m), np.exp(a)),
    ),
    "positions": (
        generic(
            "i j",
            [],
            [("?x4xi32", "j, i")],
            """%i = linalg.index 0 : index
            %j = linalg.index 1 : index
            %k = affine.apply affine_map<(i, j) -> (i * 10 + j ceildiv 2)>(%i, %j)
            %y0 = arith.index_cast %k : index to i32""",
        ),
        lambda _: np.arange(4) * 10 + (np.arange(5)[:, None] + 1) // 2,
    ),
    "masked chain": (
        generic(
            "i J",
            [("4x9xf32", "i, J"), ("9xi1", "J")],
            [("4xf32", "i")],
            """%s = math.fma %x0, %x0, %x2 : f32
            %m = arith.select %x1, %x2, %s : f32
            %y0 = arith.subf %m, %x0 : f32""",
        ),
        lambda a, skip, out: out + (a * a * ~skip - a).sum(1),
    ),
    "any and product": (
        generic(
            "i J",
            [("9x2xi1", "i, J"), ("9x2xi32", "i, J")],
            [("9xi1", "i"), ("9xi32", "i")],
            "%y0 = arith.ori %x0, %x2 : i1\n%y1 = arith.muli %x1, %x3 : i32",
        ),
        lambda a, b, c, d: (a.any(1) | c, b.prod(1) * d),
    ),
    "unsigned maximum": (
        generic("i J", [("9x4xi8", "i, J")], [("9xi8", "i")], "%y0 = arith.maxui %x0, %x1 : i8"),
        lambda a, out: np.maximum(a.view("u1").max(1), out.view("u1")).view("i1"),
    ),
}


@pytest.mark.parametrize("case", MAPS)
def test_a_generic_follows_its_maps(case):
    agree(*MAPS[case])


def sequential(step, x, *state):
    """What the loop over the last axis computes, in order."""
    for position in range(x.shape[1]):
        state = step(x[:, position], position, *state)
    return tuple(state)


def with_ties_and_nans():
    random = np.random.default_rng(1)
    x = random.choice(np.float32([-np.inf, -1, 0, 2, np.inf, np.nan]), (300, 3))
    return x, random.choice(np.float32([-np.inf, 0, 2, np.nan]), 300), np.full(300, -7, "int32")


def test_maxnumf_skips_nans():
    text = generic(
        "i J", [("300x3xf32", "i, J")], [("300xf32", "i")], ADD.replace("addf", "maxnumf")
    )
    agree(text, lambda x, out: np.fmax(np.fmax.reduce(x, 1), out), with_ties_and_nans()[:2])


CHOICES = {
    "first largest": ("%c = arith.cmpf ogt, %x0, %x1 : f32", lambda x, best: x > best),
    "last smallest": ("%c = arith.cmpf oge, %x1, %x0 : f32", lambda x, best: x <= best),
    "first NaN": (
        """%g = arith.cmpf ugt, %x0, %x1 : f32
        %n = arith.cmpf ord, %x1, %x1 : f32
        %c = arith.andi %g, %n : i1""",
        lambda x, best: ~(x <= best) & (best == best),
    ),
}


@pytest.mark.parametrize("case", CHOICES)
def test_the_position_of_an_extremum_is_that_of_the_loop(case):
    condition, takes = CHOICES[case]
    body = f"""{condition}
        %j = linalg.index 1 : index
        %k = arith.index_cast %j : index to i32
        %y0 = arith.select %c, %x0, %x1 : f32
        %y1 = arith.select %c, %k, %x2 : i32"""
    text = generic("i J", [("300x3xf32", "i, J")], [("300xf32", "i"), ("300xi32", "i")], body)

    def step(x, position, best, index):
        return np.where(takes(x, best), x, best), np.where(takes(x, best), position, index)

    agree(text, lambda *inputs: sequential(step, *inputs), with_ties_and_nans())


# The two-value reductions of StableHLO's producers. The body sees an element and its position, and
# then the best so far and its position.
PAIRS = {
    "JAX": (
        """%wins = arith.cmpf ogt, %x2, %x0 : f32
        %nan = arith.cmpf une, %x2, %x2 : f32
        %stays = arith.ori %wins, %nan : i1
        %ties = arith.cmpf oeq, %x2, %x0 : f32
        %lower = arith.cmpi slt, %x3, %x1 : i32
        %first = arith.andi %ties, %lower : i1
        %keeps = arith.ori %stays, %first : i1
        %y0 = arith.select %stays, %x2, %x0 : f32
        %y1 = arith.select %keeps, %x3, %x1 : i32""",
        lambda x, k, best, at: (best > x) | (best != best) | ((best == x) & (at < k)),
        np.maximum,
    ),
    "the higher position of the least": (
        """%less = arith.cmpf olt, %x0, %x2 : f32
        %ties = arith.cmpf oeq, %x0, %x2 : f32
        %higher = arith.maxsi %x1, %x3 : i32
        %other = arith.select %less, %x1, %x3 : i32
        %y0 = arith.select %less, %x0, %x2 : f32
        %y1 = arith.select %ties, %higher, %other : i32""",
        lambda x, k, best, at: np.where(x == best, at > k, ~(x < best)),
        lambda x, best: np.where(x < best, x, best),
    ),
    "the last of the largest": (
        """%takes = arith.cmpf oge, %x0, %x2 : f32
        %y0 = arith.select %takes, %x0, %x2 : f32
        %y1 = arith.select %takes, %x1, %x3 : i32""",
        lambda x, _, best, __: ~(x >= best),
        lambda x, best: np.where(x >= best, x, best),
    ),
}


@pytest.mark.parametrize("case", PAIRS)
def test_positions_that_are_data_follow_the_ties_and_nans_of_the_loop(case):
    body, keeps, better = PAIRS[case]
    inputs = [(f"300x?x2x{element}", "i, K, J") for element in ("f32", "i32")]
    text = generic("i J K", inputs, [("300xf32", "i"), ("300xi32", "i")], body)
    x, start, _ = with_ties_and_nans()
    x = np.stack([x, np.roll(x, 1, 0)], 2)
    x[::2] = np.where(np.isnan(x[::2]), 2, x[::2])
    positions = np.random.default_rng(2).integers(-9, 9, (7, 300), "int32")

    def loop(x, k, best, at):
        for j, i in np.ndindex(2, 3):
            at = np.where(keeps(x[:, i, j], k[:, i, j], best, at), at, k[:, i, j])
            best = better(x[:, i, j], best)
        return best, at

    agree(text, loop, [x, positions[1:].T.reshape(x.shape).copy(), start, positions[0]])


def test_the_position_of_the_first_true_bool():
    body = PAIRS["JAX"][0].replace("f32", "i1").replace("cmpf ogt", "cmpi ugt")
    body = body.replace("cmpf une", "cmpi ne").replace("cmpf oeq", "cmpi eq")
    text = generic(
        "i J", [("8x?xi1", "i, J"), ("?xi32", "J")], [("8xi1", "i"), ("8xi32", "i")], body
    )
    x = np.array(list(np.ndindex(2, 2, 2)), bool)
    inputs = [x, np.arange(3, dtype="int32"), np.zeros(8, bool), np.zeros(8, "int32")]
    agree(text, lambda x, *_: (x.any(1), x.argmax(1)), inputs)


def test_a_short_reduction_may_have_any_body():
    body = """%three = arith.constant 3 : i32
        %scaled = arith.muli %x2, %three : i32
        %y0 = arith.xori %scaled, %x0 : i32
        %y1 = arith.subi %x2, %x1 : i32"""
    text = generic("J i K", [("3x?x4xi32", "K, i, J")], [("?xi32", "i")] * 2, body)

    def loop(x, first, second):
        for j, k in np.ndindex(4, 3):
            first, second = second * 3 ^ x[k, :, j], second - first
        return first, second

    agree(text, loop)
    with pytest.raises(AssertionError, match="at most 128 iterations"):
        explain(text.replace("3x?", "33x?"))


def test_tensors_in_a_body_give_way_to_their_elements():
    body = """%element = tensor.from_elements %x0 : tensor<f32>
        %sum = tensor.from_elements %x2 : tensor<f32>
        %two = arith.constant dense<2.0> : tensor<f32>
        %doubled = linalg.mul ins(%element, %two : tensor<f32>, tensor<f32>)
          outs(%two : tensor<f32>) -> tensor<f32>
        %twice = tensor.extract %doubled[] : tensor<f32>
        %list = tensor.from_elements %x0, %twice, %twice, %x0 : tensor<2x2xf32>
        %k = arith.index_cast %x1 : i32 to index
        %one = arith.constant 1 : index
        %chosen = tensor.extract %list[%one, %k] : tensor<2x2xf32>
        %term = tensor.splat %chosen : tensor<f32>
        %next = arith.addf %sum, %term : tensor<f32>
        %y0 = tensor.extract %next[] : tensor<f32>"""
    text = generic("i J", [("9x?xf32", "i, J"), ("9x?xi32", "i, J")], [("9xf32", "i")], body)
    agree(text, lambda x, k, out: out + np.select([k == 0, k == 1], [2 * x, x]).sum(1))


def test_a_branch_in_a_body_may_guard_its_reads():
    body = """%c0 = arith.constant 0 : index
        %n = tensor.dim %a0, %c0 : tensor<?xf32>
        %m = tensor.dim %a1, %c0 : tensor<?xf32>
        %both = arith.addi %n, %m : index
        %r0 = tensor.generate %both {
        ^bb0(%i: index):
          %early = arith.cmpi ult, %i, %n : index
          %y = scf.if %early -> f32 {
            %x = tensor.extract %a0[%i] : tensor<?xf32>
            scf.yield %x : f32
          } else {
            %j = arith.subi %i, %n : index
            %x = tensor.extract %a1[%j] : tensor<?xf32>
            scf.yield %x : f32
          }
          tensor.yield %y : f32
        } : tensor<?xf32>"""
    text = function(["?xf32"] * 2, ["?xf32"], body)
    for n in (0, 3):
        agree(text, np.append, [np.arange(n, dtype="float32"), np.float32([7, 8])])


def test_a_loop_with_a_fixed_count_runs():
    body = """%c1 = arith.constant 1 : index
        %c2 = arith.constant 2 : index
        %c6 = arith.constant 6 : index
        %k = tensor.extract %a1[] : tensor<index>
        %r0, %at, %other = scf.for %i = %c1 to %c6 step %c2
            iter_args(%y = %a0, %p = %c2, %q = %k) -> (tensor<7xf32>, index, index) {
          %j = arith.addi %p, %c1 : index
          %a = tensor.extract %y[%i] : tensor<7xf32>
          %b = tensor.extract %y[%j] : tensor<7xf32>
          %sum = arith.addf %a, %b : f32
          %next = tensor.insert %sum into %y[%p] : tensor<7xf32>
          scf.yield %next, %q, %p : tensor<7xf32>, index, index
        }"""
    text = function(["7xf32", "index"], ["7xf32"], body)

    def loop(y, k):
        for i, p in [(1, 2), (3, k), (5, 2)]:
            y[p] = y[i] + y[p + 1]
        return y

    agree(text, loop, [np.arange(7, dtype="float32"), np.array(5)])
    with pytest.raises(AssertionError, match="count is known only at run time"):
        explain(text.replace("to %c6", "to %k"))


def named(op, inputs, output, attrs="", tail=None):
    names = ", ".join(f"%a{k}" for k in range(len(inputs)))
    types = ", ".join(f"tensor<{x}>" for x in inputs)
    tail = f"-> tensor<{output}>" if tail is None else tail
    body = f"%r0 = linalg.{op} {attrs} ins({names} : {types}) "
    return function(
        [*inputs, output], [output], f"{body} outs(%a{len(inputs)} : tensor<{output}>) {tail}"
    )


NAMED = {
    "matmul": (named("matmul", ["?x20xf32", "20x33xf32"], "?x33xf32"), lambda a, b, c: a @ b + c),
    "widening matmul": (
        named("matmul", ["3x20xi8", "20x4xi8"], "3x4xi32"),
        lambda a, b, c: a.astype("int32") @ b + c,
    ),
    "batch_matmul": (
        named("batch_matmul", ["2x3x9xf16", "2x9x4xf16"], "2x3x4xf32"),
        lambda a, b, c: a @ b + c,
    ),
    "vecmat": (named("vecmat", ["9xf64", "9x?xf64"], "?xf64"), lambda a, b, c: a @ b + c),
    "conv": (
        named(
            "conv_2d_nchw_fchw",
            ["2x3x7x7xf32", "4x3x3x3xf32"],
            "2x4x3x3xf32",
            "{strides = dense<2> : vector<2xi64>}",
        ),
        lambda x, w, c: (
            c
            + np.einsum(
                "nchwij,fcij->nfhw", sliding_window_view(x, (3, 3), (2, 3))[:, :, ::2, ::2], w
            )
        ),
    ),
    "copy": (named("copy", ["?xi32"], "?xf32"), lambda a, _: a),
    "div": (named("div", ["?xf32", "?xf32"], "?xf32"), lambda a, b, _: a / b),
    "elementwise": (
        named("elementwise", ["?x3xf32"], "?x3xf32", "kind=#linalg.elementwise_kind<tanh>"),
        lambda a, _: np.tanh(a),
    ),
    "elementwise of integers": (
        named(
            "elementwise", ["?xi32", "?xi32"], "?xi32", "kind=#linalg.elementwise_kind<max_signed>"
        ),
        lambda a, b, _: np.maximum(a, b),
    ),
    "map": (named("map", ["?xf32", "?xf32"], "?xf32", "{ arith.subf }", ""), lambda a, b, _: a - b),
    "broadcast": (
        named("broadcast", ["3xf32"], "?x3x2xf32", tail="dimensions = [0, 2]"),
        lambda a, out: np.broadcast_to(a[:, None], out.shape),
    ),
    "transpose": (
        named("transpose", ["2x?x4xf32"], "4x2x?xf32", tail="permutation = [2, 0, 1]"),
        lambda a, _: a.transpose(2, 0, 1),
    ),
}


@pytest.mark.parametrize("case", NAMED)
def test_a_named_op_computes_its_formula(case):
    agree(*NAMED[case])


def test_a_matmul_is_a_tiled_contraction():
    text = named("matmul", ["64x64xf32", "64x64xf32"], "64x64xf32")
    assert [(k["schedule"], k["ops"]) for k in explain(text)["kernels"]] == [
        ("contraction", ["linalg.matmul"])
    ]


def test_tensor_ops_move_elements():
    text = (INPUTS / "tensor-ops.mlir").read_text()

    def expected(x, ids):
        inserted = x.copy()
        inserted[:, 2:5] = x[:, 1:7:2]
        return (
            x.reshape(-1, 4),
            x.reshape(2, -1),
            x[1, 1:7:2],
            np.concatenate([x, np.full((2, 8), x[0, 3])]),
            np.pad(x, [(1, 0), (2, 5)], constant_values=x[0, 3]),
            inserted,
            np.where((ids >= 0)[:, None], x[ids % 9], 0) + np.float32([1, 2, 3, 4, 5, 6, 7, 8]),
            np.float64(9),
        )

    agree(text, expected, inputs_of(text, dynamic=9))


def test_saved_forms_of_the_text_give_the_same_bits():
    text = (ROOT / "examples/layernorm_linalg.mlir").read_text()
    inputs = inputs_of(text)
    expected = run(text, inputs)
    for variant in ["\ufeff" + text.replace("\n", "\r\n"), text.replace("\n", "\r")]:
        assert_same_bits(run(variant, inputs), expected)
