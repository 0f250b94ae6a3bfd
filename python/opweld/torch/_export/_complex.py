"""Complex tensors inside a model, as in rotary embeddings. Each is a pair of real ones."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable
from typing import Any, TypeAlias

import torch
from torch.fx.node import map_aggregate

from opweld.torch._builder import Builder
from opweld.torch._decompositions import tensors_in
from opweld.torch._export._memory import Negated, Part, Stacked, Storage, Tensor, row_major
from opweld.torch._sizes import UnsupportedError, shape_of
from opweld.torch._value import Value

_Pair: TypeAlias = tuple[Value, Value]


@dataclasses.dataclass(frozen=True)
class Complex:
    real: Tensor
    imag: Tensor


def _polar(length: Value, angle: Value) -> _Pair:
    return length * angle.map("cos"), length * angle.map("sin")


_VIEWS: dict[str, Callable[[Any], Tensor | Complex]] = {
    "view_as_complex": lambda x: Complex(Part(x, 0), Part(x, 1)),
    "view_as_real": lambda z: Stacked([z.real, z.imag]),
    "real": lambda z: z.real,
    "imag": lambda z: z.imag,
    **dict.fromkeys(["conj", "_conj"], lambda z: Complex(z.real, Negated(z.imag))),
}

# They take the two parts of each operand, and give those of the result.
_FORMULAS: dict[str, Callable[..., tuple[Value, ...]]] = {
    "complex": lambda a, b, c, d: (a, c),
    "polar": lambda a, b, c, d: _polar(a, c),
    "add": lambda a, b, c, d: (a + c, b + d),
    "sub": lambda a, b, c, d: (a - c, b - d),
    "mul": lambda a, b, c, d: (a * c - b * d, a * d + b * c),
    "exp": lambda a, b: _polar(a.map("exp"), b),
    "abs": lambda a, b: (a.map("hypot", b),),
    "angle": lambda a, b: (b.map("atan2", a),),
}

# They do the same to both parts.
_LINEAR = """
    alias cat chunk clone contiguous copy_ detach detach_ embedding expand flatten flip gather index
    index_select lift_fresh_copy mean narrow neg permute repeat repeat_interleave reshape select
    slice split split_with_sizes squeeze stack sum t to _to_copy transpose type_as unbind unflatten
    unsqueeze view _unsafe_view"""


def _parts(builder: Builder, x: Any, dtype: torch.dtype) -> list[Value]:
    if isinstance(x, Complex):
        return [x.real.read().to(dtype), x.imag.read().to(dtype)]
    parts = (x.real, x.imag) if isinstance(x, complex) else (x, 0)
    return [builder.cast(y.read() if isinstance(y, Tensor) else y, dtype) for y in parts]


def _as_real(x: Any) -> Any:
    """For a traced tensor or a type, that of a part."""
    if isinstance(x, torch.Tensor) and x.is_complex():
        with x.fake_mode:  # type: ignore[attr-defined]
            return torch.empty_strided(
                x.shape, x.stride(), dtype=_as_real(x.dtype), device=x.device
            )
    return x.to_real() if isinstance(x, torch.dtype) else x


def call_complex(
    builder: Builder,
    call_real: Callable[..., list[Any]],
    op: Any,
    arguments: Any,
    fakes: Any,
    result: Any,
) -> list[Any]:
    """`call_real` takes an op, its args and kwargs, what was traced for them, and its result."""
    name = op.overloadpacket.__name__ if op.namespace == "aten" else ""
    args, kwargs = arguments
    if name in _VIEWS:
        return [_VIEWS[name](args[0])]
    if name in _FORMULAS and not kwargs and len(args) <= 2:
        parts = [y for x in args for y in _parts(builder, x, result.dtype.to_real())]
        made = [Storage(row_major(x.expand(shape_of(result)))) for x in _FORMULAS[name](*parts)]
        return [Complex(*made)] if result.is_complex() else made
    is_mixed = any(x.is_floating_point() for x in tensors_in((fakes, result)))
    if name not in _LINEAR.split() or is_mixed or not tensors_in(fakes)[0].is_complex():
        raise UnsupportedError("opweld does not have it for complex numbers")

    def on(part: str) -> list[Any]:
        def pick(x: Any) -> Any:
            return getattr(x, part) if isinstance(x, Complex) else _as_real(x)

        return call_real(op, *map_aggregate(arguments, pick), *real)

    real = map_aggregate((fakes, result), _as_real)
    return list(map(Complex, on("real"), on("imag")))
