"""What cannot be exported is listed at once, and a bad call is an error."""

import inspect
from collections import OrderedDict

import pytest
import torch
from exporting import check
from torch import nn

import opweld.torch


class Awkward(nn.Module):
    def forward(self, x):
        y = torch.linalg.det(x) + x.sin()
        return y.nonzero().sum() + torch.special.i0(y)


def refusal(model, *inputs):
    with pytest.raises(opweld.UnsupportedError) as error:
        opweld.torch.export(model, inputs)
    return str(error.value)


def test_every_missing_op_is_listed_with_its_module_and_line():
    model = nn.Sequential(OrderedDict(first=Awkward(), act=nn.ReLU(), second=Awkward()))
    heading, *lines = refusal(model, torch.randn(3, 3)).splitlines()
    start = inspect.getsourcelines(Awkward.forward)[1]
    assert heading == "6 ops cannot be exported:"
    assert [line.partition(": ")[0].strip() for line in lines] == [
        f"aten.{op} in {path} at {__file__}:{start + line}"
        for path in ("first", "second")
        for op, line in (("linalg_det", 1), ("nonzero", 2), ("special_i0", 2))
    ]


def test_an_op_whose_result_is_unused_does_not_count():
    check(lambda x: (torch.linalg.det(x), x + 1)[1], torch.randn(3, 3))


def test_training_mode_is_refused_with_advice():
    model = nn.Sequential(nn.Dropout(), nn.BatchNorm1d(4))
    text = refusal(model, torch.randn(3, 4))
    assert (
        "aten.dropout in 0" in text and "random numbers; for a dropout, call model.eval()" in text
    )
    assert "it updates 1.running_mean" in text and "it updates 1.num_batches_tracked" in text
    assert model[1].num_batches_tracked == 0


@pytest.mark.filterwarnings("ignore:The tensor attribute")
@pytest.mark.parametrize("is_buffer", [False, True])
def test_state_that_a_layer_assigns_anew_is_refused(is_buffer):
    class Counter(nn.Module):
        def __init__(self):
            super().__init__()
            self.count = nn.Buffer(torch.zeros(1)) if is_buffer else torch.zeros(1)

        def forward(self, x):
            self.count = self.count + 1
            return x + self.count

    # Older releases of PyTorch refuse the attribute themselves.
    with pytest.raises((opweld.UnsupportedError, ValueError), match=r"0\.count"):
        opweld.torch.export(nn.Sequential(Counter()), (torch.ones(2),))


def test_an_attribute_that_a_call_sets_is_refused_only_if_it_changes_the_next_result():
    class Counter(nn.Module):
        def __init__(self, weight):
            super().__init__()
            self.calls, self.weight = 0, weight

        def forward(self, x):
            self.calls += 1
            return x + self.calls * self.weight

    model = Counter(1)
    assert "assigns to calls" in refusal(model, torch.ones(2)) and model.calls == 0
    check(Counter(0), torch.ones(2))


def test_a_branch_on_data_is_refused_with_its_place():
    class Branch(nn.Module):
        def forward(self, x):
            return x if x.sum() > 0 else -x

    assert f"in 1 at {__file__}:" in refusal(nn.Sequential(nn.ReLU(), Branch()), torch.randn(3))


def test_an_index_out_of_range_fails_the_call_and_names_the_layer():
    model = nn.Sequential(OrderedDict(words=nn.Embedding(5, 4)))
    module = check(model, torch.tensor([0, 4]))
    for index in -1, 5:
        with pytest.raises(opweld.Error, match="words.*out of range"):
            module(torch.tensor([0, index]))


def test_an_assertion_of_the_model_fails_the_call():
    def model(x):
        torch._assert_async((x > 0).all(), "x must be positive")
        return x.log()

    with pytest.raises(opweld.Error, match="x must be positive"):
        check(model, torch.ones(3))(torch.zeros(3))
