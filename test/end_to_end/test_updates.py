"""Updates in place: every reader sees the value that the order of the ops gives it."""

import pytest
from harness import Graph, check, cut_reasons, explain, random_inputs


def test_an_elementwise_update_needs_no_workspace():
    g = Graph()
    w = g.input([300, 1001])
    g.output(w.assign(w - g.input([1001]) * 0.5))
    check(g, random_inputs(g), ["map"])
    assert explain(g)["workspace_bytes"] == 0


def test_ops_before_an_update_read_the_old_value_and_those_after_it_the_new():
    g = Graph()
    w = g.input([5, 33])
    before = w * 2
    w.assign(w + 1)
    between = w * 3
    w.assign(w * w)
    check(g.output(before, between, w.sum(1)), random_inputs(g), ["row"])


def test_swap():
    g = Graph()
    a, b = g.input([70001]), g.input([70001])
    old = a.reshape(70001)
    a.assign(b)
    check(g.output(b.assign(old)), random_inputs(g), ["map", "map", "map"])


def test_rotation_of_three_in_different_layouts():
    g = Graph()
    a, b, c = g.input([130, 270]), g.input([270, 130]), g.input([130, 270])
    new = [b.transpose(1, 0), c.transpose(1, 0), a + 1]
    g.output(*(target.assign(value) for target, value in zip(g.inputs, new, strict=True)))
    check(g, random_inputs(g))


def test_own_transpose():
    g = Graph()
    w = g.input([300, 300])
    check(g.output(w.assign(w.transpose(1, 0))), random_inputs(g), ["transpose", "map"])


def test_a_later_kernel_reads_the_old_value():
    g = Graph()
    w = g.input([1], "float32")
    x = g.input([1_000_003])
    total = x.sum() + w
    g.output(x * total.map("Abs").map("Sqrt") * w)
    w.assign(total)
    check(g, random_inputs(g))
    assert "a later kernel reads the old value of the updated input" in cut_reasons(g)


@pytest.mark.parametrize("axis, schedule", [(1, "row"), (0, "strip")])
def test_several_passes_over_the_tensor_that_they_update(axis, schedule):
    g = Graph()
    w = g.input([67, 301])
    e = (w - w.max(axis, keep=True)).map("Exp")
    check(g.output(w.assign(e / e.sum(axis, keep=True))), random_inputs(g), [schedule])
    assert explain(g)["workspace_bytes"] == 0


def test_a_combining_step_updates_what_the_main_step_reads():
    g = Graph()
    mean = g.input([33])
    centred = g.input([30001, 33]) - mean
    check(g.output(mean.assign(mean + centred.sum(0) / 30001)), random_inputs(g), ["column"])


def test_a_broadcast_reader_is_not_overtaken():
    g = Graph()
    bias = g.input([4099])
    g.output(g.input([70, 4099]) + bias)
    bias.assign(bias * 2)
    check(g, random_inputs(g), ["map", "map"])
    assert explain(g)["launches"] == 2
