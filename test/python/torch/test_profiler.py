import torch
import torch.nn.functional as F
from comparison import assert_same, compiled


def test_the_profiler_shows_each_launch_with_its_ops():
    def function(x):
        return (F.dropout(x.sin().sin()) @ x).softmax(1)

    def step():
        torch.manual_seed(1)
        y = run(x)
        return y, torch.autograd.grad(y, x, torch.ones_like(y))

    x, (run, report) = torch.randn(8, 8, requires_grad=True), compiled(function)
    expected = step()
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
        assert_same(step(), expected)
    names = [event.name for event in profile.events() if event.name.startswith("opweld")]
    groups = [name for name in names if name != "opweld: aten.bernoulli"]
    assert groups[0] == "opweld: aten.sin, aten.native_dropout, aten.mm, aten._softmax"
    assert len(groups) == sum(len(graph.groups) for graph in report._graphs)
    assert any("aten._softmax_backward_data" in name for name in groups)
