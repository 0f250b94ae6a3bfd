"""A module's inputs, outputs and weights are the model's own."""

import collections
import io
import logging
import sys

import numpy as np
import pytest
import torch
from exporting import assert_runs_as, check
from torch import nn

import opweld.torch
from opweld.torch._export import _progress


def names(tensors):
    return [x.name for x in tensors]


def test_nested_inputs_and_outputs_are_flattened_and_keep_their_names():
    Pair = collections.namedtuple("Pair", ["low", "high"])

    def model(x, extra, *, scale, is_shifted):
        total = (x + extra["a"] + extra["b"][0]) * scale + is_shifted
        return {"total": total.t(), "none": None, "pair": Pair(*total.aminmax()), "same": [x, x]}

    x, a, b, scale = torch.randn(4, 2, 3)
    keywords = {"scale": scale, "is_shifted": True}
    module = opweld.torch.export(model, (x, {"a": a, "b": [b]}), kwargs=keywords)
    assert names(module.inputs) == ["x", "extra_a", "extra_b_0", "scale"]
    assert names(module.outputs) == ["total", "pair_low", "pair_high", "same_0", "same_1"]
    total, low, _, same, _ = module(*(y.numpy() for y in (x, a, b, scale)))
    np.testing.assert_allclose(total, ((x + a + b) * scale + 1).t(), rtol=1e-6)
    assert total.flags.c_contiguous and low == total.min() and (same == x.numpy()).all()


def test_an_updated_input_that_is_returned_is_not_copied():
    def model(x, y):
        old = x.clone()
        x[0] = 1
        y.copy_(old)
        return x, x.clone(), old

    x, y = torch.randn(2, 2, 3)
    module = check(model, x, y)
    assert [output.role for output in module.outputs] == ["alias", "written", "written"]
    assert module(x, y)[0] is x


def test_an_example_that_is_given_twice_is_two_inputs():
    x, y = torch.randn(2, 3)
    assert_runs_as(opweld.torch.export(lambda a, b: a - b, (x, x)), torch.sub, x, y)


def test_the_weights_are_a_snapshot_with_each_used_one_once(tmp_path):
    model = nn.Sequential(nn.Embedding(1024, 256), nn.Linear(256, 1024, bias=False))
    model[1].weight = model[0].weight
    model.unused = nn.Parameter(torch.randn(1024, 256))
    tokens = torch.tensor([3, 1000])
    module = opweld.torch.export(model, (tokens,))
    expected = model(tokens).detach()
    nn.init.zeros_(model[0].weight)
    module.save(tmp_path / "model.weld")
    assert (tmp_path / "model.weld").stat().st_size < 1.2 * model[0].weight.nbytes
    for x in module, opweld.load(tmp_path / "model.weld"):
        torch.testing.assert_close(x(tokens)[0], expected, rtol=1e-5, atol=1e-4)


@pytest.mark.parametrize("is_functional", [False, True])
def test_an_exported_program_needs_no_examples(is_functional):
    class Model(nn.Linear):
        def forward(self, x, total):
            total[1:] += super().forward(x).relu_() + torch.tensor([1.0, 2.0])
            return total.sum(0)

    model, inputs = Model(4, 2).requires_grad_(False), (torch.randn(3, 4), torch.randn(4, 2))
    program = torch.export.export(model, inputs)
    program = program.run_decompositions() if is_functional else program
    assert_runs_as(opweld.torch.export(program, threads=1), model, *inputs)
    with pytest.raises(opweld.Error, match="has its own examples"):
        opweld.torch.export(program, inputs)


def test_a_number_is_an_input_that_must_keep_its_value_unless_it_is_dynamic():
    def model(x, fixed, free):
        return x * fixed + free

    x = torch.randn(3)
    module = check(model, x, 2.5, 3, dynamic_shapes=(None, None, torch.export.Dim.DYNAMIC))
    assert_runs_as(module, model, x, 2.5, -7)
    with pytest.raises(opweld.Error, match="exported for fixed == 2.5"):
        module(x, 4.0, 3)


def test_wrong_arguments_are_refused_before_any_tracing():
    def model(x):
        raise AssertionError

    with pytest.raises(opweld.Error, match="example_inputs is of type Tensor"):
        opweld.torch.export(model, torch.ones(2))
    with pytest.raises(opweld.Error, match="the target is 'gpu'"):
        opweld.torch.export(model, (torch.ones(2),), target="gpu")
    with pytest.raises(opweld.Error, match="the model is of type str"):
        opweld.torch.export("model.pt", (torch.ones(2),))


@pytest.mark.parametrize("is_terminal", [False, True])
def test_progress_shows_only_on_a_terminal(is_terminal, monkeypatch, caplog):
    stream = io.StringIO()
    stream.isatty = lambda: is_terminal
    monkeypatch.setattr(sys, "stderr", stream)
    monkeypatch.setattr(_progress, "_QUIET_SECONDS", 0)
    with caplog.at_level(logging.INFO, "opweld.torch"):
        opweld.torch.export(nn.Linear(2, 2), (torch.ones(2),))
    assert "export: compiling took" in caplog.text
    caplog.clear()
    shown = stream.getvalue()
    assert ("opweld: " in shown and shown.endswith("\r\x1b[K")) if is_terminal else not shown
