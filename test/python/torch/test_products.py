"""Products, convolutions, attention and pooling, with their gradients."""

import math

import pytest
import torch
import torch.nn.functional as F
from comparison import assert_same, check, check_each, check_outcome, compiled, outcome

# Sums of some tens of products near 1, which eager adds in another order.
SUMS = {"rtol": 1e-5, "atol": 2e-5}


def leaves(*shapes, dtype=torch.float32):
    return [torch.randn(shape, dtype=dtype, requires_grad=True) for shape in shapes]


def check_fused(functions, *args, **options):
    report = check_each(functions, *args, **(SUMS | options))
    assert not report.kept, str(report)
    return report


def test_products_of_every_rank():
    functions = [
        lambda a, b, c: a[0] @ b[0] + c,
        lambda a, b, c: torch.addmm(c, a[1], b[0], beta=0.5, alpha=-2),
        lambda a, b, c: torch.baddbmm(c, a, b),
        lambda a, b, c: torch.addbmm(c, a, b),
        lambda a, b, c: F.linear(a, b[0].t(), c),
        lambda a, b, c: (b[0] @ c) @ a[0, 0] + torch.addmv(a[0, 1], b[1], c),
    ]
    check_fused(functions, *leaves((2, 3, 7), (2, 7, 5), (5,)))


def test_a_beta_of_zero_hides_nan_and_an_empty_sum_is_zero():
    def function(x, a):
        return torch.addmm(x, a, a, beta=0), a[:, :0] @ a[:0], a.long() @ a.long()

    check(function, torch.full((3, 3), math.nan), 9 * torch.randn(3, 3))


def test_16_bit_products_are_summed_in_float32_and_rounded_once():
    x, weight, bias = (torch.randint(-8, 9, n).bfloat16() for n in [(4, 600), (5, 600), (5,)])
    exact = F.linear(x.double(), weight.double(), bias.double()).bfloat16()
    assert compiled(F.linear)[0](x, weight, bias).equal(exact)


@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last])
def test_convolutions_and_their_gradients(layout):
    functions = [
        lambda x, w, b: F.conv2d(x, w, b, stride=(2, 3), padding=1),
        lambda x, w, b: F.conv2d(x, w[:, :2], b, dilation=2, groups=2).relu(),
        lambda x, w, b: F.conv_transpose2d(x, w[:, :2], b, 2, 1, 1, groups=2),
    ]
    x, w, b = leaves((2, 4, 8, 9), (4, 4, 3, 2), (4,))
    check_fused(functions, x.contiguous(memory_format=layout), w, b)


def test_convolutions_over_one_and_three_axes():
    functions = [
        lambda x, w: F.conv3d(x, w, stride=2, padding=(1, 0, 1)),
        lambda x, w: F.conv1d(x.flatten(2), w[:, :1].flatten(2), groups=2),
    ]
    check_fused(functions, *leaves((1, 2, 4, 5, 3), (2, 2, 2, 1, 3)))


def test_images_of_any_size_share_their_modules():
    model = torch.nn.Sequential(
        torch.nn.Conv2d(2, 4, 3, 2, 1), torch.nn.AvgPool2d(2), torch.nn.AdaptiveAvgPool2d(2)
    )
    (run, report), counts = compiled(model, dynamic=True), set()
    for shape in [(3, 2, 13, 10), (4, 2, 12, 15)]:
        images = leaves(shape)
        assert_same(outcome(run, images), outcome(model, images), **SUMS)
        counts.add(len(report.modules))
    assert len(counts) == 1 and not report.kept


def test_pooling_and_its_gradients():
    functions = [
        lambda x: F.max_pool2d(x, 3, 2, 1, ceil_mode=True, return_indices=True),
        lambda x: F.max_pool2d(x, 6, 1, 3, return_indices=True),
        lambda x: F.adaptive_max_pool2d(x, (3, 4), return_indices=True),
        lambda x: F.avg_pool2d(x, 3, 2, 1, ceil_mode=True, count_include_pad=False),
        lambda x: F.avg_pool3d(x[None], 2, (1, 3, 2), divisor_override=-3),
        lambda x: F.adaptive_avg_pool2d(x, (3, 11)),
    ]
    # With ties.
    check_fused(functions, torch.randint(9, (2, 3, 8, 7)).float().requires_grad_())


def test_padding_upsampling_and_embeddings_have_gradients():
    tokens = torch.tensor([[1, 4, 1], [0, 2, 1]])
    functions = [
        lambda x: F.pad(x, (2, 1, 0, 3), "reflect") + F.pad(x, (3, 0, 1, 2), "replicate"),
        lambda x: F.interpolate(x, scale_factor=2) + F.interpolate(x, (12, 8), mode="bilinear"),
        lambda x: F.embedding(tokens, x[0, 0], padding_idx=2),
        lambda x: F.embedding(tokens, x[0, 0], scale_grad_by_freq=True) @ x[0, 0].t(),
    ]
    check_fused(functions, *leaves((1, 2, 6, 4)))


def has_flash_for_shared_heads():
    """PyTorch 2.8 takes such attention apart before a backend sees it."""
    queries, keys = torch.ones(1, 4, 8, 16), torch.ones(1, 2, 8, 16)
    return torch._fused_sdp_choice(queries, keys, keys, enable_gqa=True) != 0


def test_attention_with_masks_and_shared_heads():
    is_seen = torch.rand(2, 1, 5, 7) < 0.6
    is_seen[1, 0, 2] = False
    bias = torch.randn(4, 5, 7).masked_fill(~is_seen[1], -math.inf)[None]
    attend = F.scaled_dot_product_attention
    functions = [
        lambda q, k, v: attend(q, k, v, is_seen, scale=0.3),
        lambda q, k, v: attend(q, k[:, :2], v[:, :2], bias, enable_gqa=True),
        lambda q, k, v: attend(q, k[:, :1], v[:, :1], is_causal=True, enable_gqa=True),
    ]
    report = check_fused(functions, *leaves((2, 4, 5, 8), (2, 4, 7, 8), (2, 4, 7, 8)))
    count = report.fused["aten._scaled_dot_product_flash_attention_for_cpu_backward"]
    assert count == (3 if has_flash_for_shared_heads() else 1)


def test_attention_never_stores_the_square_of_a_long_sequence():
    def function(q, k, v):
        return F.scaled_dot_product_attention(q, k, v, is_causal=True, enable_gqa=True)

    length, counts = 1024, (4, 2, 2) if has_flash_for_shared_heads() else (4, 4, 4)
    args = [x.transpose(1, 2) for x in leaves(*((1, length, heads, 16) for heads in counts))]
    report = check_outcome(function, *args, **SUMS)
    assert len(report.modules) == 2
    assert all(x._loaded.bind_symbols([]).workspace_bytes < length**2 for x in report.modules)


def test_keys_that_are_masked_at_the_end_change_no_bit():
    run = torch.compile(F.scaled_dot_product_attention, backend="opweld", dynamic=False)
    q, k, v = torch.randn(3, 2, 2, 300, 16)
    alone = run(q[:1, :, :9], k[:1, :, :41], v[:1, :, :41])
    is_seen = torch.arange(300) < torch.tensor([41, 300]).view(2, 1, 1, 1)
    assert run(q, k, v, is_seen)[:1, :, :9].equal(alone)


@pytest.mark.parametrize("dtype", [torch.uint8, torch.int64])
def test_bitwise_ops_and_shifts(dtype):
    def function(x, y):
        return x & y | 5 ^ ~x, x << y, x >> y, x >> 3, 1 << y

    check(function, torch.randint(-99, 99, (80,)).to(dtype), torch.arange(-4, 76).to(dtype))


@pytest.mark.parametrize("is_norm_first", [False, True])
def test_the_fast_paths_of_pytorchs_own_layers(is_norm_first):
    layer = torch.nn.TransformerEncoderLayer(
        8, 2, 16, 0.0, "gelu" if is_norm_first else "relu", 1e-3, True, is_norm_first
    ).eval()
    is_padding, is_later = torch.arange(5) >= torch.tensor([[3], [5]]), torch.ones(5, 5).triu(1) > 0

    def function(x):
        y, weights = layer.self_attn(x, x, x, is_padding, not is_norm_first)
        return y, weights, layer(x, is_later if is_norm_first else None, is_padding)

    with torch.no_grad():
        report = check(function, torch.randn(2, 5, 8), **SUMS)
    assert {"aten._transformer_encoder_layer_fwd"} <= report.fused.keys()


def test_the_gradients_of_indexing_add_up_repeated_indices():
    rows, places = torch.tensor([3, 0, 3, -1]), torch.randint(4, (3, 7))
    functions = [
        lambda x: x[rows] + x[rows, rows.flip(0)][:, None],
        lambda x: x.index_select(1, places[0]),
        lambda x: x.gather(1, places),
        lambda x: x.index_add(0, rows % 5, x[:4], alpha=2),
    ]
    check_fused(functions, *leaves((5, 4)))


def test_a_sum_into_an_input_is_made_once_even_if_its_group_runs_again():
    def function(counts, indices, x):
        counts.index_put_((indices,), torch.ones(3), accumulate=True)
        # PyTorch takes over where a sum overflows float32.
        return x.std()

    args = torch.zeros(4), torch.tensor([1, 1, 2]), torch.full((9,), 3e38)
    check(function, *args, kept=["aten.index_put_"])
