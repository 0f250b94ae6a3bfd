"""What a staged call needs from the arrays' library, on the host and on a GPU."""

from __future__ import annotations

import abc
import contextlib
import dataclasses
import math
import sys
from collections.abc import Iterable, Iterator
from types import SimpleNamespace
from typing import Any, TypeAlias

import numpy as np

from opweld import _native
from opweld._errors import Error

# An array of any library. They have no common type.
Array: TypeAlias = Any
Sizes: TypeAlias = tuple[int, ...]

# DLPack's numbers.
CPU, CUDA, CUDA_MANAGED = 1, 2, 13
_LEGACY_STREAM, _NO_WAIT = 1, -1


def row_major(shape: Sizes) -> Sizes:
    return tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape)))


def numpy_dtype(name: str) -> np.dtype[Any]:
    return _native.empty((0,), name).dtype


@dataclasses.dataclass(frozen=True)
class View:
    """An array's memory."""

    array: Array
    address: int
    dtype: str
    shape: Sizes
    strides: Sizes
    is_writable: bool
    device: tuple[int, int] = (CPU, 0)
    is_plain: bool = True
    """The elements are aligned and in the machine's byte order, and mean what their bytes say."""
    capsule: object = None
    exported: Array = None
    """What `capsule` was made of: `array`, or a copy of it."""

    def has_strides(self, strides: Sizes) -> bool:
        """Whether kernels that step so can use it as it is."""
        axes = zip(self.shape, self.strides, strides, strict=True)
        return 0 in self.shape or (self.is_plain and all(n == 1 or a == b for n, a, b in axes))

    def as_numpy(self) -> np.ndarray[Any, Any]:
        """The same memory. If that is a GPU's, no element may be touched."""
        if isinstance(self.array, np.ndarray):
            return self.array
        dtype = numpy_dtype(self.dtype)
        if 0 in self.shape:
            return np.empty(self.shape, dtype)
        interface = {
            "version": 3,
            "data": (self.address, not self.is_writable),
            "typestr": f"|V{dtype.itemsize}",
            "shape": self.shape,
            "strides": tuple(stride * dtype.itemsize for stride in self.strides),
        }
        memory = SimpleNamespace(__array_interface__=interface, capsule=self.capsule)
        return np.asarray(memory).view(dtype)


def _is_instance(value: object, module: str, name: str) -> bool:
    return module in sys.modules and isinstance(value, getattr(sys.modules[module], name, ()))


def _is_torch(value: object) -> bool:
    return _is_instance(value, "torch", "Tensor")


def note_writes(arrays: Iterable[Array]) -> None:
    """Lets autograd notice that a tensor it has saved is no longer the same."""
    tensors = [array for array in arrays if _is_torch(array)]
    if tensors:
        sys.modules["torch"].autograd.graph.increment_version(tensors)


def _export(array: Array, stream: int | None) -> object:
    keywords = {} if stream is None else {"stream": stream}
    try:
        return array.__dlpack__(max_version=(1, 0), **keywords)
    except TypeError:
        return array.__dlpack__(**keywords)


def _view_dlpack(array: Array, stream: int | None = None) -> View:
    """`stream` is made to wait for the array."""
    if not hasattr(array, "__dlpack__"):
        raise Error(f"is of type {type(array).__name__}, expected a NumPy array or one with DLPack")
    exported, is_plain = array, True
    if _is_torch(array):
        if array.requires_grad and sys.modules["torch"].is_grad_enabled():
            raise Error("requires a gradient, which a module does not compute; detach it")
        is_plain = not (array.is_conj() or array.is_neg())
        exported = array.detach().resolve_conj().resolve_neg()
    try:
        capsule = _export(exported, stream)
    except (BufferError, RuntimeError, TypeError, ValueError) as error:
        raise Error(f"cannot be shared through DLPack: {error}") from error
    described = _native.describe_array(capsule)
    if described is None:
        raise Error(f"has type {getattr(array, 'dtype', 'unknown')}, which opweld does not support")
    address, dtype, shape, strides, device, is_writable = described
    # JAX's arrays never change, though its capsules do not say so.
    is_writable = is_writable and is_plain and not _is_instance(array, "jax", "Array")
    is_plain = address % numpy_dtype(dtype).alignment == 0
    strides = row_major(shape) if strides is None else strides
    return View(
        array, address, dtype, shape, strides, is_writable, device, is_plain, capsule, exported
    )


class Library(abc.ABC):
    """Allocates and copies the arrays of one call."""

    stream = 0

    @abc.abstractmethod
    def view(self, array: Array) -> View: ...

    @abc.abstractmethod
    def empty(self, dtype: str, shape: Sizes, strides: Sizes) -> View: ...

    @abc.abstractmethod
    def copy(self, source: View, target: View) -> None:
        """The shapes are equal, unless there is one element."""

    def temporary(self, dtype: str, shape: Sizes, strides: Sizes) -> View:
        """As `empty`, for an array that is freed when the call returns."""
        return self.empty(dtype, shape, strides)

    def scalar(self, value: complex, dtype: str) -> View:
        raise Error("is a number, but a module on a GPU takes only arrays in its memory")

    def hand_over(self, result: View) -> Array:
        """What `empty` gave, as an array of the first argument's kind."""
        return result.array

    @contextlib.contextmanager
    def working(self) -> Iterator[None]:
        """Encloses the allocations, the copies and the launch."""
        yield


def _span(shape: Sizes, strides: Sizes) -> int:
    return 0 if 0 in shape else 1 + sum((n - 1) * s for n, s in zip(shape, strides, strict=True))


class _Exported:
    """A NumPy array for another library's `from_dlpack`."""

    def __init__(self, array: np.ndarray[Any, Any]) -> None:
        self._array = array

    def __dlpack_device__(self) -> tuple[int, int]:
        return CPU, 0

    def __dlpack__(self, **keywords: Array) -> object:
        if self._array.dtype.name != "bfloat16":
            return self._array.__dlpack__(**keywords)
        capsule = self._array.view(np.uint16).__dlpack__(**keywords)
        _native.relabel_as_bfloat16(capsule)
        return capsule


class Host(Library):
    """Sees every array as one of NumPy."""

    def __init__(self, first: object) -> None:
        self._first = first

    def view(self, array: Array) -> View:
        if not isinstance(array, np.ndarray):
            return self._view_foreign(array)
        size, dtype = array.itemsize, array.dtype
        if dtype.kind not in "biufc" and dtype.name != "bfloat16":
            raise Error(f"has type {dtype}, which opweld does not support")
        strides = tuple(stride // max(size, 1) for stride in array.strides)
        is_plain = _native.describe_array(array) is not None
        address, is_writable = array.ctypes.data, array.flags.writeable
        plain = np.asarray(array)
        return View(
            plain, address, dtype.name, array.shape, strides, is_writable, is_plain=is_plain
        )

    def _view_foreign(self, array: Array) -> View:
        if isinstance(array, np.generic):
            return dataclasses.replace(self.view(np.asarray(array)), is_writable=False)
        view = _view_dlpack(array)
        if view.device[0] != CPU:
            raise Error("is not in the host's memory, but the module runs on the host")
        return dataclasses.replace(view, array=view.as_numpy())

    def scalar(self, value: complex, dtype: str) -> View:
        target = numpy_dtype(dtype)
        kinds = "biu" if isinstance(value, bool) else "iu" if isinstance(value, int) else ""
        kinds += "c" if isinstance(value, complex) else "fcV"
        try:
            if target.kind in kinds:
                return self.view(np.array(value, target)[()])
        except (OverflowError, TypeError):
            pass
        raise Error(f"is {value!r}, which is no {dtype}")

    def empty(self, dtype: str, shape: Sizes, strides: Sizes) -> View:
        if strides == row_major(shape):
            return self.view(_native.empty(shape, dtype))
        memory = _native.empty((_span(shape, strides),), dtype)
        steps = tuple(stride * memory.itemsize for stride in strides)
        return self.view(np.ndarray(shape, memory.dtype, memory.view(np.uint8).data, 0, steps))

    def copy(self, source: View, target: View) -> None:
        np.copyto(target.array, source.array.reshape(target.array.shape))

    def hand_over(self, result: View) -> Array:
        first: Array = self._first
        if isinstance(first, np.ndarray | np.generic | complex | float | int | None):
            return result.array
        if _is_torch(first):
            library: object = sys.modules["torch"]
        elif hasattr(first, "__array_namespace__"):
            library = first.__array_namespace__()
        else:
            library = sys.modules.get(type(first).__module__.partition(".")[0])
        adopt = getattr(library, "from_dlpack", None)
        return result.array if adopt is None else adopt(_Exported(result.array))


class _Gpu(Library):
    def __init__(self, gpu: int) -> None:
        self._gpu = gpu

    def _check_device(self, kind: int, number: int) -> None:
        if kind not in (CUDA, CUDA_MANAGED):
            raise Error("is not in a GPU's memory, but the module's target is cuda")
        if kind == CUDA and number != self._gpu:
            raise Error(f"is on GPU {number}, but the module was loaded on GPU {self._gpu}")

    def _view_on(self, array: Array, stream: int) -> View:
        # An array on another device may refuse the stream, and so hide the cause.
        if isinstance(array, np.generic):
            self._check_device(CPU, 0)
        if hasattr(array, "__dlpack_device__"):
            self._check_device(*array.__dlpack_device__())
        view = _view_dlpack(array, stream)
        self._check_device(*view.device)
        return view

    def view(self, array: Array) -> View:
        return self._view_on(array, self.stream or _LEGACY_STREAM)


class _Torch(_Gpu):
    def __init__(self, gpu: int, stream: Array) -> None:
        super().__init__(gpu)
        self._torch = sys.modules["torch"]
        self._device = self._torch.device("cuda", gpu)
        self._current = self._torch.cuda.current_stream(self._device)
        self._stream = self._own_stream(stream)
        self.stream = self._stream.cuda_stream
        self._tensors: list[Array] = []

    def _own_stream(self, stream: Array) -> Array:
        cuda, handle = self._torch.cuda, _stream_handle(stream)
        if handle is None or handle == self._current.cuda_stream:
            return self._current
        if handle == 0:
            return cuda.default_stream(self._device)
        if isinstance(stream, cuda.Stream):
            return stream
        return cuda.ExternalStream(handle, self._device)

    def view(self, array: Array) -> View:
        if not _is_torch(array):
            return super().view(array)
        # `working` waits once for all tensors, and only if it has to.
        view = self._view_on(array, _NO_WAIT)
        self._tensors.append(view.exported)
        return view

    def empty(self, dtype: str, shape: Sizes, strides: Sizes) -> View:
        element = getattr(self._torch, dtype)
        return self.view(
            self._torch.empty_strided(shape, strides, dtype=element, device=self._device)
        )

    def _tensor(self, view: View) -> Array:
        return view.array.detach() if _is_torch(view.array) else self._torch.from_dlpack(view.array)

    def copy(self, source: View, target: View) -> None:
        tensor = self._tensor(target)
        tensor.copy_(self._tensor(source).reshape(tensor.shape))

    @contextlib.contextmanager
    def working(self) -> Iterator[None]:
        cuda, is_side_stream = self._torch.cuda, self._stream is not self._current
        with cuda.device(self._device), cuda.stream(self._stream):
            if is_side_stream:
                self._stream.wait_stream(self._current)
            yield
            if is_side_stream:
                self._defer_reuse()

    def _defer_reuse(self) -> None:
        """The allocator would give a freed argument's memory to the current stream's next work."""
        if isinstance(self._stream, self._torch.cuda.ExternalStream):
            # A recorded stream must outlive the tensor, which only PyTorch's own are sure to.
            self._current.wait_stream(self._stream)
            return
        for tensor in self._tensors:
            tensor.record_stream(self._stream)


class _CuPy(_Gpu):
    def __init__(self, gpu: int, stream: int | None) -> None:
        super().__init__(gpu)
        self._cupy = sys.modules["cupy"]
        self._stream = self._current = self._cupy.cuda.get_current_stream(gpu)
        if stream is not None and stream != self._current.ptr:
            self._stream = self._cupy.cuda.ExternalStream(stream)
        self.stream = self._stream.ptr

    def empty(self, dtype: str, shape: Sizes, strides: Sizes) -> View:
        element = numpy_dtype(dtype)
        memory = self._cupy.cuda.alloc(_span(shape, strides) * element.itemsize)
        steps = tuple(stride * element.itemsize for stride in strides)
        return self.view(self._cupy.ndarray(shape, element, memory, steps))

    def temporary(self, dtype: str, shape: Sizes, strides: Sizes) -> View:
        """Unlike PyTorch's, CuPy's pool keeps nothing back for the replays of a graph."""
        if self.stream and self._stream.is_capturing():
            raise Error(
                "the stream is capturing a CUDA graph, whose replays would use freed memory; pass "
                "a workspace, and arrays with the module's strides"
            )
        return self.empty(dtype, shape, strides)

    def copy(self, source: View, target: View) -> None:
        array = self._cupy.from_dlpack(target.array)
        array[...] = self._cupy.from_dlpack(source.array).reshape(array.shape)

    @contextlib.contextmanager
    def working(self) -> Iterator[None]:
        with self._cupy.cuda.Device(self._gpu), self._stream:
            yield
            # The pool gives a freed argument's memory to the next work on the current stream.
            if self._stream is not self._current:
                self._current.wait_event(self._stream.record())


class _ArrayApi(_Gpu):
    """Such as JAX. It cannot be told of work on another stream, so a call waits for its kernels."""

    def __init__(self, gpu: int, first: Array, stream: int | None) -> None:
        super().__init__(gpu)
        self._namespace, self._device = first.__array_namespace__(), first.device
        self.stream = stream or 0

    def empty(self, dtype: str, shape: Sizes, strides: Sizes) -> View:
        element = getattr(self._namespace, dtype)
        view = self.view(self._namespace.zeros(shape, dtype=element, device=self._device))
        if view.dtype != dtype or not view.has_strides(strides):
            raise Error(f"{self._namespace.__name__} makes no {dtype} with strides {list(strides)}")
        return view

    def copy(self, source: View, target: View) -> None:
        raise Error(f"an array of {self._namespace.__name__} cannot be given other strides")

    @contextlib.contextmanager
    def working(self) -> Iterator[None]:
        yield
        _native.synchronize(self.stream)


def _stream_handle(stream: Array) -> int | None:
    if hasattr(stream, "__cuda_stream__"):
        stream = stream.__cuda_stream__()[1]
    stream = getattr(stream, "cuda_stream", getattr(stream, "ptr", stream))
    if stream is None or (isinstance(stream, int) and 0 <= stream < 2**64):
        return stream
    raise Error(f"stream is {stream!r}, expected a CUDA stream or its handle")


def choose_library(gpu: int, first: object, stream: object) -> Library:
    """`gpu` is the module's, or -1 if it takes the host's memory. `first` is the first array."""
    handle = _stream_handle(stream)
    if gpu < 0:
        return Host(first)
    if _is_torch(first) and getattr(first, "is_cuda", False):
        return _Torch(gpu, stream)
    if _is_instance(first, "cupy", "ndarray"):
        return _CuPy(gpu, handle)
    if hasattr(first, "__array_namespace__") and not isinstance(first, np.ndarray | np.generic):
        return _ArrayApi(gpu, first, handle)
    raise Error(
        "the module's target is cuda, so its first array must be in a GPU's memory, and belong to "
        "PyTorch, CuPy or a library of the array API"
    )
