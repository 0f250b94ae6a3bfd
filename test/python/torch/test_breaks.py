"""The report names the code that Dynamo leaves to eager PyTorch, and what to do."""

import inspect

import pytest
import torch
from comparison import assert_same, compiled
from torch import nn

X = torch.linspace(-1, 2, 24).view(3, 2, 4)


def report_of(function, *calls, **settings):
    run, report = compiled(function, **settings)
    for args in calls or [(X,)]:
        assert_same(run(*args), function(*args))
    return report


def line_of(function, text):
    lines, first = inspect.getsourcelines(function)
    return f"{__file__}:{first + next(k for k, line in enumerate(lines) if text in line)}"


def looping(x):
    for _ in range(3):
        x = x.sin()
        print(end="")
    return x


def branching_in_a_loop(x):
    for _ in range(3):
        if x.sum() > 0:
            x = x - 1
    return x


class Recurrent(nn.Module):
    def __init__(self):
        super().__init__()
        self.lstm = nn.LSTM(4, 4)

    def forward(self, x):
        return self.lstm(x.sin())[0].relu()


def test_an_lstm_alone_compiles_nothing():
    report = report_of(nn.LSTM(4, 4))
    assert str(report).startswith("nothing was compiled: Dynamo left it all to eager PyTorch\n")
    (found,) = report.breaks
    assert found.place == "the compiled module"
    assert "LSTM" in found.cause and "LSTMCell" in found.advice


def test_an_lstm_in_a_model_is_named_by_its_line():
    (found,) = report_of(Recurrent()).breaks
    assert found.place == line_of(Recurrent.forward, "self.lstm") and "LSTM" in found.cause


def test_a_loop_over_a_cell_is_compiled_as_advised():
    cell = nn.LSTMCell(4, 4)

    def recurrence(steps):
        state = None
        for x in steps:
            state = cell(x, state)
        return state[0]

    report = report_of(recurrence)
    assert report.fused["aten.tanh"] and not report.breaks


@pytest.mark.parametrize(
    ("function", "line", "cause"),
    [(looping, "print", "`print`"), (branching_in_a_loop, "if x", "Data-dependent branching")],
)
def test_a_break_in_a_loop_leaves_the_function_to_eager(function, line, cause):
    report = report_of(function)
    (found,) = report.breaks
    assert found.place == line_of(function, line) and cause in found.cause
    assert found.effect == f"a graph break in a loop, so {function.__name__} runs in eager"
    assert "loop's body" in found.advice
    assert not report.fused and str(found) in str(report)


def test_each_break_between_graphs_is_listed_once():
    def positive(x):
        return x[x > 0]

    def function(x):
        if x.sum() > 0:
            x = x + 1
        return positive(x) * 2

    branch, selection = report_of(function).breaks
    assert branch.place == line_of(function, "if x") and "torch.cond" in branch.advice
    assert selection.place == line_of(positive, "return")
    assert "capture_dynamic_output_shape_ops" in selection.advice


def test_a_function_that_is_compiled_in_part_says_where_that_ends():
    def function(x):
        x = x.sin().cos()
        try:
            print(end="")
        finally:
            x = x.tanh()
        return x

    report = report_of(function)
    assert set(report.fused) == {"aten.sin", "aten.cos"}
    (found,) = report.breaks
    assert "function runs in eager from here on" in found.effect and "`print`" in found.cause


def test_the_recompile_limit_names_the_guard():
    def function(x, word):
        return x + len(word)

    with torch._dynamo.config.patch(recompile_limit=2):
        (found,) = report_of(function, *[(X, "a" * k) for k in range(4)]).breaks
    assert found.place == line_of(function, "def") and "recompile limit" in found.effect
    assert "limit is 2" in found.cause and "word == 'a'" in found.cause
    assert "torch._dynamo.config.recompile_limit" in found.advice


def test_a_limit_that_others_used_up_is_not_blamed_on_the_inputs():
    def function(x):
        return x + 1

    with torch._dynamo.config.patch(recompile_limit=1):
        first, second = report_of(function), report_of(function)
    assert not first.breaks
    assert "another backend or report" in second.breaks[0].cause


def test_a_report_has_no_breaks_of_other_models():
    run, report = compiled(lambda x: x.cos())
    torch.compile(branching_in_a_loop, backend="eager")(X)
    run(X)
    other = report_of(looping)
    run(X[0])
    assert report.fused and not report.breaks and len(other.breaks) == 1


def test_an_optimizer_has_a_break_only_if_it_is_left_out():
    weight = nn.Parameter(torch.ones(3))
    weight.grad = torch.ones(3)
    step, report = compiled(torch.optim.SGD([weight]).step)
    step()
    assert report.fused and not report.breaks
    step, report = compiled(torch.optim.Adam([weight], fused=True).step)
    step()
    assert "leave out fused=True" in str(report)


def test_an_empty_report_says_whether_dynamo_came_by():
    assert str(compiled(torch.sin)[1]).startswith("no graph has been compiled yet")
    assert str(report_of(lambda x: x)).startswith("nothing was compiled: Dynamo traced no op")


def test_distributed_training_adds_no_breaks_of_its_own(monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    store = torch.distributed.HashStore()
    torch.distributed.init_process_group("gloo", store=store, rank=0, world_size=1)
    try:
        bare, recurrent = (
            report_of(nn.parallel.DistributedDataParallel(model))
            for model in (nn.Sequential(nn.Linear(4, 4), nn.ReLU()), Recurrent())
        )
    finally:
        torch.distributed.destroy_process_group()
    assert not bare.fused and "a module of your own" in str(bare)
    assert {found.place for found in recurrent.breaks} == {line_of(Recurrent.forward, "self.lstm")}


def test_a_break_that_is_an_error_stays_one():
    run, report = compiled(looping, fullgraph=True)
    with pytest.raises(torch._dynamo.exc.Unsupported, match="print"):
        run(X)
    assert not report.breaks
