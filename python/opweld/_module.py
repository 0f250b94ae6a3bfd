"""Compiled graphs."""

from __future__ import annotations

import array
import dataclasses
import functools
import json
import operator
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal

from opweld import _native, _sources
from opweld._errors import Error
from opweld._float_mode import in_default_float_mode
from opweld._graph import Graph
from opweld._size_names import SizeNames
from opweld._sources import FilePath, Text
from opweld._staged_call import ROLES, Role, StagedCall

if TYPE_CHECKING:
    from onnx import ModelProto

# In the order of opweld_report_format.
_FORMATS = ("text", "json", "svg", "dot")


@dataclasses.dataclass(frozen=True)
class TensorInfo:
    """An input or output of a module. None stands for a size or stride that a call decides."""

    __module__ = "opweld"

    name: str
    dtype: str
    shape: tuple[int | None, ...]
    strides: tuple[int | None, ...]
    """In elements."""
    role: Role
    input: int | None
    """For an alias, the number of the input that it is."""


def _describe(tensors: Sequence[_native._Tensor]) -> tuple[TensorInfo, ...]:
    def known(sizes: Sequence[int]) -> tuple[int | None, ...]:
        return tuple(None if size < 0 else size for size in sizes)

    return tuple(
        TensorInfo(
            name,
            dtype,
            () if ROLES[role] == "size" else known(shape),
            () if ROLES[role] == "size" else known(strides),
            ROLES[role],
            number if ROLES[role] == "alias" else None,
        )
        for name, dtype, role, number, shape, strides, _ in tensors
    )


class Module(_native.Callable):
    """A compiled graph, from `compile` or `load`. Many threads may call it at once.

    `module(*inputs, out=None, stream=None, workspace=None)` returns a tuple of the outputs. The
    inputs are NumPy arrays or have DLPack, and the outputs are of the first one's kind. An input
    whose role is "size" is an int. On a GPU, a call waits for each check on the data, such as that
    of an index's range, unless `skip_gpu_checks=True`.
    """

    __module__ = "opweld"

    @property
    def name(self) -> str:
        return self._loaded.name

    @property
    def target(self) -> str:
        return _sources.TARGETS[self._loaded.target]

    @property
    def arch(self) -> str:
        """The architecture that was picked for this machine."""
        return self._loaded.arch

    @property
    def inputs(self) -> tuple[TensorInfo, ...]:
        return _describe(self._loaded.inputs)

    @property
    def outputs(self) -> tuple[TensorInfo, ...]:
        return _describe(self._loaded.outputs)

    @property
    def weight_bytes(self) -> int:
        """The size of all its parameters, with equal ones counted once."""
        return self._loaded.weight_bytes

    @property
    def size_names(self) -> tuple[str, ...]:
        """What the graph calls the run-time sizes s0, s1, ..., or else those names."""
        return self._sizes.names

    @functools.cached_property
    def _sizes(self) -> SizeNames:
        return SizeNames(self._loaded)

    def output_shapes(self, *inputs: object) -> tuple[tuple[int, ...], ...]:
        """The shapes that a call on these arrays gives."""
        return tuple(tensor[4] for tensor in self._stage(inputs).binding.outputs)

    def workspace_bytes(self, *inputs: object) -> int:
        """The size of the `workspace` that a call on these arrays needs."""
        return self._stage(inputs).binding.workspace_bytes

    def save(self, path: FilePath) -> None:
        """Writes a `.weld` file. On failure, an older file stays as it was."""
        self._loaded.save(_sources.encode_path(path))

    def explain(
        self,
        format: Literal["text", "json", "svg", "dot"] = "text",
        *,
        sizes: Sequence[int] | Mapping[str, int] = (),
    ) -> str:
        """The kernels, their traffic and the reason for each cut.

        "dot" is a picture as Graphviz text, and "svg" is what Graphviz's `dot` makes of that.
        `sizes` gives the run-time sizes to count bytes for: the first few in order, or by name.
        For a GPU, the text and the JSON also have the simulator's counts, on random inputs.
        """
        if format not in _FORMATS:
            raise Error(f"the format is {format!r}, expected one of {', '.join(_FORMATS)}")
        if isinstance(sizes, Mapping):
            # The typical sizes are those of every target, and the CPU's report needs no simulation.
            plan = _native.explain(
                self._loaded, _sources.options("cpu"), [], _FORMATS.index("json")
            )
            typical = json.loads(plan)["symbols"]
            sizes = self._sizes.in_order(sizes, typical)
        try:
            symbols = array.array("q", iter(sizes)).tolist()
        except (TypeError, OverflowError):
            raise Error(f"sizes is {sizes!r}, expected a sequence of 64-bit integers") from None
        report = _native.explain(
            self._loaded, _sources.options(self.target), symbols, _FORMATS.index(format)
        )
        text = report.decode(errors="backslashreplace")
        legend = self._sizes.legend(text) if format == "text" else ""
        return f"{text}{legend}\n" if legend else text

    def bench(
        self, *inputs: object, format: Literal["text", "json"] = "text", seconds: float = 1.0
    ) -> str:
        """As `explain`, with each kernel's time beside its floor.

        It calls the module on `inputs` for about `seconds`, and leaves them as they are. For a GPU
        it gives the simulator's counts on these inputs instead of times.
        """
        if format not in _FORMATS[:2]:
            raise Error(f"the format is {format!r}, expected text or json")
        if not isinstance(seconds, int | float) or not seconds >= 0:
            raise Error(f"seconds is {seconds!r}, expected a number from 0 up")
        call = self._stage(inputs)
        report = call.time_kernels(self._threads, seconds, _FORMATS.index(format))
        return report.decode(errors="backslashreplace")

    def _call_staged(
        self,
        *inputs: object,
        out: Sequence[object] | None = None,
        stream: object = None,
        workspace: object = None,
        skip_gpu_checks: bool = False,
    ) -> tuple[Any, ...]:
        return self._stage(inputs, stream).run(self._threads, out, workspace, bool(skip_gpu_checks))

    # Python's message for a wrong keyword names the function by this.
    _call_staged.__qualname__ = "Module.__call__"

    @in_default_float_mode
    def _stage(self, inputs: Sequence[object], stream: object = None) -> StagedCall:
        try:
            return StagedCall(self._loaded, inputs, stream)
        except Error as error:
            if legend := self._sizes.legend(str(error)):
                error.args = (f"{error}, {legend}",)
            raise

    def _repr_svg_(self) -> str | None:
        try:
            return self.explain("svg")
        except Error as error:
            # The notebook then shows `repr`, and the reason without a traceback.
            warnings.warn(str(error), stacklevel=2)
            return None

    def __repr__(self) -> str:
        def listed(tensors: Sequence[_native._Tensor]) -> str:
            return ", ".join(
                f"{name}: int = {self._sizes.with_names(shape)[1:-1]}".removesuffix(f" = {name}")
                if ROLES[role] == "size"
                else f"{name}: {dtype}{self._sizes.with_names(shape)}"
                for name, dtype, role, *_, shape in tensors
            )

        inputs, outputs = listed(self._loaded.inputs), listed(self._loaded.outputs)
        return f"<opweld.Module {self.name}({inputs}) -> ({outputs}) for {self.arch}>"

    def __bytes__(self) -> bytes:
        return self._loaded.data

    def __reduce__(self) -> tuple[Callable[..., Module], tuple[bytes, int | None]]:
        return load, (bytes(self), self._threads or None)

    def __copy__(self) -> Module:
        return self

    def __deepcopy__(self, memo: object) -> Module:
        return self


def thread_count(threads: int | None) -> int:
    if threads is None:
        return 0
    if not hasattr(threads, "__index__") or not 1 <= operator.index(threads) <= _native.max_threads:
        raise Error(f"threads is {threads!r}, expected None or 1 to {_native.max_threads}")
    return operator.index(threads)


def compile(
    source: Text | Mapping[str, Any] | Graph | ModelProto | _native.Graph,
    target: str = "cpu",
    threads: int | None = None,
    fuse: bool = True,
    *,
    arch: str | Sequence[str] | None = None,
    ops: Text | Sequence[Text] = (),
    cache: FilePath | bool = True,
) -> Module:
    """Compiles a JSON description or MLIR, given as a path, text or dict, or a `Graph`.

    It also takes an ONNX model: a path that ends in `.onnx`, an `onnx.ModelProto`, or its bytes.

    target: "cpu", "cuda", or "cuda-sim", which runs the GPU kernels on host arrays.
    threads: the most that a call uses. None means the CPUs that the process may use.
    fuse: False gives one kernel for each primitive.
    arch: such as "x86-64-v3", "armv8-a" or "sm_90". Of several, the best is picked at each load.
        A module only for another family of CPUs can be saved and explained, but not called.
    ops: paths or texts of MLIR, whose `gk` functions define further composite ops.
    cache: a folder, or False for none. True means `OPWELD_CACHE`, or else the user's cache folder.
    """
    count = thread_count(threads)
    options = _sources.options(target, arch, fuse, _sources.read_all(ops), cache)
    given: Any = source._finish() if isinstance(source, Graph) else source
    if _sources.is_onnx(given):
        given = _sources.read_onnx(given)
    graph = given if isinstance(given, _native.Graph) else _sources.read(given)
    return Module(_native.compile(graph, options), count)


def load(
    source: FilePath | bytes, threads: int | None = None, *, arch: str | None = None
) -> Module:
    """Loads a `.weld` file, or the bytes of one. It is executable code: load only what you trust.

    A file with weights is mapped: replace or delete it at will, but do not write to it in place.

    arch: one of the module's architectures. None means the best that this machine runs.
    """
    count = thread_count(threads)
    if arch is not None and not (isinstance(arch, str) and arch.isprintable()):
        raise Error(f"arch is {arch!r}, expected None or a name such as 'x86-64-v3'")
    if isinstance(source, bytes | bytearray | memoryview):
        return Module(_native.load(bytes(source), arch or "", count), count)
    return Module(_native.load_file(_sources.encode_path(source), arch or "", count), count)


# Pickles name this function, so it must be found where it will stay.
compile.__module__ = load.__module__ = "opweld"
