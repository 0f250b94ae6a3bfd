"""Takes an op of the exported graph apart into rows of the op table, and writes to memory.

The graph keeps composite ops whole and is not functional. Tracing it again would take longer than
all the rest, so each op is taken apart alone, once for all layers with equal operands.
"""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Hashable, Iterator
from typing import Any

import torch
from torch._dispatch.python import enable_python_dispatcher
from torch.fx.node import map_aggregate

from opweld.torch import _table
from opweld.torch._decompositions import (
    Decomposition,
    Recorder,
    Step,
    check_tensor,
    key_of,
    leaves,
    op_name,
    tensors_in,
)
from opweld.torch._export._rows import ROWS
from opweld.torch._formulas import FORMULAS, traced_as
from opweld.torch._sizes import UnsupportedError, shape_of

aten, prims = torch.ops.aten, torch.ops.prims

WRITE = aten.copy_.default
"""The only step that changes a tensor."""


@contextlib.contextmanager
def eager_formulas() -> Iterator[None]:
    """Ops come apart as the op table expects, and not into the calls of a library."""
    with contextlib.ExitStack() as stack:
        for change in itertools.starmap(traced_as, FORMULAS.items()):
            stack.enter_context(change)
        was_enabled = torch._C._get_mkldnn_enabled()
        stack.callback(torch._C._set_mkldnn_enabled, was_enabled)
        torch._C._set_mkldnn_enabled(False)
        yield


def _without_writes(op: Any) -> Any:
    """The overloads that return what `op` writes, if it is of the form `add_` or `add.out`."""
    name = op.overloadpacket.__name__
    is_out = any(argument.is_out for argument in op._schema.arguments)
    if not is_out and (name.endswith("__") or not name.endswith("_")):
        return None
    return getattr(getattr(torch.ops, op.namespace), name if is_out else name[:-1], None)


def as_view(op: Any) -> Any:
    """For an op such as `squeeze_` the view that its operand becomes, if there is one."""
    packet = _without_writes(op)
    overloads = [getattr(packet, name) for name in packet.overloads()] if packet else []
    names = [argument.name for argument in op._schema.arguments]
    return next((x for x in overloads if [y.name for y in x._schema.arguments] == names), op)


def pure_row(op: Any, operands: Any) -> Any:
    """For an op such as `add_`, the row that gives the new value, if no type is promoted."""
    packet = _without_writes(op) if op._schema.is_mutable else None
    pure = getattr(packet, op._overloadname or "default", None) if packet else None
    is_plain = (
        pure and torch.Tag.pointwise in pure.tags and op._overloadname in ("", "default", "Tensor")
    )
    types = {x.dtype for x in tensors_in(operands)}
    return pure if is_plain and len(types) == 1 and _table.is_in(ROWS, pure) else None


class _WriteRecorder(Recorder):  # type: ignore[no-untyped-call]
    """An op in place becomes its pure form and a write."""

    rows = ROWS

    def __torch_dispatch__(self, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if op in (WRITE, prims.copy_to.default):
            self.steps.append(Step(WRITE, self.slots(args[:2]), {}, ()))
            return args[0]
        is_seeded = torch.Tag.nondeterministic_seeded in op.tags
        if is_seeded and not (op._can_decompose() or _table.is_in(ROWS, op)):
            raise UnsupportedError("it draws random numbers; for a dropout, call model.eval()")
        pure = _without_writes(op) if op._schema.is_mutable and not op._can_decompose() else None
        if pure is None:
            return super().__torch_dispatch__(op, types, args, kwargs)
        if torch.Tag.inplace_view in op.tags:
            raise UnsupportedError(f"it needs {op_name(op)}, which changes a tensor's shape")
        outs = [argument.name for argument in op._schema.arguments if argument.is_out]
        targets = [kwargs[name] for name in outs] or args[0]
        with self:
            results = pure(*args, **{name: x for name, x in kwargs.items() if name not in outs})
            for target, result in zip(leaves(targets), leaves(results), strict=True):
                WRITE(target, result)
        return targets if not outs else tuple(targets) if len(outs) > 1 else targets[0]


def _may_alias(op: Any) -> bool:
    """Then the operand's strides decide whether the result is a view or a copy."""
    infos = [result.alias_info for result in op._schema.returns]
    return any(info is not None and not info.is_write for info in infos)


def _form(x: Any) -> Hashable:
    if isinstance(x, torch.Tensor):
        return x.dtype, x.device, shape_of(x)
    return tuple(map(_form, x)) if isinstance(x, list | tuple) else key_of(x)


class Decompositions:
    def __init__(self) -> None:
        self._known: dict[Hashable, Decomposition | str] = {}

    def find(self, op: Any, args: Any, kwargs: Any) -> Decomposition:
        """The arguments are as they were traced."""
        has_strides = _may_alias(op)
        form = (key_of if has_strides else _form)((args, list(kwargs.items())))
        key = op, form, autocast_state()
        if key not in self._known:
            try:
                self._known[key] = _record(op, args, kwargs, has_strides)
            except UnsupportedError as error:
                is_own = str(error).startswith(f"it needs {op_name(op)},")
                self._known[key] = "it is not in the op table" if is_own else str(error)
        found = self._known[key]
        if isinstance(found, str):
            raise UnsupportedError(found)
        return found


def autocast_state() -> tuple[torch.dtype | None, ...]:
    """Empty if no op is autocast."""
    if not torch._C._is_any_autocast_enabled():
        return ()
    devices = "cpu", "cuda"
    return tuple(
        torch.get_autocast_dtype(x) if torch.is_autocast_enabled(x) else None for x in devices
    )


def _record(op: Any, args: Any, kwargs: Any, has_strides: bool) -> Decomposition:
    """It runs in the program's fake mode."""

    def fresh(x: Any) -> Any:
        if not isinstance(x, torch.Tensor):
            return x
        check_tensor(x)
        if has_strides:
            return torch.empty_strided(x.shape, x.stride(), dtype=x.dtype, device=x.device)
        return torch.empty(x.shape, dtype=x.dtype, device=x.device)

    # Without autograd, composite ops that have a row reach the recorder whole.
    with enable_python_dispatcher(), torch.inference_mode():
        args, kwargs = map_aggregate((args, kwargs), fresh)
        with _WriteRecorder(tensors_in((args, kwargs))) as recorder:
            result = op(*args, **kwargs)
    return Decomposition(recorder.steps, leaves(recorder.slots(result)))
