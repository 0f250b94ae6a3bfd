"""What PyTorch's tracing gets wrong on its own: strides, random draws and lists that overlap."""

import pytest
import torch
import torch.nn.functional as F
from comparison import assert_same, check_each, check_outcome, compiled, kept_ops
from torch.utils.checkpoint import checkpoint

import opweld.torch

OWN_LAYOUTS = [
    F.logsigmoid,
    lambda x: 2**x,
    lambda x: x.roll(2, -1),
    lambda x: x // x.contiguous(),
    lambda x: x.masked_fill(x > 0, 1),
    lambda x: F.batch_norm(x, None, None, training=True),
    lambda x: x.sort().values + 1,
    lambda x: (x * 2).cumsum_(0),
    lambda x: (x * 2).tril_(),
    lambda x: x.clone().bernoulli_(0.5),
]


@pytest.mark.parametrize(
    ("x", "dynamic"),
    [
        (torch.randn(5, 7).t(), False),
        (torch.randn(5, 7).t(), True),
        (torch.randn(1, 4, 5, 3).permute(0, 3, 1, 2), False),
        (torch.randn(50, 1, 40, 45).permute(2, 0, 1, 3), False),
    ],
    ids=["transposed", "run-time sizes", "channels_last", "large"],
)
def test_results_have_eagers_strides(x, dynamic):
    def function(x):
        return [f(x) for f in OWN_LAYOUTS]

    run, report = compiled(function, fullgraph=True, dynamic=dynamic)
    results = [(torch.manual_seed(0), f(x))[1] for f in (run, function)]
    assert_same(*results, rtol=1e-5, atol=1e-4)
    assert [y.stride() for y in results[0]] == [y.stride() for y in results[1]]
    assert report.fused["aten.roll"] and report.fused["aten.cumsum"]


def test_a_program_sees_eagers_strides():
    functions = [
        lambda x: F.logsigmoid(x).view(-1),
        lambda x: x + F.logsigmoid(x).stride(0),
        lambda x: x.roll(1, 0).as_strided([9], [2]) + 1,
        lambda x: (x * 2).cumsum_(0).as_strided([9], [2]) + 1,
    ]
    check_each(functions, torch.randn(5, 7).t())


def test_asking_for_strides_changes_no_type():
    x = torch.full([3, 4], 200, dtype=torch.uint8).t()
    check_outcome(lambda x: (x * 2, x * 2.0, (x > 0) * True, (x > 0) * 1), x)


def test_a_norm_with_float32_weights_saves_float32_statistics():
    def function(x, weight):
        return torch.native_layer_norm(x, [8], weight, weight, 1e-5)

    check_outcome(function, torch.randn(3, 8).bfloat16(), torch.randn(8))


def test_an_update_with_a_factor_is_still_the_tensors_method():
    def function(x):
        y = torch.zeros(3).add_(x, alpha=2).addcmul_(x, x, value=2)
        return y * y.requires_grad + torch.addcdiv(input=x, tensor1=x, tensor2=x)

    check_outcome(function, torch.randn(3, requires_grad=True))


def test_a_false_constant_stays_false():
    def function(x):
        return (x > 0) | False, torch.where(x > 1, x < 2, False), F.pad(x > 0, (1, 1), value=False)

    assert not kept_ops(check_outcome(function, torch.randn(9)))


def test_other_backends_are_traced_as_without_opweld():
    def targets(x):
        graphs = []
        backend = torch._dynamo.backends.common.aot_autograd(
            fw_compiler=lambda graph, _: graphs.append(graph) or graph
        )
        torch.compile(lambda x: F.interpolate(x, scale_factor=2), backend=backend)(x)
        return {node.target for node in graphs[0].graph.nodes}

    x = torch.randn(1, 2, 3, 3)
    assert compiled(lambda x: F.interpolate(x, scale_factor=2))[0](x).shape == (1, 2, 6, 6)
    assert torch.ops.aten._unsafe_index.Tensor in targets(x)


def test_a_users_wrapper_around_the_backend_gets_eagers_results_too():
    def function(x, gradient):
        x.addcmul_(gradient, gradient, value=0.001)  # The square alone overflows.
        torch._dynamo.graph_break()
        return x.addcmul_(gradient, gradient, value=0.002)

    report = opweld.torch.Report()

    def wrapper(graph, inputs):
        return opweld.torch.backend(graph, inputs, options={"report": report})

    x, gradient = torch.ones(8).half(), torch.full([8], 1000.0).half()
    result = torch.compile(function, backend=wrapper)(x.clone(), gradient)
    assert torch.equal(result, function(x, gradient))
    assert len(report._graphs) == 2


class Noisy(torch.autograd.Function):
    @staticmethod
    def forward(context, x):
        context.save_for_backward(torch.rand_like(x))
        return x * 2

    @staticmethod
    def backward(context, gradient):
        return gradient * context.saved_tensors[0] + torch.rand(gradient.shape)


def drawing(x):
    torch.rand(3)
    F.dropout(x.cos(), 0.5)
    x = F.dropout(x, 0.4).sin() * torch.randn_like(x) * torch.randn_like(x)
    x = checkpoint(lambda y: F.dropout(y.sin(), 0.3).cos(), x, use_reentrant=False)
    return Noisy.apply(x) * torch.rand(x.shape) + F.dropout(x, 1.0)


@pytest.mark.parametrize("budget", [1.0, 0.3, 0.0])
def test_each_draw_happens_once_and_in_its_place(budget):
    with torch._functorch.config.patch(activation_memory_budget=budget):
        check_outcome(drawing, torch.randn(40, requires_grad=True))


def test_an_unused_draw_advances_the_generator_in_inference_too():
    check_outcome(
        lambda x: (torch.rand(3), F.dropout(x, 0.5), x * torch.rand(40))[2], torch.randn(40)
    )


def test_a_foreach_update_goes_through_its_lists_in_order():
    def function(x, y, z):
        torch._foreach_add_([x, y, x], 1.5)
        torch._foreach_mul_([x, y], [y, x])
        torch._foreach_addcmul_([z[:2], z[1:]], [x[1:], x[1:]], [y[1:], y[:2]], [2.0, 3.0])
        torch._foreach_add_(scalar=1.0, self=[y, y])
        torch._foreach_lerp_([x, x], [y, z], 0.25)
        return x + y

    check_outcome(function, *torch.randn(3, 3))


def test_a_list_may_repeat_a_tensor_in_a_later_call():
    def function(x, y):
        torch._foreach_add_([x, y], 1)

    (run, _), x, y = compiled(function), torch.zeros(3), torch.zeros(3)
    run(x, y)
    run(x, x)
    assert x.tolist() == [3] * 3 and y.tolist() == [1] * 3
