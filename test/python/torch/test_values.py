"""Values at which a formula that looks right differs from eager: bounds, NaN and extremes."""

import math

import pytest
import torch
import torch.nn.functional as F
from comparison import assert_same, check, check_each, check_outcome, compiled, kept_ops

NAN, INF = math.nan, math.inf
EXACT = {"rtol": 0, "atol": 0}
HALF_TYPES = [torch.bfloat16, torch.float16]

WITH_NUMBERS = [
    lambda x: x + 0.3,
    lambda x: 0.7 - x,
    lambda x: x.sub(x.detach().flip(0), alpha=0.3),
    lambda x: x * 0.3,
    lambda x: torch.mul(0.3, x),
    lambda x: x * torch.tensor(0.3),
    lambda x: torch.tensor(0.3) * x,
    lambda x: x / 0.3,
    lambda x: x % 0.3,
    lambda x: x.fmod(0.7),
    lambda x: x.div(0.03, rounding_mode="floor"),
    lambda x: x.div(0.03, rounding_mode="trunc"),
    lambda x: (30.3 // x.detach(), x.detach().div(x.detach().flip(0) / 64, rounding_mode="trunc")),
    lambda x: x.abs() ** 1.3,
    lambda x: 1.3**x,
    lambda x: x**3,
    lambda x: x.lerp(x.detach().flip(0), 0.3),
    lambda x: x.xlogy(1.03),
    lambda x: x.logit(0.3),
    lambda x: x.clamp(-0.3, 0.7),
    lambda x: F.hardtanh(x, -0.7, 0.7),
    lambda x: F.threshold(x, 0.3, 0.1),
    lambda x: F.hardshrink(x, 0.3),
    lambda x: F.softshrink(x, 0.3),
    lambda x: F.leaky_relu(x, 0.3),
    lambda x: F.huber_loss(x, x.detach().flip(0), reduction="none", delta=0.3),
    lambda x: F.dropout(x, 0.3),
]


def near_numbers(dtype):
    """In whole vectors, since eager's scalar loop rounds some products once more."""
    multiples = torch.tensor([0.1, 0.3, 0.6, 0.7, 1.4, 2.1])
    return torch.cat([multiples, -multiples, torch.randn(244)]).to(dtype)


@pytest.mark.parametrize("dtype", HALF_TYPES)
def test_a_number_beside_16_bits_is_rounded_where_eager_rounds_it(dtype):
    report = check_each(WITH_NUMBERS, near_numbers(dtype).requires_grad_(), **EXACT)
    assert kept_ops(report) == {"aten.bernoulli"}


def test_a_number_that_varies_is_rounded_likewise():
    def function(x, number):
        large, copies = x * 1000, [x * 1 for _ in range(4)]
        copies[0].addcmul_(large, large, value=number / 1000)
        copies[1].addcdiv_(x, large, value=number)
        copies[2].add_(large, alpha=number)
        torch._foreach_mul_(copies[3:], scalar=number)
        return x - number, x * number, x / number, torch.addcdiv(x, x, large, value=number), copies

    x, (run, _) = near_numbers(torch.float16), compiled(function, dynamic=True, fullgraph=True)
    for number in (0.3, 0.7):
        assert_same(run(x, number), function(x, number), **EXACT)


@pytest.mark.parametrize("dtype", HALF_TYPES)
def test_an_update_with_a_number_rounds_as_one_op(dtype):
    def function(x, y, z, large):
        torch._foreach_mul_([z], 0.3)
        x.addcmul_(large, large, value=1e-3)
        y.addcdiv_(x, large, value=0.3).add_(z, alpha=0.7)
        return torch.addcdiv(x, y, large, value=0.3)

    check(function, *(near_numbers(dtype) * scale for scale in (1, 1, 1, 1000)), **EXACT)


@pytest.mark.parametrize("dtype", HALF_TYPES)
def test_a_cast_to_16_bits_rounds_as_often_as_eagers(dtype):
    just_past_a_tie = 1 + torch.finfo(dtype).eps / 2 + 2**-40
    x = torch.full([3], just_past_a_tie, dtype=torch.float64)
    check(lambda x, k: (x.to(dtype), k.to(dtype)), x, torch.tensor([2**30 + 2**22 + 1]), **EXACT)


@pytest.mark.parametrize("length", [3, 64, 70], ids=["scalar loop", "vector loop", "both"])
def test_gradients_at_nan_are_eagers(length):
    activations = [F.elu, F.celu, F.selu, F.hardtanh, F.relu6, F.hardswish, F.hardsigmoid]
    activations += [F.hardshrink, F.softshrink, F.relu, F.leaky_relu, F.softplus, torch.logit]
    activations += [lambda x: F.smooth_l1_loss(x, torch.ones_like(x), reduction="none")]
    x = torch.tensor([NAN, -3, 3, INF, 0, -INF, 0.5] * 10)[:length]
    assert not check_each(activations, x.requires_grad_()).kept


def test_zeros_have_eagers_sign():
    def function(x):
        return [y.signbit() for y in (x % 2, x % -2, x.clamp(0, 6), x.trunc(), x.copysign(-x))]

    check(function, torch.tensor([0.0, -0.0, 2, -2, -0.5]))


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float32, torch.float64])
def test_equal_elements_have_no_variance(dtype):
    def function(x):
        normalized = F.layer_norm(x[:3], x.shape[1:])
        return *torch.var_mean(x, 1), x.std(1), x[1].std(), x.t().var(0), normalized

    values = torch.tensor([0.3, -12345.678, 1e10, torch.finfo(dtype).max / 3], dtype=dtype)
    x = values[:, None].repeat(1, 77)
    variance, mean, *zeros = compiled(function)[0](x)
    assert mean.equal(values)
    assert not any(y.any() for y in (variance, *zeros))


@pytest.mark.parametrize("scale", [1e-30, 1e30])
def test_a_deviation_has_the_whole_range_of_float32(scale):
    x = torch.randn(5, 40) * scale
    check(lambda x: (x.std(1), x.std(), torch.std_mean(x, 0)[0]), x, rtol=1e-6, atol=0)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_logarithms_and_powers_are_exact_where_they_can_be(dtype):
    k = torch.arange(11, dtype=dtype)

    def function(k, tens, twos):
        return tens.log10(), twos.log2() / 9, 10**k, (9 * k).exp2(), (3 * k).hypot(4 * k)

    tens, twos = (torch.tensor([float(b**n) for n in range(11)], dtype=dtype) for b in (10, 512))
    assert_same(compiled(function)[0](k, tens, twos), (k, k, tens, twos, 5 * k), **EXACT)


MODES = {
    1: ["nearest", "linear"],
    2: ["nearest", "nearest-exact", "bilinear", "bicubic"],
    3: ["nearest-exact", "trilinear"],
}


@pytest.mark.parametrize("rank", MODES)
def test_interpolate_takes_eagers_pixels(rank):
    def function(x):
        scales = [0.7, 1.1, 2.1, 2.5] if rank < 3 else [1.1]
        resized = [F.interpolate(x, None, scale, mode) for mode in MODES[rank] for scale in scales]
        return resized, F.interpolate(x, [7, 1, 4][:rank], None, MODES[rank][-1], True)

    x = torch.randn([2, 3, 4, 9, 5][: 2 + rank], requires_grad=True)
    report = check_outcome(function, x, rtol=1e-5, atol=1e-5)
    assert all("nearest" in op for op in kept_ops(report))
    assert any("nearest" in op for op in report.fused)


def test_a_likelihoods_gradient_is_zero_for_the_other_classes_whatever_their_weights():
    def function(x):
        labels, weights = torch.tensor([0, 2, -100]), torch.tensor([2, INF, NAN])
        return F.nll_loss(x, labels, weights, reduction="none")

    report = check_outcome(function, torch.randn(3, 3, requires_grad=True))
    assert "aten.nll_loss_backward" in report.fused


def test_a_deviation_whose_sum_overflows_has_eagers_value_and_gradient():
    check_outcome(torch.std, torch.tensor([3e38, 3e38, 1, 2], requires_grad=True))


def test_an_infinite_pixel_reaches_the_results_that_it_reaches_in_eager():
    """Result 14 of 29 lies on pixel 4 of 9, or with one rounding less just before it."""
    for pixel in (3, 5):
        x = torch.randn(1, 1, 9).index_fill(2, torch.tensor(pixel), INF)
        check_outcome(lambda x: F.interpolate(x, 29, mode="linear"), x)


def test_the_ops_that_are_traced_whole_train_with_run_time_sizes():
    def function(x):
        labels = (x[:, 0, 0] > 0).long()
        images = [(x[:, :, 0], "linear"), (x[:, :, 0], "nearest"), (x[None], "trilinear")]
        images += [(x[None], "nearest-exact"), (x, "bilinear"), (x, "bicubic"), (x, "nearest")]
        return (
            [F.interpolate(image, scale_factor=2, mode=mode) for image, mode in images],
            F.hardshrink(x) + F.softshrink(x),
            F.multi_margin_loss(x[:, 0, 0], labels[:, 0]),
            F.multilabel_margin_loss(x[:, 0, 0], labels),
            x.prod(1),
        )

    x = torch.randn(2, 3, 4, 5, requires_grad=True)
    report = check_outcome(function, x, dynamic=True, rtol=1e-4, atol=1e-4)
    assert [graph.kind for graph in report._graphs] == ["forward", "backward"]


def test_a_product_has_eagers_gradient():
    x = torch.tensor([[2, 3, 4], [INF, 1, 2], [NAN, 1, 2]], requires_grad=True)
    check_each([lambda x: x.prod(1), torch.prod, lambda x: (x - 2).prod(0, True)], x)
    check_outcome(torch.func.grad(torch.prod), torch.randn(4))


def test_interpolate_takes_run_time_sizes():
    def function(x):
        return F.interpolate(x, scale_factor=2), F.interpolate(x, x.shape[:2], mode="bilinear")

    run, report = compiled(function, dynamic=True)
    for shape in [(2, 3, 4, 5), (6, 5, 6, 2)]:
        x = torch.randn(shape)
        assert_same(run(x), function(x))
    assert not report.kept and len(report._graphs) == 1
