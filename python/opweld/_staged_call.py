"""The calls that the extension does not make directly: those that need copies, or are wrong."""

from __future__ import annotations

import dataclasses
import math
import operator
from collections.abc import Sequence
from typing import Any, Literal, TypeAlias, get_args

from opweld import _native
from opweld._arrays import Array, View, choose_library, note_writes, numpy_dtype, row_major
from opweld._errors import Error
from opweld._overlap import Argument, overlaps_itself, refuse_overlaps
from opweld._sources import TARGETS

# In the order of opweld_role.
Role: TypeAlias = Literal["read", "updated", "written", "alias", "placeholder", "size"]
ROLES: tuple[Role, ...] = get_args(Role)


def _label(side: str, number: int, name: str) -> str:
    return f"{side} {number} ({name})" if name else f"{side} {number}"


def _as_scalar(view: View, shape: Sequence[int]) -> View:
    """The shapes [] and [1] stand for each other."""
    if view.shape in ((), (1,)) and shape in ((), (1,)):
        return dataclasses.replace(view, shape=tuple(shape), strides=tuple(shape))
    return view


def _number(label: str, given: Any) -> int:  # noqa: ANN401
    """An integer, or an array of just one."""
    try:
        is_single = getattr(given, "shape", None) in ((), (1,))
        number = given.item() if is_single else given
        if not isinstance(number, bool) and abs(operator.index(number)) < 2**63:
            return operator.index(number)
    except TypeError:
        pass
    found = given if isinstance(given, int | float) else f"of type {type(given).__name__}"
    raise Error(f"{label} is {found}, expected a size as an integer of 64 bits")


class StagedCall:
    """Checks and binds the inputs. `run` copies what the kernels cannot use as it is."""

    def __init__(
        self, module: _native.Loaded, inputs: Sequence[object], stream: object = None
    ) -> None:
        self._module, self._arguments, self._stream = module, inputs, stream
        self._target = TARGETS[module.target]
        declared = module.inputs
        if len(inputs) != len(declared):
            names = ", ".join(tensor[0] for tensor in declared)
            expected = (
                f"{len(declared)} ({names})" if any(t[0] for t in declared) else len(declared)
            )
            raise Error(f"found {len(inputs)} inputs, expected {expected}")
        # None for a size.
        self._views: list[View | None] = []
        # The caller's own arrays, of which none that is written may overlap another.
        self._given: list[tuple[str, View, bool]] = []
        arrays = [x for x, t in zip(inputs, declared, strict=True) if ROLES[t[2]] != "size"]
        if arrays:
            self._library = choose_library(module.gpu, arrays[0], stream)
        layouts: list[tuple[str, tuple[int, ...], tuple[int, ...]]] = []
        for k, tensor in enumerate(declared):
            if ROLES[tensor[2]] == "size":
                self._views.append(None)
                layouts.append(("int64", (_number(_label("input", k, tensor[0]), inputs[k]),), ()))
            else:
                self._views.append(view := self._read_input(k, tensor))
                layouts.append((view.dtype, view.shape, view.strides))
        self.binding = module.bind(layouts)
        # Copies that the kernels write, and where they go afterwards.
        self._pending: list[tuple[View, View]] = []

    def _view(self, label: str, array: object, scalar_type: str | None = None) -> View:
        try:
            if scalar_type and type(array) in (bool, int, float, complex):
                assert isinstance(array, int | float | complex)
                return self._library.scalar(array, scalar_type)
            return self._library.view(array)
        except Error as error:
            raise Error(f"{label} {error}") from error.__cause__

    def _read_input(self, number: int, tensor: _native._Tensor) -> View:
        name, dtype, role, _, shape, _, _ = tensor
        label = _label("input", number, name)
        view = _as_scalar(self._view(label, self._arguments[number], dtype), shape)
        if view.dtype != dtype:
            raise Error(f"{label} has type {view.dtype}, expected {dtype}")
        if ROLES[role] == "updated":
            self._check_writable(label + " is updated in place, but", view)
        self._given.append((label, view, ROLES[role] == "updated"))
        return view

    @staticmethod
    def _check_writable(prefix: str, view: View) -> None:
        if not view.is_writable:
            raise Error(f"{prefix} is read-only")
        if overlaps_itself(view.as_numpy()):
            raise Error(f"{prefix} has the strides {list(view.strides)}, so its elements overlap")

    def _stage(self, view: View, tensor: _native._Tensor) -> View:
        _, dtype, role, _, shape, strides, _ = tensor
        if view.has_strides(strides):
            return view
        copy = self._library.temporary(dtype, shape, strides)
        if ROLES[role] != "written":
            self._library.copy(view, copy)
        if ROLES[role] != "read":
            self._pending.append((copy, view))
        return copy

    def _stage_inputs(self) -> list[View | None]:
        pairs = zip(self._views, self.binding.inputs, strict=True)
        return [view and self._stage(view, tensor) for view, tensor in pairs]

    def _place_output(self, number: int, tensor: _native._Tensor, given: object) -> View | None:
        name, dtype, role, aliased, shape, strides, _ = tensor
        label = _label("output", number, name)
        if ROLES[role] == "alias" and given is not None and given is not self._arguments[aliased]:
            raise Error(f"{label} is input {aliased}, so out must have that array or None for it")
        if ROLES[role] != "written":
            return None
        if given is None:
            return self._library.empty(dtype, shape, strides)
        view = _as_scalar(self._view(label, given), shape)
        if view.dtype != dtype:
            raise Error(f"{label} has type {view.dtype}, expected {dtype}")
        if view.shape != shape:
            raise Error(f"{label} has shape {list(view.shape)}, expected {list(shape)}")
        self._check_writable(label, view)
        self._given.append((label, view, True))
        return self._stage(view, tensor)

    def _place_workspace(self, given: object) -> View | None:
        needed = self.binding.workspace_bytes
        if given is None:
            is_needed = needed > 0 and self._target != "cpu"
            return self._library.temporary("uint8", (needed,), (1,)) if is_needed else None
        view = self._view("workspace", given)
        self._check_writable("workspace", view)
        size = math.prod(view.shape) * numpy_dtype(view.dtype).itemsize
        if size < needed:
            raise Error(f"workspace has {size} bytes, expected at least {needed}")
        if not view.has_strides(row_major(view.shape)):
            raise Error(f"workspace has the strides {list(view.strides)}, but must be contiguous")
        if needed and view.address % _native.workspace_alignment:
            raise Error(f"workspace is not aligned to {_native.workspace_alignment} bytes")
        if not needed:
            return None
        used = view.as_numpy().reshape(-1).view("uint8")[:needed]
        self._given.append(("the workspace", dataclasses.replace(view, array=used), True))
        return view

    def run(
        self,
        threads: int,
        out: Sequence[object] | None,
        workspace: object,
        skip_gpu_checks: bool = False,
    ) -> tuple[Array, ...]:
        declared = self.binding.outputs
        if out is not None and not isinstance(out, list | tuple):
            raise Error(f"out is of type {type(out).__name__}, expected a list of the outputs")
        given = [None] * len(declared) if out is None else list(out)
        if len(given) != len(declared):
            raise Error(f"found {len(given)} outputs in out, expected {len(declared)}")
        if not any(self._views):
            first = next((x for x in given if x is not None), None)
            self._library = choose_library(self._module.gpu, first, self._stream)

        with self._library.working():
            inputs = self._stage_inputs()
            outputs = [self._place_output(k, x, given[k]) for k, x in enumerate(declared)]
            scratch = self._place_workspace(workspace)
            if any(is_written for *_, is_written in self._given):
                refuse_overlaps(Argument(k, x.as_numpy(), written) for k, x, written in self._given)
            self.binding.launch(
                [x.address if x else 0 for x in inputs],
                [x.address if x else 0 for x in outputs],
                threads,
                stream=self._library.stream,
                workspace=scratch.address if scratch else 0,
                skip_gpu_checks=skip_gpu_checks,
            )
            for copy, target in self._pending:
                self._library.copy(copy, target)
        tensors = zip((*self._arguments, *given), (*self.binding.inputs, *declared), strict=True)
        note_writes(x for x, (_, _, role, *_) in tensors if ROLES[role] in ("updated", "written"))
        return tuple(map(self._result, declared, given, outputs))

    def time_kernels(self, threads: int, seconds: float, form: int) -> bytes:
        """It runs on copies of the updated inputs, so the caller's stay as they are."""
        if not any(self._views):
            self._library = choose_library(self._module.gpu, None, self._stream)
        with self._library.working():
            inputs = self._stage_inputs()
            for k, (_, dtype, role, _, shape, strides, _) in enumerate(self.binding.inputs):
                if ROLES[role] == "updated" and (view := inputs[k]):
                    inputs[k] = copy = self._library.empty(dtype, shape, strides)
                    self._library.copy(view, copy)
            outputs = [self._place_output(k, x, None) for k, x in enumerate(self.binding.outputs)]
            reads, writes = ([x.address if x else 0 for x in xs] for xs in (inputs, outputs))
            return _native.time_kernels(
                self._module, self.binding, reads, writes, threads, seconds, form
            )

    def _result(self, tensor: _native._Tensor, given: object, view: View | None) -> Array:
        _, _, role, aliased, *_ = tensor
        if view is None:
            return self._arguments[aliased] if ROLES[role] == "alias" else None
        return self._library.hand_over(view) if given is None else given
