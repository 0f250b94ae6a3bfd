"""CUDA tensors. Without a GPU, the same path runs the GPU kernels in the simulator."""

import contextlib
import types

import pytest
import torch
import torch.nn.functional as F
from comparison import assert_same, check, compiled
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.fx.experimental.proxy_tensor import make_fx

from opweld.torch import _backend, _decompositions, _kernels, _releases, _report, _rewrites

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")


def loss(x, weight, labels):
    hidden = F.layer_norm(F.gelu(x.t() @ weight), [weight.size(1)])
    return F.cross_entropy(hidden * hidden.mean(0), labels)


def check_training(device, dynamic=False):
    x, weight = torch.randn(24, 300, device=device), torch.randn(24, 40, device=device)
    labels = torch.randint(40, [300], device=device)
    run, report = compiled(loss, dynamic=dynamic)
    results = [f(x, weight.requires_grad_(), labels) for f in (run, loss)]
    assert_same(*([y, *torch.autograd.grad(y, weight)] for y in results))
    assert {op for op, _ in report.kept} == ({"aten.mm"} if device == "cuda" else set())
    return report


@pytest.mark.parametrize("dynamic", [False, True])
def test_gpu_kernels_train_in_the_simulator(monkeypatch, dynamic):
    asked = []

    def current_stream(device):
        asked.append(device)
        return types.SimpleNamespace(cuda_stream=0, query=lambda: True)

    cuda = types.SimpleNamespace(
        device=lambda device: contextlib.nullcontext(),
        current_stream=current_stream,
        get_device_capability=lambda device: (8, 0),
    )
    stand_in = types.SimpleNamespace(cuda=cuda, empty=torch.empty, uint8=torch.uint8)
    monkeypatch.setattr(_kernels, "torch", stand_in)
    monkeypatch.setattr(_kernels, "_compiled", {})
    monkeypatch.setattr(_kernels.CudaKernel, "target", "cuda-sim")
    monkeypatch.setitem(_kernels.KERNEL_TYPES, "cpu", _kernels.CudaKernel)
    report = check_training("cpu", dynamic)
    assert {module.target for module in report.modules} == {"cuda-sim"}
    assert len(asked) > len(report.modules)


class Simulated(_kernels.HostKernel):
    target = "cuda-sim"


def test_a_graph_of_cuda_tensors_is_compiled_for_the_gpu(monkeypatch):
    def function(table, indices, scale):
        rate = scale * 2
        scaled = torch.ops.aten.embedding(table, indices).sum(1) * rate
        return torch._foreach_div([scaled, table], rate), table.sum().to("cpu")

    monkeypatch.setitem(_kernels.KERNEL_TYPES, "cuda", Simulated)
    with FakeTensorMode():
        table, scale = torch.empty(9, 16, device="cuda"), torch.empty(())
        graph = make_fx(function)(table, torch.empty(4, dtype=torch.int64, device="cuda"), scale)
    report = _report.GraphReport("inference")
    run = _backend._compile(graph, report).to_function()
    fused = {op for ops, module in report.groups if module.target == "cuda-sim" for op in ops}
    assert fused == {"aten.embedding", "aten.sum", "aten.mul", "aten._foreach_div"}
    assert report.kept == [
        ("aten.to", "a number on the CPU is an operand on the GPU"),
        ("aten._to_copy", "its tensors are on different devices"),
    ]
    # A bad index must not make the host wait for the device.
    assert "_assert_async" in run.__code__.co_names and "item" not in run.__code__.co_names


def test_a_gpu_leaves_products_to_pytorch(monkeypatch):
    monkeypatch.setitem(_kernels.KERNEL_TYPES, "cuda", Simulated)
    with FakeTensorMode():
        graph = make_fx(lambda x: x.mm(x).sin())(torch.empty(4, 4, device="cuda"))
    report = _report.GraphReport("inference")
    _backend._compile(graph, report)
    assert report.kept == [("aten.mm", "matrix products are left to PyTorch's libraries")]


INTEGERS = [torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64]


def divisions(x, y):
    quotients = [torch.div(x, y, rounding_mode=mode) for mode in ("trunc", "floor")]
    return *quotients, torch.floor_divide(x, y), torch.remainder(x, y), torch.fmod(x, y)


def dividends(dtype):
    return torch.tensor([0, 7, -7, 2**32 - 1, 2**32, torch.iinfo(dtype).min]).to(dtype)


@pytest.mark.parametrize("dtype", INTEGERS, ids=str)
def test_a_gpu_kernel_divides_by_zero_without_an_assertion(monkeypatch, dtype):
    """The values are those of nvcc's code for sm_90, which the next test checks on a GPU."""
    monkeypatch.setitem(_kernels.KERNEL_TYPES, "cuda", Simulated)
    x = dividends(dtype)
    with FakeTensorMode():
        graph = make_fx(divisions)(*(torch.empty(6, dtype=dtype, device="cuda") for _ in "xy"))
    report = _report.GraphReport("inference")
    assert "_assert_async" not in _backend._compile(graph, report).text
    ((_, module),) = report.groups

    def run(divisor):
        results = module(x.numpy(), torch.full_like(x, divisor).numpy())
        return tuple(map(torch.from_numpy, results))

    assert_same(run(3), divisions(x, 3))
    ones = floored = torch.full([6], -1).to(dtype)
    if dtype == torch.int64:
        ones = torch.tensor([2**32 - 1, 2**32 - 1, -1, 2**32 - 1, -1, -1])
    if dtype.is_signed:
        floored = ones.where(x >= 0, -2) if _releases.RELEASE < (2, 12) else torch.zeros_like(x)
    assert_same(run(0), (ones, floored, floored, ones, ones))


@needs_gpu
@pytest.mark.parametrize("dtype", INTEGERS, ids=str)
def test_a_gpu_divides_by_zero_as_in_eager(dtype):
    x = dividends(dtype).cuda()
    check(divisions, x, torch.zeros_like(x))


@needs_gpu
def test_a_compiled_function_can_be_captured_in_a_cuda_graph():
    def function(table, indices):
        return F.embedding(indices, table).softmax(0).cumsum(1)

    table, indices = torch.randn(99, 64, device="cuda"), torch.randint(99, [5000], device="cuda")
    (run, _), graph = compiled(function), torch.cuda.CUDAGraph()
    run(table, indices)
    with torch.cuda.graph(graph):
        result = run(table, indices)
    table.normal_()
    graph.replay()
    assert_same(result, run(table, indices), rtol=0, atol=0)


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=needs_gpu)])
def test_a_scalar_is_sent_exactly(device):
    for x in (torch.tensor(0.1, dtype=torch.float64), torch.tensor(2**62 + 1), torch.tensor(True)):
        assert_same(_rewrites.send_scalar(x, torch.device(device)), x.to(device), rtol=0, atol=0)


@pytest.mark.skipif(_releases.RELEASE < (2, 10), reason="PyTorch lacks the op or keeps it")
def test_the_rms_norm_of_cuda_tensors_has_a_decomposition():
    aten, decomposer = torch.ops.aten, _decompositions.Decomposer(set())
    with FakeTensorMode():
        x, weight = torch.empty(3, 8, device="cuda"), torch.empty(8, device="cuda")
        forward = aten._fused_rms_norm.default, (x, [8], weight, 1e-5)
        y, scale = forward[0](*forward[1])
        backward = aten._fused_rms_norm_backward.default, (y, x, [8], scale, weight, [True, True])
    for (op, args), results in [(forward, (y, scale)), (backward, (x, weight))]:
        found = decomposer.find_call(op, args, {}, results)
        assert isinstance(found, _decompositions.Decomposition), found


@needs_gpu
@pytest.mark.parametrize("dynamic", [False, True])
def test_a_gpu_trains(dynamic):
    assert {x.target for x in check_training("cuda", dynamic).modules} == {"cuda"}


@needs_gpu
def test_work_goes_to_the_current_stream():
    x, (run, _) = torch.zeros(1 << 20, device="cuda"), compiled(lambda x: x * 2)
    run(x)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(100_000_000)
        result = run(x.add_(1)).cpu()
    assert_same(result, torch.full_like(result, 2))
