"""Compiles and launches through the C interface, with every buffer in an awkward place."""

import ctypes as c
import enum
import mmap
from pathlib import Path

import numpy as np
from harness import OPWELD

import opweld
from opweld._sources import TARGETS

from . import OPS

# Once the package has loaded both, their names find the same copies.
opweld.list_ops()
runtime, compiler = c.CDLL("libopweld_runtime.so.0"), c.CDLL("libopweld_compiler.so.0")
libc = c.CDLL(None)
shuffler = c.CDLL(Path(OPWELD).parents[1] / "lib/libshuffled-tasks.so")

READ, UPDATED, WRITTEN = range(3)
WORKSPACE_ALIGNMENT = 64
GUARD_BYTES = 1 << 20
# Outputs and margins start out with this byte. It makes no NaN, which might pass for a result.
FILLER = 0x7B

Size, Address = c.c_size_t, c.c_void_p
Task = c.CFUNCTYPE(None, Address, c.c_int)
ParallelFor = c.CFUNCTYPE(None, Address, c.c_int, Task, Address)
Allocate = c.CFUNCTYPE(Address, Address, c.c_int64)


class Layout(c.Structure):
    _fields_ = [("dtype", c.c_int), ("rank", Size), ("shape", Address), ("strides", Address)]


class TensorInfo(c.Structure):
    _fields_ = [("name", c.c_char_p), ("dtype", c.c_int), ("role", c.c_int), ("input", Size)]
    _fields_ += [("rank", Size), ("shape", c.POINTER(c.c_int64))]


class LaunchOptions(c.Structure):
    _fields_ = [("size", Size), ("threads", c.c_int), ("parallel_for", ParallelFor)]
    _fields_ += [("pool", Address), ("stream", Address)]
    _fields_ += [("workspace", Address), ("workspace_bytes", Size)]


for name in ["module_input", "binding_input", "binding_output"]:
    getattr(runtime, f"opweld_{name}").restype = c.POINTER(TensorInfo)
runtime.opweld_last_error.restype = runtime.opweld_dtype_name.restype = c.c_char_p
runtime.opweld_binding_workspace_bytes.restype = Size
runtime.opweld_binding_symbols.restype = Address
shuffler.runShuffled.restype = c.c_bool


class Failure(Exception):
    pass


def succeed(status):
    if status != 0:
        raise Failure(runtime.opweld_last_error().decode())


@ParallelFor
def last_task_first(pool, count, task, context):
    for index in reversed(range(count)):
        task(context, index)


class Place(enum.Enum):
    END = "at the end of its pages"
    START = "at the start of its pages"
    SKEWED = "one element into its pages"


class HostBuffer:
    """Lies between pages that may not be touched. What is only read may not be written either."""

    def __init__(self, data, alignment, place, is_written):
        size = -(-(data.size + alignment) // mmap.PAGESIZE) * mmap.PAGESIZE
        memory = np.frombuffer(mmap.mmap(-1, size + 2 * GUARD_BYTES, mmap.MAP_PRIVATE), np.uint8)
        pages = memory[GUARD_BYTES:-GUARD_BYTES]
        last = (size - data.size) // alignment * alignment
        start = {Place.END: last, Place.START: 0, Place.SKEWED: alignment}[place]
        self.before, self.data, self.after = np.split(pages, [start, start + data.size])
        self.before[:], self.data[:], self.after[:] = FILLER, data, FILLER
        self.address = pages.ctypes.data + start
        access = mmap.PROT_READ | mmap.PROT_WRITE * is_written
        for part, allowed in (memory, 0), (pages, access):
            assert libc.mprotect(Address(part.ctypes.data), Size(part.size), allowed) == 0

    def read(self):
        if (self.before != FILLER).any() or (self.after != FILLER).any():
            raise Failure("a store missed its buffer")
        return self.data


class DeviceBuffer:
    """Ends with its allocation. The simulator checks each access itself."""

    def __init__(self, device, data, alignment, place):
        self.device, self.base, self.size = device, Address(), data.size
        skew = alignment if place == Place.SKEWED else 0
        succeed(runtime.opweld_device_allocate(device, Size(skew + data.size), c.byref(self.base)))
        self.address = (self.base.value or 0) + skew
        self._copy(runtime.opweld_device_upload, self.address, data.ctypes.data)

    def __del__(self):
        runtime.opweld_device_deallocate(self.device, self.base)

    def _copy(self, function, target, source):
        succeed(function(self.device, Address(target), Address(source), Size(self.size)))

    def read(self):
        data = np.empty(self.size, np.uint8)
        self._copy(runtime.opweld_device_download, data.ctypes.data, self.address)
        return data


_devices = {}


def _device(target):
    if target not in _devices:
        device = Address()
        succeed(runtime.opweld_device_open(TARGETS.index(target), c.byref(device)))
        _devices[target] = device
    return _devices[target]


def _addresses(addresses):
    return (Address * len(addresses))(*addresses)


def _tensors(function, handle):
    tensors = []
    while tensor := function(handle, Size(len(tensors))):
        tensors.append(tensor.contents)
    return tensors


class Program:
    """A module, bound to the shapes of `arrays`."""

    def __init__(self, module, arrays):
        self.module, self.binding = Address(), Address()
        self.target, self.arrays = module.target, [np.array(x, order="C") for x in arrays]
        data = bytes(module)
        self.image = data, Size(len(data))
        succeed(runtime.opweld_module_load(*self.image, None, c.byref(self.module)))
        shapes = [np.array(x.shape, np.int64) for x in arrays]
        declared = _tensors(runtime.opweld_module_input, self.module)
        layouts = (Layout * len(arrays))()
        for k, shape in enumerate(shapes):
            layouts[k] = Layout(declared[k].dtype, shape.size, shape.ctypes.data)
        succeed(runtime.opweld_bind(self.module, layouts, Size(len(arrays)), c.byref(self.binding)))
        self.inputs = _tensors(runtime.opweld_binding_input, self.binding)
        self.outputs = _tensors(runtime.opweld_binding_output, self.binding)
        self.workspace_bytes = runtime.opweld_binding_workspace_bytes(self.binding)
        count = Size()
        self.symbols = Address(runtime.opweld_binding_symbols(self.binding, c.byref(count))), count

    def __del__(self):
        runtime.opweld_binding_free(self.binding)
        runtime.opweld_module_free(self.module)

    def check_ops(self):
        """What `opweld check --run` does."""
        inputs = _addresses([x.ctypes.data for x in self.arrays])
        arguments = self.module, *self.symbols, inputs, Size(len(inputs)), 1
        succeed(compiler.opweld_check_run(b"graph", *arguments))

    def blank_arguments(self):
        """The inputs, then the outputs and the workspace with nothing in them."""
        arrays = list(self.arrays)
        for output in self.outputs:
            shape = output.shape[: output.rank] if output.role == WRITTEN else 0
            arrays.append(np.empty(shape, runtime.opweld_dtype_name(output.dtype).decode()))
        arrays.append(np.empty(self.workspace_bytes, np.uint8))
        for array in arrays[len(self.inputs) :]:
            array.reshape(-1).view(np.uint8)[:] = FILLER
        return arrays

    def roles(self):
        return [tensor.role for tensor in self.inputs + self.outputs] + [WRITTEN]

    def _tensor_addresses(self, addresses):
        count = len(self.inputs)
        return _addresses(addresses[:count]), _addresses(addresses[count:-1])

    def launch(self, addresses, threads=1):
        """More than 2 threads take turns on this one, so that the cuts do not depend on timing."""
        options = LaunchOptions(c.sizeof(LaunchOptions), threads)
        options.workspace, options.workspace_bytes = addresses[-1], self.workspace_bytes
        if threads > 2:
            options.parallel_for = last_task_first
        arguments = *self._tensor_addresses(addresses), c.byref(options)
        succeed(runtime.opweld_launch(self.binding, *arguments))
        succeed(runtime.opweld_device_synchronize(_device(self.target), None))

    def run(self, place, threads=1):
        """What the launch wrote, by names such as "output 0"."""
        return self._run(place, lambda addresses: self.launch(addresses, threads))

    def run_shuffled(self, place, seed):
        """The same by ShuffledTasks.cpp, which also guards all that the runtime would own."""
        buffers = []

        @Allocate
        def allocate(data, size):
            content = c.string_at(data, size) if data else bytes([FILLER]) * size
            array = np.frombuffer(content, np.uint8)
            buffers.append(HostBuffer(array, WORKSPACE_ALIGNMENT, place, is_written=not data))
            return buffers[-1].address

        def launch(addresses):
            tensors = self._tensor_addresses(addresses)
            assert shuffler.runShuffled(*self.image, *self.symbols, *tensors, allocate, seed)
            for buffer in buffers:
                buffer.read()

        return self._run(place, launch)

    def _run(self, place, launch):
        arrays, roles, buffers = self.blank_arguments(), self.roles(), []
        for array, role in zip(arrays, roles, strict=True):
            data = array.reshape(-1).view(np.uint8)
            alignment = WORKSPACE_ALIGNMENT if array is arrays[-1] else array.itemsize
            if self.target == "cpu":
                buffers.append(HostBuffer(data, alignment, place, role != READ))
            else:
                buffers.append(DeviceBuffer(_device(self.target), data, alignment, place))
        launch([buffer.address for buffer in buffers])
        buffers[-1].read()
        names = [f"input {k}" for k in range(len(self.inputs))]
        names += [f"output {k}" for k in range(len(self.outputs))]
        return {
            name: buffer.read().view(array.dtype).reshape(array.shape)
            for name, buffer, array, role in zip(names, buffers, arrays, roles, strict=False)
            if role in (UPDATED, WRITTEN)
        }


def compile_for(description, target, **options):
    ops = OPS if isinstance(description, str) and '"CopySign"' in description else ()
    return opweld.compile(description, target, cache=False, ops=ops, **options)
