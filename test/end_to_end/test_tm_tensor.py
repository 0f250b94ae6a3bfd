"""torch-mlir's tm_tensor ops, against the loops that define them."""

import numpy as np
import pytest
from harness import assert_close, explain, opweld, run
from mlir_text import element, function, inputs_of, tensor


class Program:
    """A function of several ops, each on arguments of its own."""

    def __init__(self):
        self.arguments, self.results, self.lines = [], [], []

    def group(self, word, types):
        names = ", ".join(f"%a{len(self.arguments) + k}" for k in range(len(types)))
        self.arguments += types
        return f"{word}({names} : {', '.join(map(tensor, types))})" if types else ""

    def add(self, head, ins, outs, body=None, compared=None):
        """The body sees %p0, %q0, %p1, ... for each of `compared`, and then yields an i1."""
        names = ", ".join(f"%r{len(self.results) + k}" for k in range(len(outs)))
        self.results += outs
        pairs = enumerate(map(element, compared or outs[:1]))
        region = f"""{{
            ^bb0({", ".join(f"%p{k}: {x}, %q{k}: {x}" for k, x in pairs)}):
              {body}
              tm_tensor.yield %y : {"i1" if compared else element(outs[0])}
            }}"""
        self.lines.append(
            f"{names} = tm_tensor.{head} {self.group('ins', ins)} {self.group('outs', outs)} "
            f"{region if body else ''} -> {', '.join(map(tensor, outs))}"
        )
        return self

    def __str__(self):
        return function(self.arguments, self.results, "\n".join(self.lines))


def assert_all_close(program, inputs, expected):
    for k, (y, wanted) in enumerate(zip(run(str(program), inputs).outputs, expected, strict=True)):
        assert_close(y, wanted, name=f"result {k}")


def unsigned_max(a, b):
    return np.maximum(a.astype("u4"), b.astype("u4")).astype("i4")


# An element type, a body, and the same as a function of %p0 and %q0.
FOLDS = [
    ("f32", "%y = arith.addf %p0, %q0 : f32", np.add),
    ("f64", "%y = arith.mulf %q0, %p0 : f64", np.multiply),
    ("f32", "%y = arith.minnumf %p0, %q0 : f32", np.fmin),
    ("i64", "%y = arith.addi %p0, %q0 : i64", np.add),
    ("i32", "%y = arith.maxui %p0, %q0 : i32", unsigned_max),
    ("i1", "%y = arith.ori %p0, %q0 : i1", np.logical_or),
]


def with_nans(inputs):
    for x in inputs:
        if x.dtype == "float32":
            x.flat[::7] = np.nan
    return inputs


def scan(step, x, accumulator, inclusive):
    y = np.empty_like(x)
    for i in range(x.shape[1]):
        if i == 0:
            y[:, 0] = x[:, 0] if inclusive else accumulator
        else:
            y[:, i] = accumulator = step(y[:, i - 1], x[:, i if inclusive else i - 1])
    return y, accumulator


@pytest.mark.parametrize("length", [0, 1, 6])
def test_a_scan_follows_its_loop(length):
    squares = "%s = arith.muli %q0, %q0 : i32\n%y = arith.subi %p0, %s : i32"
    folds = [*FOLDS, ("i32", squares, lambda total, x: total - x * x)]
    cases = [(*fold, inclusive) for fold in folds for inclusive in (True, False)]
    program = Program()
    for x, body, _, inclusive in cases:
        head = f"scan dimension(1) inclusive({str(inclusive).lower()})"
        program.add(head, [f"3x?x2x{x}"], [f"3x?x2x{x}", f"3x2x{x}"], body)
    inputs = with_nans(inputs_of(str(program), length))
    expected = []
    for (*_, step, inclusive), x, accumulator in zip(cases, inputs[::3], inputs[2::3], strict=True):
        expected += scan(step, x, accumulator, inclusive)
    assert_all_close(program, inputs, expected)


def scatter(step, axes, updates, indices, original):
    y = original.copy()
    for number, *window in np.ndindex(updates.shape):
        at = np.array([0] * (y.ndim - len(window)) + window)
        at[axes] += indices[number]
        y[tuple(at)] = step(updates[number, *window], y[tuple(at)])
    return y


def scatter_head(axes, unique=False):
    listed = ", ".join(map(str, axes))
    return f"scatter {{dimension_map = array<i64: {listed}>}} unique_indices({str(unique).lower()})"


REPLACE = ("f16", "%y = arith.negf %p0 : f16", lambda new, _: -new)
COUNT = ("i32", "%c = arith.constant 1 : i32\n%y = arith.addi %q0, %c : i32", lambda _, n: n + 1)


def test_a_scatter_follows_its_loop():
    # The mapped axes of 5x4x3, and the shape of a window.
    cases = [([0], "1x4x3x", fold) for fold in [*FOLDS, REPLACE, COUNT]]
    windows = [([2, 0, 1], ""), ([0, 1], "3x"), ([1, 0], "2x2x2x"), ([1], "5x1x3x"), ([0], "4x2x")]
    cases += [(axes, window, fold) for axes, window in windows for fold in (FOLDS[3], REPLACE)]
    program = Program()
    for axes, window, (x, body, _) in cases:
        program.add(
            scatter_head(axes), [f"?x{window}{x}", f"?x{len(axes)}xi32"], [f"5x4x3x{x}"], body
        )
    inputs = with_nans(inputs_of(str(program), 6))
    inputs[1::3] = [indices % 3 for indices in inputs[1::3]]
    expected = [
        scatter(step, axes, *inputs[3 * k : 3 * k + 3])
        for k, (axes, _, (*_, step)) in enumerate(cases)
    ]
    assert_all_close(program, inputs, expected)


def quotients(unique):
    body = "%y = arith.divf %p0, %q0 : f32"
    return str(Program().add(scatter_head([0, 1], unique), ["2xf32", "2x2xi64"], ["3x4xf32"], body))


def test_unique_indices_allow_any_body():
    updates, _, original = inputs_of(quotients(unique=True))
    inputs = [updates, np.array([[2, 3], [0, 1]]), original]
    assert_all_close(quotients(unique=True), inputs, [scatter(np.divide, [0, 1], *inputs)])


@pytest.mark.parametrize("index", [[0, 4], [1, -1]])
def test_an_index_out_of_range_fails_the_call(index):
    updates, _, original = inputs_of(quotients(unique=True))
    with pytest.raises(AssertionError, match=r"\(tm_tensor.scatter\): an index is out of range"):
        run(quotients(unique=True), [updates, np.array([[2, 3], index]), original])


def test_a_sort_is_stable_and_carries_the_other_operands():
    # The types, the axis, the comparison, and the key that ascends.
    cases = [
        (["f32", "i64"], 0, "cmpf ole, %p0, %q0 : f32", lambda x, _: x),
        (["f32", "i64"], 1, "cmpf oge, %p0, %q0 : f32", lambda x, _: np.nan_to_num(-x, nan=-99)),
        (["f64", "i32"], 1, "cmpi ult, %q1, %p1 : i32", lambda _, x: ~x.view("u4")),
        (["i1", "i8"], 1, "cmpi ule, %p0, %q0 : i1", lambda x, _: x),
    ]
    program = Program()
    for elements, axis, comparison, _ in cases:
        types = [f"?x19x{x}" for x in elements]
        program.add(f"sort dimension({axis})", [], types, f"%y = arith.{comparison}", types)
    inputs = with_nans([x.round() if x.dtype.kind == "f" else x for x in inputs_of(str(program))])
    expected = []
    for (_, axis, _, key), *operands in zip(cases, inputs[::2], inputs[1::2], strict=True):
        order = np.argsort(key(*operands), axis, stable=True)
        expected += [np.take_along_axis(x, order, axis) for x in operands]
    assert_all_close(program, inputs, expected)


def test_a_sort_of_which_only_the_start_is_read_is_a_top_k():
    body = """%sorted = tm_tensor.sort dimension(0) outs(%a0 : tensor<?x2xf32>) {
        ^bb0(%p: f32, %q: f32):
          %y = arith.cmpf oge, %p, %q : f32
          tm_tensor.yield %y : i1
        } -> tensor<?x2xf32>
        %r0 = tensor.extract_slice %sorted[0, 0] [3, 2] [1, 1]
          : tensor<?x2xf32> to tensor<3x2xf32>"""
    text = function(["?x2xf32"], ["3x2xf32"], body)
    assert "to tensor<2x3xi64>" in opweld("compile", text, "--emit", "gk")
    inputs = inputs_of(text, 40)
    assert_all_close(text, inputs, [-np.sort(-inputs[0], 0)[:3]])


def test_a_topk_competes_with_its_outs_and_prefers_the_lower_index():
    outs = ["4x3xi64", "4x3xi32"]
    program = Program()
    program.add(
        "topk dimension(1)", ["4x?xi64"], outs, "%y = arith.cmpi sgt, %p0, %q0 : i64", outs[:1]
    )
    program.add(
        "topk dimension(1)",
        ["4x?xi64", "4x?xi32"],
        outs,
        "%y = arith.cmpi slt, %p0, %q0 : i64",
        outs[:1],
    )
    inputs = inputs_of(str(program), 11)
    counted = np.broadcast_to(np.arange(11), (4, 11))
    expected = []
    for sign, x, own, best, kept in [(-1, inputs[0], counted, *inputs[1:3]), (1, *inputs[3:])]:
        values, indices = np.hstack([x, best]), np.hstack([own, kept])
        order = np.lexsort([indices, sign * values])[:, :3]
        expected += [np.take_along_axis(y, order, 1) for y in (values, indices)]
    assert_all_close(program, inputs, expected)


def test_attention_scales_masks_and_gives_zeros_for_a_row_without_keys():
    program = Program()
    for attrs, mask in [("", []), ("{scale = 0.5}", ["?x3x6xf32"]), ("", ["?x3x6xi1"])]:
        ins = ["?x3x8xf32", "?x6x8xf32", "?x6x4xf32", *mask]
        program.add(f"attention {attrs}", ins, ["?x3x4xf32"])
    inputs = inputs_of(str(program))
    inputs[-2][0, 1] = False
    expected = []
    kept = np.where(inputs[-2], 0, -np.inf)
    for first, scale, bias in [(0, 8**-0.5, 0), (4, 0.5, inputs[7]), (9, 8**-0.5, kept)]:
        query, key, value = (x.astype("float64") for x in inputs[first : first + 3])
        weights = np.exp(query @ key.mT * scale + bias)
        expected.append(weights / np.maximum(weights.sum(2, keepdims=True), 1e-300) @ value)
    assert_all_close(program, inputs, expected)


def test_the_generic_form_reads_the_same():
    body = """%r0, %r1 = "tm_tensor.scan"(%a0, %a0, %a1)
        <{dimension = 0 : i64, inclusive = true, operandSegmentSizes = array<i32: 1, 2>}> ({
        ^bb0(%p: i32, %q: i32):
          %y = "arith.addi"(%p, %q) : (i32, i32) -> i32
          "tm_tensor.yield"(%y) : (i32) -> ()
        }) : (tensor<4xi32>, tensor<4xi32>, tensor<i32>) -> (tensor<4xi32>, tensor<i32>)"""
    text = function(["4xi32", "i32"], ["4xi32", "i32"], body)
    x, _ = inputs = inputs_of(text)
    assert_all_close(text, inputs, [x.cumsum(), np.asarray(x.sum())])
    with pytest.raises(AssertionError, match='unknown attribute "backwards"'):
        explain(text.replace("<{", "<{backwards = true, "))


SUM = FOLDS[0][1]
SCAN = "scan dimension(0) inclusive(true)"
REFUSED = {
    "expected ins(x) outs(y, accumulator)": (SCAN, ["4xf32"], ["4xf32"], SUM),
    "one axis fewer": (SCAN, ["4xf32"], ["4xf32", "4xf32"], SUM),
    "dimension is 1, but the rank is 1": (SCAN.replace("0", "1"), ["4xf32"], ["4xf32", "f32"], SUM),
    "must take a sum": (SCAN, ["4xf32"], ["4xf32", "f32"], SUM.replace("addf", "divf")),
    "an axis of its own": (scatter_head([0, 0]), ["2x4x4xf32", "2x2xi32"], ["4x4xf32"], SUM),
    "move along axis 0": (scatter_head([1]), ["2xf32", "2x1xi32"], ["4x4xf32"], SUM),
    "unless the indices are unique": (
        *(scatter_head([0]), ["2xf32", "2x1xi32"], ["4xf32"]),
        SUM.replace("addf", "divf"),
    ),
    'attribute "is_causal"': ("attention {is_causal = true}", ["1x2x2xf32"] * 3, ["1x2x2xf32"]),
    "nothing but compare": (
        *("sort dimension(0)", [], ["4xf32"]),
        "%a = math.absf %p0 : f32\n%y = arith.cmpf olt, %a, %q0 : f32",
        ["4xf32"],
    ),
}


@pytest.mark.parametrize("words", REFUSED)
def test_what_is_wrong_or_not_covered_is_refused(words):
    with pytest.raises(AssertionError) as error:
        explain(str(Program().add(*REFUSED[words])))
    assert words in str(error.value)
