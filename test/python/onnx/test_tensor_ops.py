"""What ONNX's node tests leave out: run-time sizes, older opsets and indices out of range."""

import itertools

import numpy as np
import pytest
from models import by_reference, check, model_of, node, random

import opweld

SHAPES = {"x": ["a", "b", 4]}
CALLS = [{"x": random(*shape)} for shape in [(2, 6, 4), (5, 3, 4)]]


def cases_of(cases, calls=CALLS, shapes=SHAPES, **keywords):
    """One model of all cases. Each is an op, its inputs and its attributes; a list is in int64."""
    nodes, constants = [], {}
    for k, (op, *inputs, attributes) in enumerate(cases):
        names = [x if isinstance(x, str) else f"c{k}_{j}" for j, x in enumerate(inputs)]
        constants |= {n: x for n, x in zip(names, inputs, strict=True) if not isinstance(x, str)}
        outputs = [f"{op}{k}_{j}" for j in range(2 if op in ("TopK", "Split") else 1)]
        nodes.append(node(op, names, outputs, **attributes))
    outputs = [name for x in nodes for name in x.output]
    return model_of(nodes, calls[0], outputs, constants=constants, shapes=shapes, **keywords)


def test_slices_clamp_at_each_size():
    bounds = [-(2**63), -5, -1, 0, 2, 2**31 - 1]
    cuts = [x for x in itertools.product(bounds, bounds, [1, -2]) if x[1:] != (2**31 - 1, -2)]
    calls = [{"x": random(n)} for n in (0, 1, 3, 8)]
    cases = [("Slice", "x", [start], [end], [0], [step], {}) for start, end, step in cuts]
    check(cases_of(cases, calls, {"x": ["n"]}), *calls)


def test_moves_take_run_time_sizes():
    pads = [1, 2, 0, 0, 1, -1]
    cases = [
        *(("Pad", "x", pads, {"mode": mode}) for mode in ("constant", "edge", "reflect")),
        ("Pad", "x", [2, 1], np.float32(7), [-2], {"mode": "wrap"}),
        ("Reshape", "x", [0, -1, 2], {}),
        ("Flatten", "x", {"axis": -1}),
        ("Tile", "x", [2, 1, 3], {}),
        ("Expand", "x", [2, 1, 1, 1], {}),
        ("Concat", "x", "x", {"axis": 1}),
        ("Split", "x", {"axis": 1, "num_outputs": 2}),
        ("CenterCropPad", "x", [3, 4], {"axes": [0, 1]}),
        ("Trilu", "x", np.int64(-1), {}),
        ("Gather", "x", np.int64(-1), {"axis": 1}),
        ("Gather", "x", [[-1, 0], [1, -2]], {}),
        ("GatherElements", "x", [[[-1, 2], [0, 1]]], {"axis": 1}),
        ("GatherND", "x", [[-1, 2], [0, -3]], {}),
        ("ScatterND", "x", [[-1, 2], [0, 0]], random(2, 4), {}),
        ("ScatterElements", "x", [[[-1, 1]]], random(1, 1, 2), {"axis": 1, "reduction": "mul"}),
    ]
    check(cases_of(cases), *CALLS)


def test_reductions_and_products_take_run_time_sizes():
    kinds = ["L1", "L2", "LogSumExp", "Max", "Mean", "Min", "Prod", "Sum", "SumSquare"]
    equations = ["abc,dbc->ad", "...c,...c", "abc,abd->acd", "abc,aec,fbc->f", "abc,dec->cbe"]
    cases = [
        *((f"Reduce{kind}", "x", [1], {"keepdims": k % 2}) for k, kind in enumerate(kinds)),
        ("ArgMin", "x", {"axis": 1, "select_last_index": 1}),
        ("TopK", "x", [2], {"axis": 1, "largest": 0}),
        ("CumSum", "x", np.int64(1), {"exclusive": 1, "reverse": 1}),
        ("MatMul", "x", random(4), {}),
        ("MatMul", random(3, 1, 2, 4)[..., :1], random(1, 4), {}),
        *(("Einsum", *"x" * (e.count(",") + 1), {"equation": e}) for e in equations),
    ]
    check(cases_of(cases), *CALLS, atol=1e-4)


@pytest.mark.parametrize("opset", [9, 11])
def test_older_opsets_have_attributes_and_other_meanings(opset):
    cases = [
        *((op, "x", {}) for op in ("Softmax", "LogSoftmax", "Hardmax", "Dropout")),
        ("Unsqueeze", "x", {"axes": [0, 4]}),
        ("ReduceSum", "x", {"axes": [0, 2]}),
        ("Split", "x", {"axis": 2, "split": [1, 3]}),
    ]
    if opset == 9:
        cases += [
            ("Clip", "x", {"min": -0.5}),
            ("Pad", "x", {"pads": [0, 1, 0, 0, 0, 2], "value": 3.0}),
            ("Slice", "x", {"starts": [1, -2], "ends": [9, 9]}),
            ("TopK", "x", {"k": 2}),
        ]
    check(cases_of(cases, opset=opset), *CALLS)


def test_integers_keep_all_their_bits():
    calls = [{"x": np.int64([[2**62 + 1, 2**62, -(2**63)], [-7, 7, 7]])}]
    cases = [
        ("ArgMax", "x", {"axis": 1, "select_last_index": 1}),
        ("TopK", "x", [2], {"largest": 0}),
        ("Mod", "x", [-3], {}),
        ("Mod", "x", [-3], {"fmod": 1}),
        ("Pow", "x", np.int32(1), {}),
        ("Cast", "x", {"to": 3}),
    ]
    check(cases_of(cases, calls, {}), *calls, oracle=by_reference)


@pytest.mark.parametrize("op", ["Gather", "GatherElements", "GatherND", "ScatterND"])
def test_an_index_out_of_range_fails_the_call(op):
    inputs = {"x": random(3, 1), "i": np.int64([[-3]]), "u": random(1, 1)}
    nodes = [node(op, [*inputs][: 3 if "Scatter" in op else 2], ["y"], "lookup")]
    module = check(model_of(nodes, inputs, shapes={"x": ["n", 1]}), inputs)
    for index in (3, -4):
        with pytest.raises(opweld.Error, match=f"lookup .{op}.: an index is out of range"):
            module(inputs["x"], np.int64([[index]]), inputs["u"])
