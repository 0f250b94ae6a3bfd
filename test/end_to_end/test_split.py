"""The parts of `opweld split`, run in order, give the bits of the whole graph."""

import json

import numpy as np
import pytest
from graph import Graph
from harness import assert_same_bits, random_inputs, run
from parts import run_parts, split


def check(g, *flags, **symbols):
    text, inputs = g.fused_form(), random_inputs(g, **symbols)
    answer = split(text, *flags)
    parts = answer["graph_desc"]
    assert answer["multi_graph"] == (len(parts) > 1)
    assert len(answer["graph_mode"]) == len(parts)
    own = [
        json.dumps(op, sort_keys=True)
        for part in parts
        for op in part["op_desc"]
        if op["output_desc"][0]["tensor_name"] not in part.get("recompute_ops", [])
    ]
    assert sorted(own) == sorted(
        json.dumps(op, sort_keys=True) for op in json.loads(text)["op_desc"]
    )
    assert_same_bits(run_parts(text, answer, inputs), run(text, inputs))
    return answer


def names(answer):
    return [[op["name"] for op in part["op_desc"]] for part in answer["graph_desc"]]


def matmul(a, b):
    return a.graph.op("MatMul", [a, b], [a.shape[0], b.shape[1]], a.dtype)


def test_one_kernel_is_the_graph_itself():
    g = Graph()
    x = g.input([8, 33])
    g.output((x - x.max(1, keep=True)).map("Maximum", float("-inf")))
    assert check(g)["graph_desc"] == [json.loads(g.fused_form())]


def test_a_lone_contraction_is_basic_and_one_with_an_epilogue_is_not():
    g = Graph()
    x, w = g.input([64, 64]), g.input([64, 64])
    g.output(matmul(matmul(x, w), w).map("Tanh"))
    answer = check(g)
    assert names(answer) == [["MatMul"], ["MatMul", "Tanh"]]
    assert answer["graph_mode"] == ["basic", "composite"]


def test_a_composite_is_never_divided():
    g = Graph()
    x = g.input([4, 33])
    g.output(g.op("Softmax", [x * x], x.shape, "float32") + 1)
    assert names(check(g, "--no-fuse")) == [["Mul"], ["Softmax"], ["Add"]]


def test_a_view_is_copied_into_each_part_that_reads_it():
    g = Graph()
    x, wide = g.input([5, 7]), g.input([7]).broadcast(5, 7)
    g.output(x + wide, x * wide)
    answer = check(g, "--no-fuse")
    assert names(answer) == [["BroadcastTo", "Add"], ["BroadcastTo", "Mul"]]
    assert [part.get("recompute_ops") for part in answer["graph_desc"]] == [None, [wide.name]]


def test_a_placeholder_stays_with_its_reader():
    g = Graph()
    a, b, x = g.input([9]), g.input([9]), g.input([9])
    first = g.op("InplaceAssign", [a, x + 1, x * 3], [9], "float32", fake_output=True)
    g.output(g.op("InplaceAssign", [b, x + 2, first], [9], "float32"))
    assert 2 in [part.count("InplaceAssign") for part in names(check(g, "--no-fuse"))]


def test_a_part_gets_the_run_time_sizes_that_it_names():
    g = Graph()
    x, y = g.input(["n", 3]), g.input([1, 3])
    g.output(x + 1, (y * 2).broadcast("n", 3))
    check(g, "--no-fuse", n=6)


def test_a_single_op_becomes_a_fused_graph():
    g = Graph()
    g.output(matmul(g.input([3, 4]), g.input([4, 5])))
    answer, inputs = split(g.single_op_form()), random_inputs(g)
    assert answer["graph_mode"] == ["basic"]
    assert_same_bits(run_parts(g.fused_form(), answer, inputs), run(g, inputs))


def check_around(g, unknown, *flags, **symbols):
    """Hides the ops named `unknown` from opweld. The framework then runs their parts."""
    text, inputs = g.fused_form(), random_inputs(g, **symbols)
    answer = split(text.replace(f'"{unknown}"', '"Mystery"'), *flags)
    alone = [k for k, part in enumerate(names(answer)) if "Mystery" in part]
    assert [entry["part"] for entry in answer.get("unsupported", [])] == alone
    for k in alone:
        assert (names(answer)[k], answer["graph_mode"][k]) == (["Mystery"], "basic")
    revealed = json.loads(json.dumps(answer).replace('"Mystery"', f'"{unknown}"'))
    assert_same_bits(run_parts(text, revealed, inputs), run(text, inputs))
    return answer


def test_an_unknown_op_is_a_part_of_its_own():
    g = Graph()
    a = g.input([8, 33]).map("Exp")
    b = a.map("Neg")
    g.output((b + a.map("Sin")).map("Tanh"))
    answer = check_around(g, "Sin")
    assert names(answer) == [["Exp", "Neg"], ["Mystery"], ["Add", "Tanh"]]
    assert answer["unsupported"] == [{"part": 1, "reason": 'unknown op "Mystery"'}]


def test_a_lone_unknown_op_is_given_back():
    g = Graph()
    g.output(g.input([8]).map("Sin"))
    assert not check_around(g, "Sin")["multi_graph"]
    answer = split(g.single_op_form().replace("Sin", "Mystery"))
    assert (names(answer), answer["graph_mode"]) == ([["Mystery"]], ["basic"])


def test_a_run_time_size_crosses_an_unknown_op():
    g = Graph()
    x, y = g.input(["n", 3]), g.input([1, 3])
    g.output(x + 1, y.map("Sin").broadcast("n", 3))
    check_around(g, "Sin", n=6)


def test_an_op_that_is_declined_is_cut_out_too():
    g = Graph()
    x = g.input([4, 4])
    for _ in range(2):
        x = g.op("MatMul", [x + 1, x], [4, 4], "float32", pack_b=True)
    answer = split(g.output(x * 2).fused_form())
    assert names(answer) == [["Add"], ["MatMul"], ["Add"], ["MatMul"], ["Mul"]]
    assert [entry["part"] for entry in answer["unsupported"]] == [1, 3]
    assert "pack_b is true" in answer["unsupported"][0]["reason"]


def test_an_op_on_an_unknown_type_is_cut_out_too():
    g = Graph()
    small = (g.input([4]) + 1).cast("float8")
    answer = split(g.output(small.cast("float32") * 2).fused_form())
    assert names(answer) == [["Add"], ["Cast"], ["Cast"], ["Mul"]]
    assert [entry["part"] for entry in answer["unsupported"]] == [1, 2]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('[[{"tensor_name": "t2"', '[[{"tensor_name": "u"', '(Mystery): input_desc[0]: "u" is not'),
        ('"t3"', '"t2"', '"t2" is defined twice'),
        ('"Neg"', '"Add"', "op_desc[2] (Add): it takes 2 inputs"),
    ],
)
def test_a_wrong_graph_with_an_unknown_op_is_refused(old, new, message):
    g = Graph()
    g.output(g.input([4]).map("Exp").map("Mystery").map("Neg"))
    with pytest.raises(AssertionError) as error:
        split(g.fused_form().replace(old, new))
    assert message in str(error.value)


def test_a_result_without_a_name_is_refused():
    g = Graph()
    x = g.input([1])
    x.map("Exp")
    description = json.loads(g.output(x.map("Neg")).fused_form())
    description["op_desc"][0]["output_desc"] = [{"shape": [1], "data_type": "float32", "value": 1}]
    with pytest.raises(AssertionError, match="tensor_name is missing"):
        split(json.dumps(description))


def test_a_placeholder_cannot_cross_an_unknown_op():
    g = Graph()
    a, x = g.input([9]), g.input([9])
    g.output(g.op("InplaceAssign", [a, x, x], [9], "float32", fake_output=True).map("Mystery"))
    with pytest.raises(AssertionError, match="is a placeholder"):
        split(g.fused_form())


def random_graph(random):
    """Square tensors, whose views, sums and assignments make kernels depend on each other."""
    g = Graph()
    values = [g.input([12, 12]) for _ in range(3)]
    steps = [
        lambda a, b: a - b,
        lambda a, b: a - b.sum(0, keep=True),
        lambda a, b: a.max(1, keep=True) - b,
        lambda a, b: a.transpose(1, 0),
        lambda a, b: a.reshape(144).reshape(12, 12),
        lambda a, b: matmul(a, b).map("Tanh"),
        lambda a, b: a.assign(b),
        lambda a, b: g.inputs[0].assign(b),
    ]
    for _ in range(12):
        a, b = (values[k] for k in random.integers(len(values), size=2))
        values.append(steps[random.integers(len(steps))](a, b))
    return g.output(values[-1], *(values[k] for k in random.integers(len(values), size=3)))


@pytest.mark.parametrize("seed", range(12))
def test_parts_keep_the_order_around_assignments(seed):
    check(random_graph(np.random.default_rng(seed)), *(["--no-fuse"] if seed % 3 == 0 else []))


@pytest.mark.parametrize("unknown", ["Tanh", "Sub", "Assign"])
@pytest.mark.parametrize("seed", range(3))
def test_parts_keep_the_order_around_unknown_ops(seed, unknown):
    check_around(random_graph(np.random.default_rng(seed)), unknown)
