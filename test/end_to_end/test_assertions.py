"""A cf.assert is proven, or checked at each call: on its sizes, or else on its data."""

import json
import operator
import subprocess

import numpy as np
import pytest
from harness import OPWELD, opweld, run
from mlir_text import function, generic

SIZES = """%c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c4 = arith.constant 4 : index
    %n = tensor.dim %a0, %c0 : tensor<?xi64>
    %m = tensor.dim %a1, %c0 : tensor<?xi64>"""


def on_sizes(lines):
    """`lines` make %ok of the sizes %n and %m."""
    body = f'{SIZES}\n{lines}\ncf.assert %ok, "no"\n%r0 = tensor.cast %a0 : !t to !t'
    return "!t = tensor<?xi64>\n" + function(["?xi64"] * 2, ["?xi64"], body)


def in_a_loop(lines):
    """`lines` also see the position %i in the first argument, its element %x and %table's %k."""
    return on_sizes(
        f"""%table = arith.constant dense<[2, 0, 3]> : tensor<3xi32>
        %e = tensor.empty(%n) : tensor<?x3xi64>
        %unused = linalg.generic {{iterator_types = ["parallel", "parallel"], indexing_maps = [
          affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (j)>, affine_map<(i, j) -> (i, j)>]}}
          ins(%a0, %table : !t, tensor<3xi32>) outs(%e : tensor<?x3xi64>) {{
        ^bb0(%element: i64, %entry: i32, %old: i64):
          %i = linalg.index 0 : index
          %x = arith.index_cast %element : i64 to index
          %k = arith.index_cast %entry : i32 to index
          {lines}
          cf.assert %holds, "inside"
          linalg.yield %element : i64
        }} -> tensor<?x3xi64>
        %ok = arith.constant true"""
    )


def call(text, n, m):
    return run(text, [np.arange(n) * 9 - 5, np.arange(m)])


# A program, sizes for which its assertion holds, and sizes for which it does not.
CHECKED = {
    "an order": (on_sizes("%ok = arith.cmpi slt, %n, %m : index"), [(2, 3)], (3, 3)),
    "arithmetic in i32": (
        on_sizes("""%narrow = arith.index_cast %n : index to i32
          %big = arith.constant 1073741824 : i32
          %zero = arith.constant 0 : i32
          %product = arith.muli %narrow, %big : i32
          %ok = arith.cmpi sge, %product, %zero : i32"""),
        [(1, 1), (4, 1)],
        (2, 1),
    ),
    "an unsigned order": (
        on_sizes("%d = arith.subi %n, %m : index\n%ok = arith.cmpi ult, %d, %c4 : index"),
        [(5, 2)],
        (2, 3),
    ),
    "equal conditions": (
        on_sizes("""%p = arith.cmpi eq, %n, %c1 : index
          %q = arith.cmpi eq, %m, %c1 : index
          %ok = arith.cmpi ne, %p, %q : i1"""),
        [(1, 2)],
        (1, 1),
    ),
    "an even size": (
        on_sizes("%low = arith.andi %n, %c1 : index\n%ok = arith.cmpi eq, %low, %c0 : index"),
        [(4, 1)],
        (3, 1),
    ),
    "a half": (
        on_sizes("%half = arith.shrui %n, %c1 : index\n%ok = arith.cmpi sge, %half, %m : index"),
        [(5, 2)],
        (5, 3),
    ),
    "in a function that is called": (
        on_sizes("%ok = func.call @less(%n, %m) : (index, index) -> i1")
        + """func.func private @less(%a: index, %b: index) -> i1 {
          %differ = arith.cmpi ne, %a, %b : index
          cf.assert %differ, "equal"
          %less = arith.cmpi sle, %a, %b : index
          return %less : i1
        }""",
        [(2, 3)],
        (3, 2),
    ),
    "a position": (
        in_a_loop("%j = arith.addi %i, %c1 : index\n%holds = arith.cmpi slt, %j, %m : index"),
        [(3, 4), (0, 0)],
        (3, 3),
    ),
    "an unsigned position": (
        in_a_loop("%j = arith.subi %c4, %i : index\n%holds = arith.cmpi ugt, %m, %j : index"),
        [(5, 5)],
        (6, 5),
    ),
    "a table": (in_a_loop("%holds = arith.cmpi slt, %k, %m : index"), [(1, 4)], (1, 3)),
    "an element": (
        in_a_loop("%holds = arith.cmpi slt, %x, %m : index"),
        [(3, 14), (0, 0)],
        (3, 13),
    ),
    "an element in a branch": (
        in_a_loop("""%holds = arith.constant true
          %late = arith.cmpi sge, %i, %m : index
          scf.if %late {
            %positive = arith.cmpi sgt, %x, %c0 : index
            cf.assert %positive, "positive"
          }"""),
        [(3, 1)],
        (3, 0),
    ),
    "sizes that only a kernel can follow": (
        in_a_loop("%j = arith.andi %m, %k : index\n%holds = arith.cmpi eq, %j, %c0 : index"),
        [(1, 4), (0, 1)],
        (1, 1),
    ),
}


@pytest.mark.parametrize("case", CHECKED)
def test_each_call_checks(case):
    text, right, wrong = CHECKED[case]
    for sizes in right:
        call(text, *sizes)
    with pytest.raises(AssertionError, match=r"cf\.assert"):
        call(text, *wrong)


@pytest.mark.parametrize(
    "lines",
    [
        """%low = arith.maxsi %x, %c0 : index
        %j = arith.minsi %low, %c1 : index
        %holds = arith.cmpi ult, %j, %c4 : index""",
        "%j = arith.remui %x, %c4 : index\n%holds = arith.cmpi slt, %j, %c4 : index",
        "%p = arith.constant 0.5 : f32\n%holds = arith.cmpf oeq, %p, %p : f32",
    ],
)
def test_what_holds_for_all_elements_is_proven(lines):
    assert "gk.fails" not in opweld("compile", in_a_loop(lines), "--emit", "gk")


def refusal(text):
    with pytest.raises(AssertionError) as error:
        opweld("explain", text)
    return str(error.value)


def test_a_definition_cannot_check_elements(tmp_path):
    (tmp_path / "ops.mlir").write_text(in_a_loop("%holds = arith.cmpi slt, %x, %m : index"))
    x = {"shape": [3], "data_type": "int64"}
    request = json.dumps({"name": "f", "input_desc": [[x], [x]], "output_desc": [x]})
    with pytest.raises(AssertionError, match='"inside" cannot be checked'):
        opweld("explain", request, "--ops", tmp_path / "ops.mlir")


@pytest.mark.parametrize("element", ["i32", "i64"])
def test_the_bits_of_a_size(element):
    masks = {"andi": operator.and_, "ori": operator.or_, "xori": operator.xor}
    cases = [(op, masks[op], mask) for op in masks for mask in (0, 0b101100, -1, -11)]
    cases += [("shrsi", operator.rshift, 2), ("shli", operator.lshift, 3)]
    body = f"""{SIZES}
        %difference = arith.subi %n, %m : index
        %d = arith.index_cast %difference : index to {element}"""
    for k, (op, _, number) in enumerate(cases):
        body += f"""
            %k{k} = arith.constant {number} : {element}
            %y{k} = arith.{op} %d, %k{k} : {element}
            %r{k} = tensor.from_elements %y{k} : tensor<{element}>"""
    text = function(["?xi64"] * 2, [element] * len(cases), body)
    for n, m in [(110, 1), (1, 44)]:
        assert call(text, n, m).outputs == [compute(n - m, number) for _, compute, number in cases]


def test_a_call_is_told_the_text_as_it_is():
    message = r'"s0 + 1 is \"s99\", ' + "and so on " * 10 + '"'
    text = on_sizes("%ok = arith.cmpi slt, %n, %m : index").replace('"no"', message)
    with pytest.raises(AssertionError) as error:
        call(text, 3, 2)
    assert f"(cf.assert): it does not hold: {message}, with" in str(error.value)


@pytest.mark.parametrize(
    ("size", "predicate", "is_kept"), [(-1, "slt", False), (-1, "eq", True), (3, "slt", True)]
)
def test_expand_drops_no_assertion(tmp_path, size, predicate, is_kept):
    (tmp_path / "ops.mlir").write_text(on_sizes(f"%ok = arith.cmpi {predicate}, %n, %c4 : index"))
    x = {"shape": [size], "data_type": "int64"}
    request = json.dumps({"name": "f", "input_desc": [[x], [x]], "output_desc": [x]})
    line = [OPWELD, "expand", "-", "--ops", tmp_path / "ops.mlir"]
    answer = subprocess.run(line, input=request, text=True, capture_output=True, check=False)
    if is_kept:
        with pytest.raises(AssertionError, match="shape"):
            call(answer.stdout, 5, 3)
    else:
        assert "cannot be expanded: each call must check its run-time sizes" in answer.stderr


def test_an_assertion_on_a_running_sum_is_refused():
    body = """%y0 = arith.addf %x0, %x1 : f32
        %ok = arith.cmpf ogt, %y0, %x0 : f32
        cf.assert %ok, "grows" """
    text = generic("I", [("4xf32", "I")], [("f32", "")], body)
    assert "cf.assert: it reads the running value" in refusal(text)


def test_an_assertion_in_an_unused_op_counts():
    padding = """%unused = tensor.pad %a0 low[1] high[1] {
        ^bb0(%i: index):
          %false = arith.constant false
          %zero = arith.constant 0 : i64
          cf.assert %false, "never"
          tensor.yield %zero : i64
        } : !t to !t
        %ok = arith.constant true"""
    assert 'it never holds: "never"' in refusal(on_sizes(padding))
