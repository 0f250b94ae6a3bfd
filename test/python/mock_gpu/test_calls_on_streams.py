"""What a call on a GPU asks of PyTorch.

The tensors are PyTorch's own, but label host memory as a GPU's. `torch.cuda` only keeps a log, and
the mock driver runs no kernel.
"""

import contextlib
import ctypes
import os

import pytest
import torch

import opweld

pytestmark = pytest.mark.skipif(
    "OPWELD_MOCK_CUDA" not in os.environ, reason="ctest runs these with the mock driver"
)
SIDE, FOREIGN = 0x500, 0x600


def on_gpu(number=0, shape=(8,), strides=(1,), dtype=torch.float32):
    memory = torch.zeros(1024)
    device = torch.device("cuda", number)
    storage = torch._C._construct_storage_from_data_pointer(memory.data_ptr(), device, 4096)
    layout = {"dtype": dtype, "size": shape, "stride": strides, "storage_offset": 0}
    tensor = torch._C._construct_CUDA_Tensor_From_Storage_And_Metadata(layout, storage)
    tensor.memory = memory
    return tensor


def exchange_table_on_default_stream():
    """PyTorch's table of DLPack functions, of which the last asks CUDA for the current stream."""
    api, name = ctypes.pythonapi, b"dlpack_exchange_api"
    pointer, text = ctypes.c_void_p, ctypes.c_char_p
    unwrap = ctypes.PYFUNCTYPE(pointer, ctypes.py_object, text)(("PyCapsule_GetPointer", api))
    wrap = ctypes.PYFUNCTYPE(ctypes.py_object, pointer, text, pointer)(("PyCapsule_New", api))
    address = unwrap(torch.Tensor.__dlpack_c_exchange_api__, name)
    table = (pointer * 7)(*(pointer * 7).from_address(address))
    leave_null = ctypes.CFUNCTYPE(ctypes.c_int)(lambda: 0)
    table[-1] = ctypes.cast(leave_null, pointer)
    return wrap(table, name, None), (table, name, leave_null)


@pytest.fixture(scope="module")
def double():
    ctypes.CDLL(os.environ["OPWELD_MOCK_CUDA"])
    graph = opweld.Graph()
    graph.output(graph.input("x", [8]) * 2, graph.input("y", [8]) * 2)
    with pytest.MonkeyPatch.context() as patch:
        capsule, _owners = exchange_table_on_default_stream()
        patch.setattr(torch.Tensor, "__dlpack_c_exchange_api__", capsule)
        yield opweld.compile(graph, "cuda")


@pytest.fixture(autouse=True)
def log(monkeypatch):
    entries = []

    class Stream:
        def __init__(self, handle, device=None):
            self.cuda_stream = handle

        def wait_stream(self, other):
            entries.append(("wait", self.cuda_stream, other.cuda_stream))

    streams = [Stream(0)]

    @contextlib.contextmanager
    def on_stream(stream):
        streams.append(stream)
        yield
        streams.pop()

    def allocate(shape, strides=(1,), *, dtype, device):
        tensor = on_gpu(device.index, shape, strides, dtype)
        entries.append(("allocate", streams[-1].cuda_stream, tensor.data_ptr()))
        return tensor

    def record_stream(tensor, stream):
        entries.append(("record", stream.cuda_stream, tensor.data_ptr()))

    for name, value in {
        "Stream": Stream,
        "ExternalStream": type("ExternalStream", (Stream,), {}),
        "current_device": lambda: 0,
        "current_stream": lambda device=None: streams[-1],
        "default_stream": lambda device=None: streams[0],
        "device": lambda device: contextlib.nullcontext(),
        "stream": on_stream,
    }.items():
        monkeypatch.setattr(torch.cuda, name, value)
    monkeypatch.setattr(torch, "empty", allocate)
    monkeypatch.setattr(torch, "empty_strided", allocate)
    monkeypatch.setattr(torch.Tensor, "record_stream", record_stream)
    return entries


def allocations(stream, results):
    return [("allocate", stream, y.data_ptr()) for y in results]


def test_a_tensor_on_another_gpu_is_refused(double):
    for inputs, out, culprit in [
        ((on_gpu(1), on_gpu(1)), None, r"input 0 \(x\)"),
        ((on_gpu(), on_gpu(1, strides=(2,))), None, r"input 1 \(y\)"),
        ((on_gpu(), on_gpu()), [None, on_gpu(1)], "output 1.*"),
    ]:
        with pytest.raises(opweld.Error, match=culprit + " is on GPU 1, but .* loaded on GPU 0"):
            double(*inputs, out=out)


@pytest.mark.parametrize("stream", [None, 0])
def test_on_the_current_stream_results_are_pytorchs_own_and_nothing_waits(double, log, stream):
    """`record_stream` skips a tensor that came through DLPack."""
    results = double(on_gpu(), on_gpu(), stream=stream)
    assert log == allocations(0, results)
    assert all(hasattr(y, "memory") for y in results)


def test_another_stream_waits_for_the_inputs_and_keeps_their_memory(double, log):
    x, y, target = on_gpu(), on_gpu(), on_gpu()
    _, made = double(x, y, out=[target, None], stream=torch.cuda.Stream(SIDE))
    assert log[:2] == [("wait", SIDE, 0), *allocations(SIDE, [made])]
    assert {("record", SIDE, z.data_ptr()) for z in (x, y, target)} <= set(log[2:])


def test_a_stream_that_may_be_destroyed_is_awaited_instead_of_recorded(double, log):
    results = double(on_gpu(), on_gpu(), stream=FOREIGN)
    assert log == [("wait", FOREIGN, 0), *allocations(FOREIGN, results), ("wait", 0, FOREIGN)]


def test_asking_for_shapes_touches_no_stream(double, log):
    assert double.output_shapes(on_gpu(), on_gpu()) == ((8,), (8,))
    assert not log


def test_a_target_whose_elements_overlap_is_refused(double):
    with pytest.raises(opweld.Error, match="its elements overlap"):
        double(on_gpu(), on_gpu(), out=[on_gpu(strides=(0,)), None])
