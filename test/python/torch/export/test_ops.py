"""The graph that PyTorch exports has composite ops, views and writes, all with eager's meaning."""

import pytest
import torch
from exporting import assert_runs_as, check
from torch import nn
from torch.nn import functional as F
from torch.utils import _pytree as pytree

VIEWS = {
    "slice": lambda x: x[1:, ::2],
    "select": lambda x: x[:, -1],
    "transpose": lambda x: x.transpose(0, 2)[1:],
    "permute": lambda x: x.permute(1, -1, 0)[0],
    "flatten": lambda x: x.flatten(1)[:, 3:9],
    "chunk": lambda x: x.chunk(2, -1)[1],
    "unbind": lambda x: x.unbind(1)[2],
    "diagonal": lambda x: x.diagonal(1, 2, 1),
    "unfold": lambda x: x.unfold(2, 2, 3),
    "same type": lambda x: x.float().contiguous(),
    "dropout": lambda x: F.dropout(x, training=False),
    "copied by reshape": lambda x: x.transpose(0, 1).reshape(-1),
    "copied by contiguous": lambda x: x.mT.contiguous(),
    "view of a transpose": lambda x: x.mT.mT.reshape(-1),
}


def test_a_write_shows_in_all_that_shares_its_memory_and_nowhere_else():
    def model(*tensors):
        results = []
        for x, view_of in zip(tensors, VIEWS.values(), strict=True):
            before, earlier, view = x + 0, x[1], view_of(x)
            view.mul_(2).add_(torch.arange(view.shape[-1]))
            x += 1
            results += [before, earlier * 1, view * 1]
        return results

    check(model, *(torch.randn(3, 4, 6) for _ in VIEWS))


def test_ops_in_place_keep_the_type_and_shape_of_their_target():
    def model(x, counts, index):
        y = x.clone()
        y[y < 0] = 0.5
        y[0], y[:, 1] = 3, counts[:3]
        y[index] += x[:2]
        counts &= 6
        counts.index_add_(0, index, index)
        torch.mul(x, 2, out=x)
        z = y.half().add_(x).unsqueeze_(0).transpose_(0, 1)
        return y.pow_(2).masked_fill_(x > 1, -1), z

    check(model, torch.randn(3, 4), torch.arange(4), torch.tensor([2, 0]))


def test_regions_of_autocast_and_no_grad_are_inlined():
    def model(x, w):
        with torch.autocast("cpu"):
            low = x @ w
            with torch.autocast("cpu", enabled=False), torch.enable_grad():
                high = x @ w
        return low, high

    check(model, torch.randn(3, 4), torch.randn(4, 5))


def test_cond_computes_both_branches_but_checks_only_the_one_taken():
    def model(x, index):
        return torch.cond(index.max() < 3, lambda: x[index] * 2, lambda: x[:2] + 1)

    x = torch.randn(3)
    module = check(model, x, torch.tensor([2, 0]))
    torch.testing.assert_close(module(x, torch.tensor([7, 0]))[0], x[:2] + 1)


def test_a_number_that_is_read_from_a_tensor_can_be_an_operand():
    def model(x, n):
        return x * x.max().item() + (n.sum().item() + 1)

    module = check(model, torch.randn(3), torch.tensor([2, 3]))
    assert_runs_as(module, model, torch.randn(3), torch.tensor([-9, 1]))


def test_sorting_keeps_the_order_of_ties_and_puts_nan_above_infinity():
    def model(x, n):
        orders = [y.sort(dim=0, descending=d, stable=True) for y in (x, n) for d in (False, True)]
        return [order.indices for order in orders], n.sort().values, x[:3].topk(2, largest=False)

    x = torch.tensor([2, -1, 0.5, torch.nan, torch.inf, 2, 0.0, -0.0, -torch.inf])
    check(model, x, torch.tensor([3, -(2**63), 3, 2**63 - 1, 2**63 - 2]))


def test_scatters_that_accumulate_count_every_equal_index():
    def model(x, rows, places):
        kinds = [(kind, k % 2 == 0) for k, kind in enumerate(["prod", "amax", "amin", "mean"])]
        return (
            x.index_add(0, rows, x, alpha=2),
            x.scatter_add(1, places, x),
            x.index_put((rows, rows), x[:, 0], accumulate=True),
            x.index_put((rows,), x[0], accumulate=True),
            [x.scatter_reduce(0, places, x, kind, include_self=has) for kind, has in kinds],
        )

    check(model, torch.randn(3, 4), torch.tensor([2, 0, 2]), torch.tensor([[1, 1, 0], [1, 2, 2]]))


def test_searches_distances_and_bags():
    def model(x, bounds, indices, offsets):
        return (
            [torch.searchsorted(bounds, x.round(), right=right) for right in (False, True)],
            [torch.cdist(x, x[:2] + 1, p) for p in (0, 1, 2, 3, torch.inf)],
            x.kthvalue(2, 0),
            F.embedding_bag(indices, x, offsets, padding_idx=1),
            F.embedding_bag(indices, x, offsets, mode="sum", per_sample_weights=bounds),
        )

    bounds, indices = torch.tensor([-1.0, 0, 0, 1, 2]), torch.tensor([2, 1, 0, 2, 2])
    check(model, torch.randn(3, 4) * 2, bounds, indices, torch.tensor([0, 3, 3]))


def test_a_batch_norm_costs_one_step_for_each_element():
    model = nn.BatchNorm2d(4)
    model(torch.randn(8, 4, 3, 3) * 3 + 1)
    nn.init.normal_(model.weight)
    module = check(model.eval(), torch.randn(2, 4, 3, 3))
    assert "1 kernel in 1 launch" in module.explain()


@pytest.mark.parametrize(
    ("make", "shape"),
    [
        (lambda: nn.LSTM(4, 4, bidirectional=True), (2, 2, 4)),
        (lambda: nn.GRU(4, 4), (2, 2, 4)),
        (lambda: nn.TransformerEncoderLayer(4, 2, 8, batch_first=True), (2, 3, 4)),
        (lambda: nn.Sequential(nn.Conv2d(2, 4, 3), nn.Upsample(scale_factor=2)), (1, 2, 4, 4)),
    ],
    ids=["lstm", "gru", "encoder", "upsample"],
)
def test_pytorchs_own_layers(make, shape):
    model = make().eval()
    # PyTorch 2.8 traces an LSTM's states with a further axis.
    model.register_forward_hook(lambda *call: [x.flatten() for x in pytree.tree_leaves(call[2])])
    check(model, torch.randn(shape))


def test_running_products_and_extremes_of_any_length():
    def model(x):
        products = x.cumprod(1), x.cumprod(0), (x > 0).cumprod(1)
        return products, x.cummax(1), x.cummin(0), x.logcumsumexp(1)

    module = check(model, torch.randn(3, 5), dynamic_shapes=[{1: torch.export.Dim("n")}])
    inf, nan = torch.inf, torch.nan
    x = torch.tensor([[2, -3, 0, inf], [-inf, -inf, 5, 5], [1, -2, nan, 1]])
    torch.testing.assert_close(list(module(x)), pytree.tree_leaves(model(x)), equal_nan=True)


def test_as_strided_reads_and_writes_its_operands_memory():
    def model(x):
        x.as_strided((3,), (6,)).mul_(2)
        return x.as_strided((3, 4, 2), (5, 1, 1)), x.t().as_strided((2, 2), (1, 2), 1)

    check(model, torch.randn(3, 5))


def test_complex_numbers_rotate_pairs_and_share_their_memory():
    class Rotary(nn.Module):
        def __init__(self):
            super().__init__()
            self.turns = torch.polar(torch.ones(8, 2), torch.randn(8, 2))

        def forward(self, x):
            z = torch.view_as_complex(x.unflatten(-1, (2, 2)))
            later = z[1:].conj()
            x.mul_(2)
            torch.view_as_real(z)[0] += 1
            turned = z * self.turns[: x.shape[0]] + torch.exp(1j * x[:, :2])
            return torch.view_as_real(turned).flatten(1), later.angle()

    model = Rotary()
    module = check(model, torch.randn(5, 4), dynamic_shapes=[{0: torch.export.Dim("n")}])
    assert_runs_as(module, model, torch.randn(8, 4))
