"""Calls of GPU modules. With OPWELD_TARGET=cuda they need a GPU; else they use the simulator."""

import json
import os
import sys
import types

import numpy as np
import pytest
import torch
from graphs import adder, centrer, stepper
from torch.testing import assert_close

import opweld

TARGET = os.environ.get("OPWELD_TARGET", "cuda-sim")
DEVICE = "cuda" if TARGET == "cuda" else "cpu"
on_gpu = pytest.mark.skipif(TARGET != "cuda", reason="the simulator has no streams and no memory")


def ramp(dtype=torch.float32):
    return (torch.arange(8 * 40, device=DEVICE) % 50).reshape(8, 40).to(dtype)


def centred(x):
    return 2 * (x - x.amax(1, keepdim=True))


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_tensors_give_tensors_on_their_device(dtype):
    x = ramp(getattr(torch, dtype))
    assert_close(adder(dtype, TARGET)(x, x)[0], 2 * x)


def test_the_workspace_comes_from_the_tensors_allocator():
    for x in (ramp(), ramp().T.contiguous().T):
        assert_close(centrer(TARGET)(x)[0], centred(x).contiguous())


def test_an_update_is_written_back():
    for w in (ramp(), ramp().T.contiguous().T):
        assert stepper(TARGET)(w, ramp(), torch.full((1,), 2.0, device=DEVICE))[0] is w
        assert_close(w, -ramp())


def test_a_stream_may_be_given():
    x = ramp()
    assert_close(centrer(TARGET)(x, stream=0)[0], centred(x))


@on_gpu
@pytest.mark.parametrize("layout", [lambda x: x, lambda x: x.T.contiguous().T])
def test_a_call_goes_to_the_current_stream_and_never_waits(layout):
    """Anything else would break the capture."""
    x, module, graph = layout(ramp()), centrer(TARGET), torch.cuda.CUDAGraph()
    module(x)
    with torch.cuda.graph(graph):
        (y,) = module(x)
    x.mul_(3)
    graph.replay()
    assert_close(y, centred(x).contiguous())


def in_several_steps():
    """Its kernels keep partial sums, running totals and sorted positions in the workspace."""
    g = opweld.Graph()
    x, ids = g.input("x", [300, 1000]), g.input("ids", [300], "int64")
    sums = g.UnsortedSegmentSum(x, ids, num_segments=50)
    g.output(x.sum(0), g.CumSum(x.reshape([300000]), axis=0), sums, *g.TopK(x, k=40))
    return g


def test_a_repeated_call_has_the_cpus_bits_for_new_inputs():
    """On a GPU, the module's very first call is captured in a CUDA graph, and then replayed."""
    module, on_cpu = (opweld.compile(in_several_steps(), target) for target in (TARGET, "cpu"))
    x, ids = torch.zeros(300, 1000, device=DEVICE), torch.zeros(300, device=DEVICE).long()
    if TARGET == "cuda":
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            results = module(x, ids)
    for seed in range(2):
        torch.manual_seed(seed)
        x.normal_()
        ids.random_(50)
        if TARGET == "cuda":
            # These would take the workspace's memory, had the graph not kept it.
            bystanders = [torch.zeros(1 << n, device=DEVICE) for n in range(8, 22)]
            graph.replay()
            assert not any(bystander.any() for bystander in bystanders)
        else:
            results = module(x, ids)
        for found, expected in zip(results, on_cpu(x.cpu(), ids.cpu()), strict=True):
            assert_close(found.cpu(), expected, rtol=0, atol=0)


CHECKED = """
func.func @main(%x: tensor<4xf32>, %bad: tensor<i1>)
    -> (tensor<4xf32>, tensor<i1> {gk.fails = "no"}) {
  %y = gk.map add %x, %x : tensor<4xf32>
  %fails = gk.map and %bad, %bad : tensor<i1>
  return %y, %fails : tensor<4xf32>, tensor<i1>
}
"""


def test_a_capture_takes_a_module_with_checks_only_without_them():
    module = opweld.compile(CHECKED, TARGET)
    x, bad = torch.ones(4, device=DEVICE), torch.tensor(True, device=DEVICE)
    with pytest.raises(opweld.Error, match="no$"):
        module(x, bad)
    if TARGET == "cuda":
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            with pytest.raises(opweld.Error, match="set skip_gpu_checks"):
                module(x, bad)
            (y,) = module(x, bad, skip_gpu_checks=True)
        graph.replay()
    else:
        (y,) = module(x, bad, skip_gpu_checks=True)
    assert_close(y, 2 * x)


def test_a_count_takes_the_given_indices_or_else_random_ones():
    g = opweld.Graph()
    table, ids = g.input("table", [20000, 64]), g.input("ids", ["n"], "int64")
    g.output(g.Gather(table, ids, axis=0))
    # This gather reads indices that an earlier kernel has to make first.
    g.output(g.Gather(table, g.CumSum(ids, axis=0), axis=0))
    module = opweld.compile(g, TARGET)
    table = torch.zeros(20000, 64, device=DEVICE)

    def read(report):
        return sum(x["bytes_read"] for k in json.loads(report)["kernels"] for x in k["steps"])

    def read_for(ids):
        return read(module.bench(table, ids.to(DEVICE), format="json"))

    row, count = 64 * 4, 1000
    assert read_for(torch.zeros(count).long()) < 0.2 * count * row
    # The running sums of ones name a row each.
    assert read_for(torch.ones(count).long()) == pytest.approx(count * row, rel=0.2)
    assert read(module.explain("json", sizes={"n": count})) == pytest.approx(count * row, rel=0.2)


def keep_busy():
    torch.cuda._sleep(100_000_000)


@on_gpu
@pytest.mark.parametrize("name_of", [lambda stream: stream, lambda stream: stream.cuda_stream])
def test_a_given_stream_waits_for_the_inputs(name_of):
    x, module, side = ramp(), adder("float32", TARGET), torch.cuda.Stream()
    torch.cuda.synchronize()
    keep_busy()
    (y,) = module(x.add_(1), x, stream=name_of(side))
    side.synchronize()
    assert_close(y, 2 * (ramp() + 1))


@on_gpu
def test_a_recorded_result_is_not_reused_too_early():
    x, module, side = ramp(), adder("float32", TARGET), torch.cuda.Stream()
    (y,) = module(x, x)
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        keep_busy()
        copy = y.clone()
    y.record_stream(side)
    del y
    fillers = [torch.zeros_like(x) for _ in range(8)]
    side.synchronize()
    assert_close(copy, 2 * x + fillers[0])


@on_gpu
@pytest.mark.skipif(torch.cuda.device_count() < 2, reason="it takes two GPUs")
def test_a_tensor_on_another_gpu_is_refused():
    x = ramp().to("cuda:1")
    with pytest.raises(opweld.Error, match="is on GPU 1"):
        adder("float32", TARGET)(x, x)


@on_gpu
@pytest.mark.parametrize("name", ["cupy", "jax.numpy"])
def test_other_libraries_get_their_own_arrays(name):
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
    x = pytest.importorskip(name).asarray(ramp().cpu().numpy())
    (y,) = centrer(TARGET)(x)
    assert type(y) is type(x)
    assert_close(torch.from_dlpack(y), centred(ramp()))


@on_gpu
def test_memory_on_the_wrong_side_is_refused():
    with pytest.raises(opweld.Error, match="not in a GPU's memory"):
        adder("float32", TARGET)(ramp(), np.zeros((8, 40), "f4"))
    with pytest.raises(opweld.Error, match="not in the host's memory"):
        adder()(ramp(), ramp())


def test_a_capture_with_cupy_gets_no_memory_that_the_call_frees(monkeypatch):
    stream = types.SimpleNamespace(ptr=0x500, is_capturing=lambda: True)
    cuda = types.SimpleNamespace(get_current_stream=lambda gpu: stream)
    monkeypatch.setitem(sys.modules, "cupy", types.SimpleNamespace(cuda=cuda))
    with pytest.raises(opweld.Error, match="pass a workspace"):
        opweld._arrays._CuPy(0, None).temporary("uint8", (64,), (1,))
