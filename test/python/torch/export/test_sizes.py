"""A call with other sizes than the examples' gives the model's result, or an error."""

import io

import pytest
import torch
from exporting import assert_runs_as, check
from torch import nn
from torch._subclasses import fake_impls
from torch.export import Dim

import opweld.torch


class Function(nn.Module):
    def __init__(self, function):
        super().__init__()
        self.function = function

    def forward(self, x):
        return self.function(x)


def test_sizes_of_one_and_zero_run_in_the_same_module():
    def model(x):
        rows, length = x.shape
        y = x.cumsum(1) * length**-0.5 if length > 1 else x
        return y[:, -1] + rows / length, x.t().reshape(-1), length + 1

    module = check(model, torch.randn(3, 4), dynamic_shapes=[{0: Dim("rows"), 1: Dim("length")}])
    for shape in (1, 1), (1, 9), (5, 1), (0, 2):
        assert_runs_as(module, model, torch.randn(shape))


def test_an_example_may_have_a_size_of_one():
    model = nn.Sequential(nn.Linear(4, 4), nn.Flatten(), nn.LayerNorm(8))
    module = check(model, torch.randn(1, 2, 4), dynamic_shapes=[{0: Dim("batch")}])
    assert_runs_as(module, model, torch.randn(5, 2, 4))


@pytest.mark.parametrize(
    ("model", "reason"),
    [
        (lambda x: x * (2 if x.shape[0] == 1 else 3), "takes another branch"),
        (lambda x: x.squeeze(0) + 1, "aten.squeeze in the model at .* gives another shape"),
    ],
)
def test_a_size_of_one_is_refused_where_the_trace_is_wrong_for_it(model, reason):
    with pytest.warns(UserWarning, match=f"when rows is 1, .*{reason}"):
        module = check(model, torch.randn(3, 2), dynamic_shapes=[{0: Dim("rows")}])
    assert_runs_as(module, model, torch.randn(2, 2))
    with pytest.raises(opweld.Error, match=f"rows (>= 2|!= 1): .*{reason}"):
        module(torch.randn(1, 2))


def test_a_branch_on_two_sizes_of_one_is_found():
    def model(x):
        return x + (1 if x.numel() == 1 else 2)

    with pytest.warns(UserWarning, match="when a is 1 and b is 1"):
        module = check(model, torch.randn(3, 2), dynamic_shapes=[{0: Dim("a"), 1: Dim("b")}])
    assert_runs_as(module, model, torch.randn(1, 2))
    with pytest.raises(opweld.Error, match="takes another branch"):
        module(torch.randn(1, 1))


def test_a_call_checks_the_declared_range():
    module = check(lambda x: -x, torch.randn(4), dynamic_shapes=[{0: Dim("n", min=2, max=6)}])
    for size, bound in (1, "n >= 2"), (7, "n <= 6"):
        with pytest.raises(opweld.Error, match=bound):
            module(torch.randn(size))


@pytest.mark.parametrize("is_saved", [False, True])
def test_a_call_checks_what_the_models_code_asked_about_a_size(is_saved):
    model = Function(lambda x: x + 1 if x.shape[0] % 2 == 0 and x.shape[0] != 6 else x)
    program = torch.export.export(model, (torch.randn(4),), dynamic_shapes=[{0: Dim.AUTO}])
    if is_saved:
        if not hasattr(program, "_guards_code"):
            pytest.skip("this release of PyTorch saves no guards")
        torch.export.save(program, file := io.BytesIO())
        program = torch.export.load(file)
    module = opweld.torch.export(program)
    assert_runs_as(module, model, torch.randn(8))
    for size in 5, 6:
        with pytest.raises(opweld.Error, match="exported for"):
            module(torch.randn(size))


@pytest.mark.parametrize("is_named", [False, True])
def test_the_last_place_of_a_fixed_cache_can_be_written(is_named):
    def model(cache, new, past):
        start = past.shape[0]
        cache[:, start : start + new.shape[1]] = new
        return cache[:, : start + new.shape[1]].sum(1), new[:, 1:]

    count, past = (Dim("count", max=8), Dim("past", max=7)) if is_named else [Dim.DYNAMIC] * 2
    examples = torch.randn(2, 8), torch.randn(2, 4), torch.ones(3)
    module = check(model, *examples, dynamic_shapes=[None, {1: count}, {0: past}])
    for count, past in (1, 7), (8, 0), (2, 1):
        assert_runs_as(module, model, torch.randn(2, 8), torch.randn(2, count), torch.ones(past))
    with pytest.raises(opweld.Error):
        module(torch.randn(2, 8), torch.randn(2, 2), torch.ones(7))


def test_derived_sizes_are_solved_and_checked():
    def model(x, y, z):
        return x + y[1:], z.view(-1, 2).sum(1)

    n, half = Dim("n"), Dim("half")
    sizes = {0: n}, {0: n + 1}, {0: 2 * half}
    module = check(model, *map(torch.randn, (3, 4, 8)), dynamic_shapes=sizes)
    assert_runs_as(module, model, *map(torch.randn, (1, 2, 2)))
    for lengths in (3, 5, 8), (3, 4, 7):
        with pytest.raises(opweld.Error):
            module(*map(torch.randn, lengths))


def test_a_branch_that_only_sizes_of_one_can_take_is_refused_at_all_of_them():
    def model(x):
        return x + (1 if x.numel() > 3 else 2)

    with pytest.warns(UserWarning, match="takes another branch"):
        module = check(model, torch.randn(3, 5), dynamic_shapes=[{0: Dim("a"), 1: Dim("b")}])
    assert_runs_as(module, model, torch.randn(1, 4))
    with pytest.raises(opweld.Error, match=r"a\*b >= 4"):
        module(torch.randn(1, 3))


def test_an_axis_that_squeeze_would_drop_is_refused():
    def model(x):
        return nn.functional.avg_pool1d(x, 4).squeeze(-1).softmax(-1)

    module = check(model, torch.randn(2, 12), dynamic_shapes=[{1: Dim("n")}])
    assert_runs_as(module, model, torch.randn(2, 8))
    with pytest.raises(opweld.Error, match="squeeze"):
        module(torch.randn(2, 7))


def test_a_length_can_be_padded_to_a_multiple():
    def model(x):
        return nn.functional.pad(x, (0, (4 - x.shape[1] % 4) % 4)).view(2, -1, 4).sum(-1)

    module = check(model, torch.randn(2, 6), dynamic_shapes=[{1: Dim("n")}])
    for length in 3, 8, 13:
        assert_runs_as(module, model, torch.randn(2, length))


needs_slice_rule = pytest.mark.skipif(
    torch.ops.aten.slice.Tensor not in fake_impls.op_implementations_dict,
    reason="this release of PyTorch guards every slice",
)


@needs_slice_rule
@pytest.mark.parametrize("example", [3, 7])
def test_a_sliding_window_takes_lengths_on_both_sides_of_its_own(example):
    def model(x):
        return x[:, -5:] * 2

    module = check(model, torch.randn(2, example), dynamic_shapes=[{1: Dim("n")}])
    for length in 1, 4, 5, 9:
        assert_runs_as(module, model, torch.randn(2, length))


@needs_slice_rule
@pytest.mark.parametrize("is_checked", [False, True])
def test_a_position_from_item_reaches_the_last_place_of_a_fixed_cache(is_checked):
    def model(cache, new, past):
        start = past.item()
        end = start + new.shape[1]
        if is_checked:
            torch._check(end <= 8)
        cache[:, start:end] = new
        return cache[:, :end].sum(1)

    examples = torch.randn(2, 8), torch.randn(2, 3), torch.tensor(2)
    module = check(model, *examples, dynamic_shapes=[None, {1: Dim("count")}, None])
    for count, past in (1, 7), (8, 0):
        assert_runs_as(module, model, torch.randn(2, 8), torch.randn(2, count), torch.tensor(past))
    with pytest.raises(opweld.Error):
        module(torch.randn(2, 8), torch.randn(2, 2), torch.tensor(7))
