"""The strides that eager gives an op's results.

PyTorch traces with Python models of its ops, and for operands that are not row-major many of those
pick another layout than the real kernel. That shows in outputs, in `as_strided`, and in whether
`reshape` copies. No rule covers all ops, so the real kernel is asked: it runs once on stand-ins.
"""

from __future__ import annotations

import dataclasses
import functools
import math
import operator
import re
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch._dispatch.python import no_python_dispatcher
from torch._subclasses.fake_tensor import FakeTensor
from torch.fx.experimental.symbolic_shapes import free_unbacked_symbols
from torch.fx.node import map_aggregate
from torch.utils._mode_utils import no_dispatch
from torch.utils._pytree import tree_map

from opweld.torch import _table
from opweld.torch._decompositions import leaves, tensors_in
from opweld.torch._sizes import SYMBOLIC, memory_order, plain, shape_of, strides_of, typical

# An operand of more elements than this first gets a stand-in whose axes are at most that long.
_MAX_ELEMENTS, _LONGEST_AXIS = 1 << 16, 4


def _dense_strides(shape: Sequence[Any], order: Sequence[int]) -> tuple[Any, ...]:
    """`order` has the axes from the outermost in memory to the innermost."""
    strides, span = [1] * len(shape), 1
    for axis in reversed(order):
        strides[axis], span = span, span * shape[axis]
    return tuple(strides)


@dataclasses.dataclass(frozen=True)
class _Form:
    """A tensor without its values."""

    dtype: torch.dtype
    device: torch.device
    shape: tuple[int, ...]
    strides: tuple[int, ...]

    @classmethod
    def of(cls, x: torch.Tensor) -> _Form:
        shape, strides = (tuple(map(typical, numbers)) for numbers in (x.shape, x.stride()))
        return cls(x.dtype, x.device, shape, strides)

    @property
    def order(self) -> list[int]:
        """An axis of one element lies inside a longer one with the same stride."""
        return sorted(range(len(self.shape)), key=lambda k: (-self.strides[k], self.shape[k] == 1))

    @property
    def is_row_major(self) -> bool:
        return self.strides == _dense_strides(self.shape, range(len(self.shape)))

    def shrunk(self) -> _Form:
        """With the same order of axes, and the same ones broadcast or apart by gaps."""
        shape, strides = [min(n, _LONGEST_AXIS) for n in self.shape], list(self.strides)
        old_span = span = 1
        for axis in reversed(self.order):
            if self.strides[axis] != 0:
                strides[axis] = span + (self.strides[axis] != old_span)
                if self.shape[axis] != 1:
                    old_span = self.strides[axis] * self.shape[axis]
                    span = strides[axis] * shape[axis]
        return _Form(self.dtype, self.device, tuple(shape), tuple(strides))

    def stand_in(self, integer: int) -> torch.Tensor:
        length = 1 + sum((n - 1) * s for n, s in zip(self.shape, self.strides, strict=True))
        fill = 1 if self.dtype.is_floating_point else integer
        memory = torch.full([max(length, 0)], fill, dtype=self.dtype, device=self.device)
        return memory.as_strided(self.shape, self.strides)


def _map_forms(function: Callable[[_Form], object], nest: Any) -> Any:
    return map_aggregate(nest, lambda x: function(x) if isinstance(x, _Form) else x)


def _takes_sizes(op: Any) -> bool:
    return any("SymInt" in str(argument.real_type) for argument in op._schema.arguments)


@functools.lru_cache(maxsize=4096)
def _run(op: Any, call: Any) -> list[_Form | None] | None:
    """The forms of the real results, or None if the op refuses every stand-in.

    Calls with 2 and with 2.0 share an answer, so it tells only the type of a norm's statistics.
    """
    forms = [x for x in leaves(call) if isinstance(x, _Form)]
    attempts = [call]
    if not _takes_sizes(op) and any(math.prod(x.shape) > _MAX_ELEMENTS for x in forms):
        attempts.insert(0, _map_forms(_Form.shrunk, call))
    is_random = torch.Tag.nondeterministic_seeded in op.tags
    gpus = {x.device for x in forms if x.device.type == "cuda"}
    for attempt in attempts:
        # Zeros are valid indices, and ones are valid divisors.
        for integer in (0, 1):
            try:
                with no_dispatch(), no_python_dispatcher(), torch.random.fork_rng(gpus, is_random):
                    args, kwargs = _map_forms(operator.methodcaller("stand_in", integer), attempt)
                    results = leaves(op(*args, **kwargs))
            except (RuntimeError, IndexError, ValueError, AssertionError):
                continue
            return [_Form.of(x) if isinstance(x, torch.Tensor) else None for x in results]
    return None


def _is_plain(x: torch.Tensor) -> bool:
    is_strided = isinstance(x, FakeTensor) and x.layout == torch.strided and not x.is_nested
    return is_strided and x.device.type in ("cpu", "cuda")


def _is_mixed_norm(op: Any, call: Any) -> bool:
    """With 16-bit values and float32 weights, eager keeps the statistics in float32."""
    types = {x.dtype for x in tensors_in(call)}
    return re.search("(batch|group|layer)_norm", op.__name__) is not None and len(types) > 1


def _is_in_doubt(op: Any, call: Any, results: Any) -> bool:
    schema = op._schema
    if op.namespace != "aten" or schema.is_mutable or any(x.alias_info for x in schema.returns):
        return False
    given, made = tensors_in(call), tensors_in(results)
    if not any(x.dim() > 1 and 0 not in shape_of(x) for x in made) or not all(
        map(_is_plain, given + made)
    ):
        return False
    traced = [x for x in leaves((call, made)) if isinstance(x, (torch.Tensor, *SYMBOLIC))]
    return (
        not free_unbacked_symbols(traced)
        and (_is_mixed_norm(op, call) or not all(_Form.of(x).is_row_major for x in given + made))
        and not any(x.untyped_storage() is y.untyped_storage() for x in given for y in made)
        # PyTorch traces these by asking its libraries, whose choice depends on the sizes.
        and not _table.library_of(op)
    )


def _as_key(x: Any) -> Any:
    if isinstance(x, torch.Tensor):
        return _Form.of(x)
    return x.node.hint if isinstance(x, SYMBOLIC) else x


def _laid_out(fake: Any, real: _Form | None, keeps_type: bool) -> Any:
    if real is None or fake is None or len(real.shape) != fake.dim() or 0 in real.shape:
        return fake
    if real.shape == shape_of(fake):
        strides = real.strides
    else:
        # Only the order of the axes carries over to other sizes.
        moving = [[k for k in xs if real.shape[k] != 1] for xs in (real.order, memory_order(fake))]
        if real.strides != _dense_strides(real.shape, real.order) and moving[0] == moving[1]:
            strides = fake.stride()
        else:
            strides = _dense_strides(fake.shape, real.order)
    dtype = fake.dtype if keeps_type else real.dtype
    if tuple(map(plain, strides)) == strides_of(fake) and dtype == fake.dtype:
        return fake
    with fake.fake_mode:
        return torch.empty_strided(fake.shape, strides, dtype=dtype, device=fake.device)


def with_eager_strides(op: Any, args: Any, kwargs: Any, traced: Any) -> Any:
    """`traced` is what an op gave for fake tensors."""
    call: Any = args, kwargs or {}
    real = _run(op, map_aggregate(call, _as_key)) if _is_in_doubt(op, call, traced) else None
    if real is None:
        return traced
    forms, keeps_type = iter(real), not _is_mixed_norm(op, call)
    return tree_map(lambda fake: _laid_out(fake, next(forms), keeps_type), traced)
