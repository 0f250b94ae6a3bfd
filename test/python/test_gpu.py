"""Calls of GPU modules. With OPWELD_TARGET=cuda they need a GPU; else they use the simulator."""

import os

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
