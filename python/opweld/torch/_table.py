"""Which ATen ops go to opweld: those with a row, and those that PyTorch decomposes into them."""

from __future__ import annotations

from collections.abc import Container, Mapping, Sequence
from typing import Any

import torch

from opweld.torch import (
    _activations,
    _attention,
    _convolutions,
    _elementwise,
    _gathers,
    _interpolation,
    _layers,
    _losses,
    _moves,
    _norms,
    _pooling,
    _products,
    _reductions,
    _writes,
)
from opweld.torch._call import Row, Rows

aten = torch.ops.aten

VIEWS: Rows = _moves.VIEW_ROWS
PRODUCTS: Rows = _products.ROWS | _convolutions.ROWS | _attention.ROWS
# On a GPU, torch.compile leaves these to PyTorch, whose libraries have tensor cores and atomics.
FOR_CPU: Rows = (
    PRODUCTS
    | _pooling.ROWS
    | _gathers.GRADIENT_ROWS
    | _interpolation.GRADIENT_ROWS
    | _writes.SUM_ROWS
)
# An element of their results comes from other positions than its own.
MOVES: Rows = (
    _moves.ROWS
    | _gathers.ROWS
    | _writes.ROWS
    | _reductions.SCAN_ROWS
    | _interpolation.ROWS
    | _pooling.MAX_ROWS
    | FOR_CPU
)
ROWS: Rows = (
    _elementwise.ROWS
    | _activations.ROWS
    | _losses.ROWS
    | _norms.ROWS
    | _reductions.ROWS
    | MOVES
    | VIEWS
)

_DECOMPOSED = {
    "activations": """
        celu elu gelu gelu_backward glu glu_backward hardsigmoid hardsigmoid_backward hardswish
        leaky_relu leaky_relu_backward log_sigmoid_forward log_sigmoid_backward mish mish_backward
        _prelu_kernel _prelu_kernel_backward sigmoid_backward silu silu_backward softplus
        softplus_backward tanh_backward native_dropout_backward hardtanh""",
    "arithmetic": """
        deg2rad rad2deg frac heaviside isneginf isposinf logaddexp logaddexp2 nan_to_num sinc
        addr linalg_cross""",
    "reductions": "aminmax count_nonzero dist linalg_vector_norm logsumexp nansum norm trace",
    "softmax": """
        _softmax _log_softmax _log_softmax_backward_data _safe_softmax""",
    "norms": """
        native_layer_norm_backward _native_batch_norm_legit_no_training
        _fused_rms_norm _fused_rms_norm_backward _weight_norm_interface""",
    "losses": """
        binary_cross_entropy_backward binary_cross_entropy_with_logits mse_loss mse_loss_backward
        nll_loss_forward nll_loss_backward nll_loss2d_forward nll_loss2d_backward""",
    "moves": """
        stack slice_backward select_backward pixel_shuffle pixel_unshuffle channel_shuffle im2col
        diag_embed eye""",
}


def _find(name: str) -> Any:
    """None if this release of PyTorch lacks the op."""
    packet, _, overload = name.partition(".")
    op = getattr(aten, packet, None)
    return getattr(op, overload, None) if overload else op


DECOMPOSED = {op for names in _DECOMPOSED.values() for op in map(_find, names.split()) if op}
DECOMPOSED |= _layers.FORMULAS.keys()


def is_in(table: Container[Any], op: object) -> bool:
    """A packet stands for those of its overloads that write to no argument."""
    if not isinstance(op, torch._ops.OpOverload):
        return False
    return op in table or (op.overloadpacket in table and not op._schema.is_mutable)


def row_of(op: Any, table: Mapping[Any, Row] = ROWS) -> Row:
    return table.get(op) or table[op.overloadpacket]


def is_mapped(op: object) -> bool:
    return is_in(ROWS, op) or is_in(DECOMPOSED, op)


def _name(op: object) -> str:
    return getattr(op, "__name__", "").partition(".")[0]


def library_of(op: object) -> str | None:
    """For a product, a convolution or attention, who computes it."""
    name = _name(op)
    if name in ("mm", "addmm", "bmm", "baddbmm", "addbmm", "mv", "addmv", "dot"):
        return "matrix products are left to PyTorch's libraries"
    if "convolution" in name:
        return "convolutions are left to PyTorch's libraries"
    if "attention" in name:
        return "attention is left to PyTorch's kernels"
    return None


def is_for_cpu(op: object, args: Sequence[object]) -> bool:
    is_put = op in (aten.index_put.default, aten._unsafe_index_put.default)
    return is_in(FOR_CPU, op) or (is_put and any(args[3:]))


def why_not_on_gpu(op: object) -> str:
    return library_of(op) or "on a GPU it is left to PyTorch's kernel"


def why_not_mapped(op: object) -> str:
    name = _name(op)
    if library := library_of(op):
        return library
    if name == "send_scalar":
        return "a number on the CPU is an operand on the GPU"
    is_seeded = torch.Tag.nondeterministic_seeded in getattr(op, "tags", ())
    if is_seeded or name == "draw_mask" or name.endswith("rng_state"):
        return "random numbers come from PyTorch's generator"
    return "it is not in the op table"
