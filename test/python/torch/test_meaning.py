"""Where PyTorch's meaning is easy to miss: promotion, ties, errors, strides and aliasing."""

import copy
import math

import pytest
import torch
import torch.nn.functional as F
from comparison import assert_same, check, compiled

from opweld.torch import _dropout

NAN, INF = math.nan, math.inf


def test_types_are_promoted_as_in_eager():
    def function(half, whole, flags, wide):
        return (
            half * whole,
            half * wide,
            whole / 2,
            whole * 0.5,
            flags + flags,
            flags * 2,
            flags.sum(),
            whole.to(torch.uint8) - 3,
            whole > 2.5,
            half == 0.1,
            torch.where(flags, whole, half),
            (whole * -1.5).to(torch.int8),
        )

    half = torch.tensor([0.1, -2.0, 3.3, 7.0], dtype=torch.bfloat16)
    whole = torch.tensor([1, 2, 3, 257], dtype=torch.int32)
    check(function, half, whole, whole > 1, torch.tensor(1.1, dtype=torch.float64))


def test_each_16_bit_op_rounds_once():
    x = torch.randn(64, 300, dtype=torch.bfloat16)
    check(lambda x: (x * 0.1 * x - x) / 3, x, rtol=0, atol=0)


def test_the_indexing_of_other_decompositions_is_fused():
    check(lambda x, i: torch.ops.aten._unsafe_index(x, [i]), torch.randn(4, 2), torch.tensor([3]))


def test_gelu_uses_erf_unless_asked_for_tanh():
    x = torch.linspace(-4, 4, 101)
    check(lambda x: (F.gelu(x), F.gelu(x, approximate="tanh")), x, rtol=1e-6, atol=1e-6)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_functions_of_two_numbers_have_eagers_special_values(dtype):
    limits = torch.finfo(dtype)
    x = torch.tensor([0, -3, 4, NAN, INF, -INF, limits.max / 2, limits.tiny], dtype=dtype)
    ops = torch.hypot, torch.fmax, torch.fmin
    check(lambda x: [op(x, x[:, None]) for op in ops], x, rtol=2 * limits.eps, atol=0)


@pytest.mark.parametrize("dim", [0, 2])
def test_weight_norm_is_fused_with_its_gradients(dim):
    def function(direction, length):
        return torch._weight_norm(direction, length, dim).sin()

    shape = [3, 1, 1] if dim == 0 else [1, 1, 5]
    args = [torch.randn(sizes, requires_grad=True) for sizes in ([3, 4, 5], shape)]
    run, report = compiled(function)
    assert_same(*([y := f(*args), *torch.autograd.grad(y.sum(), args)] for f in (run, function)))
    assert not report.kept


@pytest.mark.parametrize("dynamic", [False, True])
def test_rolls_and_repeats_are_fused(dynamic):
    def function(x):
        return x.roll((-1, 7), (0, -1)) + x.roll(5), x.t().repeat(2, 1, x.size(1)) * 2

    check(function, torch.randn(3, 5), dynamic=dynamic)


def test_ties_and_nan_give_eagers_positions_and_gradients():
    def function(x):
        pooled = F.max_pool2d(x[None], 2, 1, padding=1, return_indices=True)
        return x.argmax(1), x.argmin(), *x.max(0), *pooled, x.round(), x.sign(), x.relu()

    check(function, torch.tensor([[0.5, 2.5, 2.5], [NAN, -INF, NAN], [-INF, -INF, 2.5]]))

    def loss(x):
        return x.amax() + x.max(0).values + torch.maximum(x, x.flip(0)).sum() + x.relu().sum()

    x = torch.tensor([0.0, 2.0, 2.0, 1.0], requires_grad=True)
    assert_same(*(torch.autograd.grad(f(x), x) for f in (compiled(loss)[0], loss)))


@pytest.mark.parametrize(
    ("function", "bad"),
    [
        (lambda x, i: F.embedding(i, x) * 2, 4),
        (lambda x, i: F.embedding(i, x) * 2, -1),
        (lambda x, i: x[i] * 2, -5),
        (lambda x, i: x.index_select(1, i) * 2, 3),
        (lambda x, i: x.gather(1, i[:, None]) * 2, -1),
        (lambda x, i: F.cross_entropy(x, i), 3),
        (lambda x, i: 7 // (i + 1), -1),
        (lambda x, i: F.binary_cross_entropy(i / 2, x[:, 0].sigmoid()), 3),
    ],
)
def test_a_bad_index_raises_eagers_error_and_updates_nothing(function, bad):
    def counting(x, indices, count):
        result = function(x, indices)
        count.add_(1)
        return result

    x, good, count = torch.randn(4, 3), torch.tensor([0, 2, 1, 2]), torch.zeros(())
    run, report = compiled(counting)
    assert_same(run(x, good, count), function(x, good))
    assert not report.kept
    wrong = torch.tensor([0, 2, bad, 1])
    with pytest.raises((IndexError, RuntimeError)) as expected:
        function(x, wrong)
    with pytest.raises(expected.type) as raised:
        run(x, wrong, count)
    assert str(raised.value) == str(expected.value)
    assert count == 1


LAYOUTS = {
    "channels_last": lambda x: x.contiguous(memory_format=torch.channels_last),
    "transposed": lambda x: x.transpose(0, 3),
    "sliced": lambda x: x[1:, ::2, :, 1:5],
    "expanded": lambda x: x[:, :, :1].expand(-1, -1, 3, -1),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_strided_inputs_are_read_in_place(layout):
    x = LAYOUTS[layout](torch.randn(4, 8, 5, 6))

    def function(x):
        return x.tanh() + 1, x.sum((0, 2)), x.softmax(1), F.group_norm(x, 2), x[1:, 1].exp()

    run, report = compiled(function)
    assert_same(run(x), function(x))
    with torch.profiler.profile() as profile:
        run(x)
    assert not [event.name for event in profile.events() if event.name.startswith("aten::")]
    assert not report.kept


def test_channels_last_is_computed_in_its_own_order():
    x = LAYOUTS["channels_last"](torch.randn(4, 32, 8, 8))
    report = check(lambda x: F.batch_norm(x, None, None, training=True).relu(), x)
    (module,) = report.modules
    assert module.inputs[0].shape == module.outputs[0].shape == (4, 8, 8, 32)
    assert "transpose" not in module.explain()


def test_outputs_alias_what_they_do_in_eager():
    def function(x):
        y = x * 2
        return x.t(), y, y[1:], y.clone(), x.add_(1)

    x = torch.randn(3, 4)
    check(function, x)
    view, y, part, clone, same = compiled(function)[0](x)
    assert same is x and view.data_ptr() == x.data_ptr()
    assert part.data_ptr() == y[1:].data_ptr() != clone[1:].data_ptr()


def test_updates_in_place_see_the_old_values():
    def swap(x, y):
        old = x.clone()
        x.copy_(y * 2)
        y.copy_(old.t())

    check(swap, torch.randn(9, 9), torch.randn(9, 9))
    check(lambda x: x.add_(x.flip(0) + x.t()), torch.randn(70, 70))
    check(lambda x: x[1:].mul_(2).sum(), torch.randn(5, 3), kept=["aten.slice_scatter"])
    check(lambda x: x.mul_(2), LAYOUTS["channels_last"](torch.randn(2, 3, 4, 5)))
    check(lambda x: (x.sort().values, x @ x, x.sin_()), torch.randn(4, 4), kept=["aten.sort"])


def test_a_write_to_part_of_a_result_is_fused():
    def function(x):
        y = x.cos()
        y[1:, ::2] = x[0, :3]
        y[0] *= 2
        return y

    check(function, torch.randn(4, 6))


def test_a_write_to_part_of_an_input_copies_no_more():
    def function(keys, values, new, position):
        before = keys.sum() + values[0].sum()
        keys.index_copy_(0, position, new * 2)
        values[2] = new[0].sin()
        return before, keys * values

    args = torch.randn(5, 3), torch.randn(5, 3), torch.randn(1, 3), torch.tensor([2])
    report = check(function, *args, kept=["aten.index_copy_", "aten.select_scatter"])
    assert "aten.copy_" not in report.fused

    def returning_a_copy(x, position):
        x.copy_(y := x.index_copy(0, position, x[:1] + 1))
        return y

    x = torch.randn(5, 3)
    assert compiled(returning_a_copy)[0](x, args[-1]).data_ptr() != x.data_ptr()


@pytest.mark.parametrize("padding", [None, 2])
def test_a_tied_embedding_has_eagers_gradient(padding):
    def loss(table, indices):
        return (F.embedding(indices, table, padding) @ table.t()).sin().sum()

    table, indices = torch.randn(6, 4, requires_grad=True), torch.tensor([[2, 5, 2], [5, 0, 5]])
    run, report = compiled(loss)
    assert_same(*(torch.autograd.grad(f(table, indices), table) for f in (run, loss)))
    assert not report.kept


@pytest.mark.parametrize("order", [1, -1], ids=["apart first", "overlapping first"])
def test_inputs_may_overlap_an_updated_one_differently_in_each_call(order):
    def function(x, y):
        x.mul_(2)
        return x[:2].sum() + y

    run, report = compiled(function, dynamic=False)
    for first, second in [(0, 4), (4, 0), (0, 2), (1, 2)][::order]:
        base = torch.randn(8)
        eager = base.clone()
        ours, eagers = ((x[first : first + 4], x[second : second + 4]) for x in (base, eager))
        assert_same((run(*ours), base), (function(*eagers), eager))
    assert len(report._graphs) == 3
    assert_same((run(base[::2], base[1:2]), base), (function(eager[::2], eager[1:2]), eager))


def test_inputs_that_are_only_read_may_overlap_freely():
    run, report = compiled(lambda total, x, y: total.add_(x * y))
    total, data = torch.zeros(4), torch.arange(8.0)
    for start in range(4):
        run(total, data[:4], data[start : start + 4])
    assert total.tolist() == [0, 10, 28, 54] and len(report._graphs) == 1


@pytest.mark.parametrize("pick", [lambda x: x, lambda x: x.t()[1]], ids=["whole", "view"])
def test_a_gradient_uses_the_value_from_before_an_update(pick):
    def function(weight, average):
        result = weight * (pick(average) * 2)
        average.add_(1)
        return result.sum()

    weight, average = torch.randn(3, 3, requires_grad=True), torch.randn(3, 3)
    run, _ = compiled(function)
    assert_same(*(torch.autograd.grad(f(weight, average.clone()), weight) for f in (run, function)))


def test_an_optimizer_follows_its_model_to_another_layout_and_type():
    models = [torch.nn.Conv2d(3, 4, 2, bias=False)]
    models.append(copy.deepcopy(models[0]))
    optimizers = [torch.optim.SGD(model.parameters(), 0.1) for model in models]
    steps = compiled(optimizers[0].step)[0], optimizers[1].step
    gradient = torch.randn(4, 3, 2, 2)
    for change in ({}, {"memory_format": torch.channels_last}, {"dtype": torch.float64}):
        for model, step in zip(models, steps, strict=True):
            model.to(**change)
            model.weight.grad = gradient.to(model.weight.dtype)
            step()
        assert_same(models[0].weight, models[1].weight)


def test_an_image_between_convolutions_keeps_its_aliases():
    def function(x, weight):
        y = F.conv2d(x, weight).relu()
        return y, y.detach()

    args = torch.randn(2, 3, 5, 5), torch.randn(4, 3, 2, 2)
    y, same = compiled(function)[0](*args)
    assert_same((y, same), function(*args))
    assert y.data_ptr() == same.data_ptr()


def test_autograd_notices_an_update_and_may_run_twice():
    x, weight = torch.randn(3, 3), torch.randn(3, 3, requires_grad=True)
    loss = compiled(lambda x, weight: (x @ weight).sin().sum())[0](x, weight)
    first, second = (torch.autograd.grad(loss, weight, retain_graph=True) for _ in range(2))
    assert_same(first, second)
    compiled(lambda x: x.add_(1))[0](x)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_weights_may_lie_at_any_address():
    """As they do when they are mapped from a safetensors file."""

    def function(x, y):
        return x.mul_(2).t() + y.t()

    eager = [torch.randn(2048, 4096) for _ in range(2)]
    ours = [
        torch.frombuffer(bytearray(x.nbytes + 1), dtype=x.dtype, offset=1).view_as(x).copy_(x)
        for x in eager
    ]
    assert_same((compiled(function)[0](*ours), ours), (function(*eager), eager))


@pytest.mark.parametrize("used", [0, 1, 623, 624])
@pytest.mark.parametrize("count", [2048, 2496, 5001])
def test_masks_are_drawn_as_bernoulli_draws_them(used, count):
    def after(draw):
        torch.manual_seed(used)
        torch.empty(used, dtype=torch.int32).random_()
        return draw(), torch.get_rng_state()

    assert _dropout.vectors_match_pytorch()
    expected = after(lambda: torch.empty(count, dtype=torch.bool).bernoulli_(0.3))
    assert_same(after(lambda: _dropout.draw_mask([count], [1], 0.3)), expected)


def test_a_seed_gives_eagers_dropout():
    def function(x):
        return F.dropout(F.dropout(x, 0.2).t(), 0.5)

    x, (run, report) = torch.randn(130, 20, requires_grad=True), compiled(function)
    results = [(torch.manual_seed(1), f(x))[1] for f in (run, function)]
    assert_same(*results)
    assert report.fused["aten.native_dropout"] == 2
