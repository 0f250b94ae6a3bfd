"""How ops are grouped, what is compiled, and when memory is freed."""

import json
import weakref
from pathlib import Path

import pytest
import torch
import torch.nn.functional as F
from comparison import assert_same, check, compiled
from torch.utils._pytree import tree_leaves
from torch.utils.checkpoint import checkpoint

import opweld
from opweld.torch._program import Program


def groups(report):
    return [ops for graph in report._graphs for ops, _ in graph.groups]


def test_equal_layers_compile_once(mm_in_pytorch):
    def function(x, weights):
        for weight in weights:
            x = F.layer_norm(F.gelu(x @ weight), [8])
        return x

    # Near the identity, since five random layers would amplify the last bit a hundredfold.
    weights = torch.eye(8) + torch.randn(5, 8, 8) / 8
    report = check(function, torch.randn(4, 8), list(weights), kept=["aten.mm"])
    assert (len(groups(report)), len(report.modules)) == (5, 1)


def test_a_chain_waits_for_an_unrelated_op(mm_in_pytorch):
    def function(x, y):
        return (x @ x).sin() * (y.cos() @ y)

    report = check(function, torch.randn(4, 4), torch.randn(4, 4), kept=["aten.mm"])
    assert groups(report) == [("aten.cos",), ("aten.sin", "aten.mul")]


def test_a_later_reduction_joins_the_group_that_makes_its_operand(mm_in_pytorch):
    def function(x):
        y = x.sin()
        return (y @ y).t() @ y, y.sum(0)

    assert groups(check(function, torch.randn(4, 4), kept=["aten.mm"])) == [
        ("aten.sin", "aten.sum")
    ]


def test_the_gates_of_a_recurrent_cell_are_one_group(mm_in_pytorch):
    cell = torch.nn.GRUCell(3, 4, bias=False).requires_grad_(False)
    report = check(cell, torch.randn(2, 3), kept=["aten.mm"])
    assert [ops.count("aten.sigmoid") for ops in groups(report) if "aten.tanh" in ops] == [2]


class LiveResults:
    """The most results of an op that hold memory at once. Of several, it follows the last.

    It takes the op's place in the graphs, as older releases compile nothing under a dispatch mode.
    """

    def __init__(self, op, monkeypatch):
        self.op, self.storages, self.most = op, [], 0
        constant = Program._constant
        monkeypatch.setattr(
            Program, "_constant", lambda program, x: constant(program, self if x is op else x)
        )

    def __call__(self, *args, **kwargs):
        result = self.op(*args, **kwargs)
        self.storages.append(weakref.ref(tree_leaves(result)[-1].untyped_storage()))
        self.most = max(self.most, sum(x() is not None for x in self.storages))
        return result


def test_a_long_sum_does_not_keep_its_terms(mm_in_pytorch, monkeypatch):
    def function(xs):
        return sum(x @ x for x in xs)

    xs, (run, _) = torch.randn(30, 4, 4), compiled(function)
    live = LiveResults(torch.ops.aten.mm.default, monkeypatch)
    result = run(xs)
    assert_same(result, function(xs))
    assert len(live.storages) == 30 and live.most <= 5
    # The sum was made in the memory of a term.
    assert any(x() is result.untyped_storage() for x in live.storages)


def test_a_checkpoint_frees_and_reports_its_dropout(monkeypatch):
    def function(x):
        for _ in range(4):
            x = checkpoint(lambda y: F.dropout(y @ y).tanh(), x, use_reentrant=False)
        return x

    x, (run, report) = torch.randn(4, 4, requires_grad=True), compiled(function)
    live = LiveResults(torch.ops.higher_order.run_and_save_rng_state, monkeypatch)
    assert_same(*((torch.manual_seed(1), f(x))[1] for f in (run, function)))
    assert (
        report.kept["run_and_save_rng_state", "random numbers come from PyTorch's generator"] == 4
    )
    assert len(live.storages) == 4 and live.most == 1


def test_an_operand_that_is_still_needed_is_not_overwritten(mm_in_pytorch):
    def function(x):
        y, z = x @ x, x @ x.t()
        return y.sin() @ y, z.view(torch.int32), z + 1

    check(function, torch.randn(6, 6), kept=["aten.mm", "aten.view"])


@pytest.mark.parametrize("foreach", [False, True])
@pytest.mark.parametrize(
    "make",
    [
        lambda xs, foreach: torch.optim.AdamW(xs, 0.1, foreach=foreach),
        lambda xs, foreach: torch.optim.SGD(xs, 0.1, 0.9, weight_decay=0.1, foreach=foreach),
    ],
    ids=["AdamW", "SGD"],
)
def test_an_optimizer_step_is_one_module_without_outputs(make, foreach):
    ours = [torch.randn(shape) for shape in ([30, 7], [7], [30, 7], [])]
    eagers = [x.clone() for x in ours]
    optimizers = make(ours, foreach), make(eagers, foreach)
    step, report = compiled(optimizers[0].step)
    for _ in range(4):
        for x, y in zip(ours, eagers, strict=True):
            x.grad = y.grad = torch.randn_like(x)
        step()
        optimizers[1].step()
    assert_same(ours, eagers)
    assert not report.kept
    assert not report.modules[-1].outputs
    assert len(report._graphs[-1].groups) == 1


def test_gradients_are_clipped_in_opweld():
    def clip(gradients):
        norm = torch.stack(torch._foreach_norm(gradients)).norm()
        torch._foreach_mul_(gradients, (1 / norm).clamp(max=1))

    check(clip, [torch.randn(40, 3), torch.randn(5)])


def test_dynamic_sizes_compile_nothing_new():
    def function(x, past):
        joined = torch.cat([past, x], 1)[:, 1:]
        halves = F.pad(joined, (0, 0, 0, joined.size(1) % 2)).unflatten(1, (-1, 2))
        positions = torch.arange(x.size(1))[:, None] / x.size(1) ** 0.5
        return halves.var(1).softmax(-1), (x + positions).flatten(0, 1).mean(0), x.flip(1)[:, -1]

    run, report = compiled(function, dynamic=True)
    counts = set()
    for batch, length, past in [(3, 7, 5), (2, 11, 9), (9, 4, 6)]:
        args = torch.randn(batch, length, 16)[..., ::2], torch.randn(batch, past, 8)
        assert_same(run(*args), function(*args))
        counts.add(len(report.modules))
    assert len(counts) == 1 and not report.kept


def test_launches_start_no_threads_of_their_own():
    x, (run, _) = torch.randn(1024, 1024), compiled(lambda x: x.softmax(1))
    x.softmax(1)
    run(x)
    names = [path.read_text() for path in Path("/proc/self/task").glob("*/comm")]
    assert opweld._native.has_openmp()
    assert not [name for name in names if name.startswith("opweld")]


def test_a_stencil_of_run_time_size_is_one_kernel_on_one_tensor():
    def step(u):
        return u[1:] - u[:-1] + u.roll((1, -1), (0, 1))[1:]

    run, report = compiled(step, dynamic=True)
    for side in 70, 2:
        u = torch.randn(side, side)
        assert_same(run(u), step(u))
    ((_, module),) = report._graphs[0].groups
    (kernel,) = json.loads(module.explain("json"))["kernels"]
    assert kernel["schedule"] == "partition"
    assert sum(len(x.shape) == 2 for x in module.inputs) == 1


def test_a_result_in_huge_pages_is_an_ordinary_tensor():
    x = torch.randn(3000)
    run, _ = compiled(lambda x: x[:, None] - x)
    assert torch.equal(run(x)[::499], x[::499, None] - x)
