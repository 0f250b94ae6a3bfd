"""What opweld cannot run stays with PyTorch, and the report says why."""

import pytest
import torch
from comparison import assert_same, check, compiled

import opweld
from opweld.torch import _backend, _table


def reasons(report):
    return dict(report.kept.keys())


def test_the_report_lists_groups_and_reasons():
    def function(x):
        for _ in range(2):
            x = x.sort().values.sin().cos().sin()
        return x.cummax(0).values, x.to(torch.complex64)

    kept = ["aten.sort", "aten.cummax", "aten._to_copy"]
    assert str(check(function, torch.randn(4, 4), kept=kept)).splitlines() == [
        "graph 1, inference: 6 ops in 2 groups from 1 module, 4 ops in PyTorch",
        "  fused   2 ×  aten.sin ×2, aten.cos",
        "  kept    2 ×  aten.sort: it is not in the op table",
        "  kept    1 ×  aten.cummax: it is not in the op table",
        "  kept    1 ×  aten._to_copy: it has a tensor of type torch.complex64",
    ]


def test_other_types_stay():
    x = torch.randn(5, dtype=torch.complex64)
    report = check(lambda x: (x * x).abs() + 1, x, kept=["aten.mul", "aten.abs"])
    assert reasons(report)["aten.mul"] == "it has a tensor of type torch.complex64"


def test_only_the_op_that_finds_a_size_in_the_data_stays():
    def function(x, limit):
        rows = x[x[:, 0] > limit]
        steps = torch.arange(rows.size(0))
        return (rows @ x.t()).relu().t() * steps, rows.sum(0) + x * (x > limit).sum().item()

    x = torch.randn(20, 3)
    with torch._dynamo.config.patch(
        capture_dynamic_output_shape_ops=True, capture_scalar_outputs=True
    ):
        run, report = compiled(function, fullgraph=True)
        # Some rows, one and none.
        for limit in (x[:, 0].median(), *x[:, 0].topk(2).values.flip(0)):
            torch.testing.assert_close(run(x, limit.clone()), function(x, limit))
    assert reasons(report) == {"aten.index": "its size depends on the contents of a tensor"}
    assert len(report._graphs) == 1


def test_two_masks_that_must_agree_are_still_compared():
    with torch._dynamo.config.patch(capture_dynamic_output_shape_ops=True):
        run = compiled(lambda x, y: x[x > 0] + y[y > 0], fullgraph=True)[0]
        assert run(torch.ones(4), torch.ones(4)).tolist() == [2] * 4
        with pytest.raises(RuntimeError):
            run(torch.ones(4), torch.arange(4.0))


def test_control_flow_and_checkpoints_run():
    def branching(x):
        return torch.cond(x.sum() > 0, torch.sin, torch.cos, (x * 2,)) + 1

    check(branching, torch.randn(5), kept=["cond"])

    def loss(x):
        inner = torch.utils.checkpoint.checkpoint(lambda y: (y @ y).tanh(), x, use_reentrant=False)
        return inner.square().sum()

    x = torch.randn(4, 4, requires_grad=True)
    assert_same(*(torch.autograd.grad(f(x), x) for f in (compiled(loss)[0], loss)))


@torch.library.custom_op("opweld_test::turned", mutates_args=())
def turned(x: torch.Tensor, rows: int) -> torch.Tensor:
    return x[:rows].t().contiguous().t().clone()


turned.register_fake(lambda x, rows: torch.empty_like(x))


def test_an_op_that_breaks_its_traced_layout_is_never_misread():
    x = torch.randn(3, 4)
    run, _ = compiled(lambda x, rows: turned(x, rows) + x, dynamic=False)
    assert_same(run(x, 3), x + x)
    with pytest.raises(RuntimeError, match=r"shape \[1, 4\], but torch.compile traced \[3, 4\]"):
        run(x, 1)


def test_an_update_shows_in_an_input_of_another_storage():
    def function(x, y):
        return x.add_(1).sum() + y * 2

    run, report = compiled(function)
    run(torch.ones(4), torch.ones(4))
    base, eager = torch.arange(6.0), torch.arange(6.0)
    # PyTorch cannot tell that two storages overlap.
    x, y = torch.from_numpy(base.numpy()[:4]), torch.from_numpy(base.numpy()[2:])
    for _ in range(2):
        assert_same((run(x, y), base), (function(eager[:4], eager[2:]), eager))
    assert "separate storage" in reasons(report)["add_"]
    assert [graph.kind for graph in report._graphs] == ["inference", "untraced"]


def test_a_launch_that_is_refused_goes_to_pytorch_and_into_the_report(monkeypatch, caplog):
    def function(x):
        return x.add_(1).sum()

    (run, report), x = compiled(function), torch.zeros(4)
    run(x)
    assert not report.kept
    monkeypatch.setattr(opweld.torch._kernels.HostKernel, "_launch", fail)
    assert [run(x).item() for _ in range(2)] == [8, 12]
    assert "out of luck" in reasons(report)["aten.sum"]
    assert set(report.kept.values()) == {1} and caplog.text.count("out of luck") == 1
    caplog.clear()


def test_a_gradient_of_a_gradient_is_refused_and_never_taken_for_zero():
    x = torch.randn(3, 3, requires_grad=True)
    y = compiled(lambda x: x.sort().values.sin().sum())[0](x)
    (gradient,) = torch.autograd.grad(y, x, create_graph=True)
    with pytest.raises(RuntimeError, match="double backward"):
        (y + gradient.square().sum()).backward()


def test_a_gradient_of_lazy_zeros_is_read_as_zeros():
    x = torch.randn(5, requires_grad=True)
    compiled(lambda x: x.sin())[0](x).sgn().sum().backward()
    assert_same(x.grad, torch.zeros(5))
    assert_same(compiled(lambda x: torch._efficientzerotensor(5) + x)[0](x), x)


def fail(*args, **options):
    raise opweld.Error("out of luck")


@pytest.mark.parametrize(
    "sabotage",
    [
        lambda patch: patch.setitem(_table.ROWS, torch.ops.aten.tanh, fail),
        lambda patch: patch.setattr(opweld, "compile", fail),
        lambda patch: patch.setattr(_backend, "lower", fail),
        lambda patch: patch.setattr(_backend, "partition", fail),
    ],
    ids=["row", "compiler", "lowering", "partitioner"],
)
def test_a_failure_in_opweld_leaves_the_model_working(sabotage, monkeypatch, caplog):
    model = torch.nn.Sequential(torch.nn.Conv2d(3, 5, 3), torch.nn.BatchNorm2d(5), torch.nn.Tanh())
    model.append(torch.nn.Flatten())
    x = torch.randn(2, 3, 7, 7, requires_grad=True)
    sabotage(monkeypatch)
    monkeypatch.setattr(opweld.torch._kernels, "_compiled", {})
    run, report = compiled(model)
    results = [run(x), model(x)]
    assert_same(*([y, *torch.autograd.grad(y.square().sum(), x)] for y in results))
    assert "out of luck" in reasons(report)["aten.tanh"]
    caplog.clear()


def test_what_aot_autograd_cannot_trace_runs_in_pytorch(caplog):
    def function(x, shape):
        return torch.igamma(shape, x) * 2

    x, shape = torch.rand(4), torch.rand(4, requires_grad=True)
    run, report = compiled(function)
    assert_same(run(x, shape), function(x, shape))
    assert reasons(report)["igamma"].startswith("tracing failed")
    assert "derivative for 'igamma: input' is not implemented" in reasons(report)["igamma"]
    caplog.clear()


def test_an_unknown_option_is_refused_by_name():
    with pytest.raises(Exception, match="unknown option 'max_autotune'"):
        torch.compile(torch.sin, backend="opweld", options={"max_autotune": True})(torch.ones(2))
