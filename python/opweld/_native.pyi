"""The extension that python/native builds. It is private: the C interfaces, thinly wrapped.

What needs the compiler is in a second extension, `_compiler`, which its first use here loads.
"""

from collections.abc import Callable as Function
from collections.abc import Sequence
from typing import Any, Self, final

from numpy.typing import NDArray

_Sizes = tuple[int, ...]
# Name, type, role, the input that an alias stands for, shape, strides, declared shape.
_Tensor = tuple[str, str, int, int, _Sizes, _Sizes, str]
# Name and content.
_Source = tuple[bytes, bytes]
# Name, type, shape and format. What is None or empty is left open.
_Declaration = tuple[str, str | None, Sequence[int] | None, str]

version: str
compiler_build: str
max_threads: int
workspace_alignment: int

@final
class Binding:
    @property
    def inputs(self) -> list[_Tensor]: ...
    @property
    def outputs(self) -> list[_Tensor]: ...
    @property
    def workspace_bytes(self) -> int: ...
    def launch(
        self,
        inputs: Sequence[int],
        outputs: Sequence[int],
        threads: int = 0,
        openmp: bool = False,
        stream: int = 0,
        workspace: int = 0,
        skip_gpu_checks: bool = False,
    ) -> None:
        """Runs on addresses, one for each input and output; 0 does for an alias or placeholder.

        `openmp` uses the OpenMP threads of the process, if it has any. Without `workspace`, a CPU
        module uses memory of the runtime's.
        """

@final
class Loaded:
    @property
    def name(self) -> str: ...
    @property
    def arch(self) -> str: ...
    @property
    def target(self) -> int: ...
    @property
    def gpu(self) -> int: ...
    @property
    def symbol_count(self) -> int: ...
    @property
    def weight_bytes(self) -> int: ...
    @property
    def inputs(self) -> list[_Tensor]: ...
    @property
    def outputs(self) -> list[_Tensor]: ...
    @property
    def data(self) -> bytes: ...
    @property
    def source(self) -> bytes: ...
    def save(self, path: bytes, /) -> None: ...
    def bind(self, inputs: Sequence[tuple[str, _Sizes, _Sizes]], /) -> Binding:
        """From types, shapes and strides. Where the binding has other strides, copy the input."""

    def bind_symbols(self, symbols: Sequence[int], /) -> Binding:
        """The bindings of recent values are kept."""

class Callable:
    def __new__(cls, loaded: Loaded, threads: int, /) -> Self: ...
    @property
    def _loaded(self) -> Loaded: ...
    @property
    def _threads(self) -> int: ...
    def __call__(
        self,
        *inputs: object,
        out: Sequence[object] | None = None,
        stream: object = None,
        workspace: object = None,
        skip_gpu_checks: bool = False,
    ) -> tuple[Any, ...]: ...

@final
class Options:
    def __init__(
        self,
        target: int,
        archs: Sequence[str],
        fuse: bool,
        ops: Sequence[_Source],
        cache: bytes | None,
        poll: Function[[], None],
    ) -> None:
        """A long compile calls `poll` now and then, and ends with any exception from it."""

@final
class DefaultFloatMode:
    """Inside it, the thread rounds to nearest, keeps subnormals and traps on nothing."""

    def __enter__(self) -> None: ...
    def __exit__(self, *exception: object) -> None: ...

@final
class Graph:
    @property
    def source(self) -> bytes: ...

@final
class Builder:
    """Values and sizes are numbers, as in opweld/compiler.h. No text may have a null character."""

    def __init__(self, name: str, options: Options, /) -> None: ...
    def symbol(self, name: str, /) -> int: ...
    def formula(self, operator: int, left: int, right: int, /) -> int: ...
    def size_name(self, size: int, /) -> str: ...
    def input(self, tensor: _Declaration, strides: Sequence[int], /) -> int: ...
    def constant(self, tensor: _Declaration, data: bytes, /) -> int: ...
    def parameter(self, tensor: _Declaration, data: bytes | NDArray[Any], /) -> int: ...
    def size_input(self, name: str, size: int, /) -> None: ...
    def forbid(self, condition: int, message: str, /) -> None: ...
    def require(self, low: int, high: int, message: str, /) -> None: ...
    def number(self, number: float, /) -> int: ...
    def op(
        self,
        name: str,
        operands: Sequence[int],
        attrs: dict[str, Any],
        outputs: Sequence[_Declaration],
        formats: Sequence[str],
        origin: str,
        place: str = "",
        /,
    ) -> list[int]: ...
    def describe(self, value: int, /) -> tuple[str, str, tuple[int | str, ...]]:
        """Its name, type and shape, in which a run-time size is its name."""

    def text(self, results: Sequence[tuple[int, str, int]], /) -> bytes: ...
    def finish(self, results: Sequence[tuple[int, str, int]], /) -> Graph:
        """Each result is a value, a name or "", and the input that it overwrites or 0."""

def load(data: bytes, arch: str, threads: int = 0) -> Loaded: ...
def load_file(path: bytes, arch: str, threads: int = 0) -> Loaded: ...
def compile(source: _Source | Graph, options: Options, /) -> Loaded: ...
def check(source: _Source, options: Options, /) -> None: ...
def emit(source: _Source, options: Options, stage: int, /) -> bytes: ...
def explain(
    source: _Source | Loaded, options: Options, symbols: Sequence[int], form: int, /
) -> bytes: ...
def time_kernels(
    module: Loaded,
    binding: Binding,
    inputs: Sequence[int],
    outputs: Sequence[int],
    threads: int,
    seconds: float,
    form: int,
    /,
) -> bytes: ...
def expand(source: _Source, options: Options, /) -> bytes: ...
def split(source: _Source, options: Options, /) -> bytes: ...
def describe_op(name: str, options: Options, /) -> bytes: ...
def expandable_ops(options: Options, /) -> bytes: ...
def ops_as_json(options: Options, /) -> bytes: ...
def describe_array(
    array: object,
) -> tuple[int, str, _Sizes, _Sizes | None, tuple[int, int], bool] | None:
    """Address, type, shape, strides, device and writability, of an array or a DLPack capsule."""

def relabel_as_bfloat16(capsule: object, /) -> None: ...
def empty(shape: Sequence[int], dtype: str, /) -> NDArray[Any]: ...
def synchronize(stream: int, /) -> None: ...
def has_openmp() -> bool: ...
def advise_huge_pages(address: int, count: int, /) -> None: ...
def draw_mask(generator: int, mask: int, count: int, probability: float, /) -> bool:
    """Takes the addresses of PyTorch's C++ generator and of the bools. False if it cannot draw."""
