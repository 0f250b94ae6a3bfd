"""The ops that keep all elements, and arrange or repeat them."""

from __future__ import annotations

from collections.abc import Sequence

from opweld._errors import Error, UnsupportedError
from opweld._frontend import Value, sizes
from opweld._frontend.dtypes import BOOL
from opweld.onnx._node import Node, Rows
from opweld.onnx._ops.constants import checked_shape
from opweld.onnx._ops.operands import integers


def _dropout(
    node: Node,
    x: Value,
    given_ratio: Value | None = None,
    training_mode: Value | None = None,
    *,
    ratio: float = 0.5,
    seed: int = 0,
) -> tuple[Value, Value]:
    """Not in training, unless the ratio is 0."""

    def is_zero(flag: Value | None) -> bool:
        return flag is not None and flag.known is not None and all(x == 0 for x in flag.known.flat)

    if not (training_mode is None or is_zero(training_mode) or is_zero(given_ratio)):
        raise UnsupportedError("opweld draws no random numbers")
    return x, node.builder.full(x.shape, 1, BOOL if node.opset >= 10 else x.dtype)


def _reshape(node: Node, x: Value, shape: Value, *, allowzero: int = 0) -> Value:
    """A run-time size in the shape never stands for 0's or −1's special meaning."""
    given = shape.sizes("the shape")
    if given.count(-1) > 1 or (not allowzero and 0 in given[x.rank :]):
        raise Error(f"cannot reshape {x} to {given}")
    return x.reshape(x.shape[k] if n == 0 and not allowzero else n for k, n in enumerate(given))


def _expand(node: Node, x: Value, shape: Value) -> Value:
    shapes = x.shape, tuple(checked_shape(shape))
    own, wanted = (node.builder.with_ones(one, shapes) for one in shapes)
    return x.reshape(own).broadcast_to(wanted)


def _flatten(node: Node, x: Value, *, axis: int = 1) -> Value:
    axis = axis if axis == x.rank else x.axis(axis)
    return x.reshape([sizes.product(x.shape[:axis]), sizes.product(x.shape[axis:])])


def _squeeze(
    node: Node, x: Value, given: Value | None = None, *, axes: Sequence[int] | None = None
) -> Value:
    """Without axes, a call fails if a run-time size is 1."""
    if given is not None or axes:
        return x.squeeze(*integers(given, "the axes", axes))
    for size in x.shape:
        if not isinstance(size, int):
            message = f"it has no axes, so the rank of its result would change where {size} is 1"
            node.builder.require(1, sizes.maximum(size - 1, 1 - size), message)
    return x.reshape(size for size in x.shape if size != 1)


def _unsqueeze(
    node: Node, x: Value, given: Value | None = None, *, axes: Sequence[int] | None = None
) -> Value:
    return x.unsqueeze(*integers(given, "the axes", axes))


def _transpose(node: Node, x: Value, *, perm: Sequence[int] | None = None) -> Value:
    return x.transpose(reversed(range(x.rank)) if perm is None else perm)


def _tile(node: Node, x: Value, repeats: Value) -> Value:
    counts = checked_shape(repeats)
    if len(counts) != x.rank:
        raise Error(f"it has {len(counts)} repeats for {x}")
    for axis, count in enumerate(counts):
        if count != 1:
            copies = x.unsqueeze(axis)
            copies = copies.broadcast_to(copies.resized(axis, count))
            x = copies.reshape(x.resized(axis, count * x.shape[axis]))
    return x


def _check_blocks(x: Value, blocksize: int, mode: str) -> None:
    if x.rank != 4 or blocksize < 1 or mode not in ("DCR", "CRD"):
        raise Error(f"cannot take blocks of {blocksize} from {x} in the mode {mode!r}")


def _depth_to_space(node: Node, x: Value, *, blocksize: int, mode: str = "DCR") -> Value:
    _check_blocks(x, blocksize, mode)
    n, c, h, w = x.shape
    b, c = blocksize, c // blocksize**2
    if mode == "DCR":
        blocks = x.reshape([n, b, b, c, h, w]).transpose([0, 3, 4, 1, 5, 2])
    else:
        blocks = x.reshape([n, c, b, b, h, w]).transpose([0, 1, 4, 2, 5, 3])
    return blocks.reshape([n, c, h * b, w * b])


def _space_to_depth(node: Node, x: Value, *, blocksize: int, mode: str = "DCR") -> Value:
    _check_blocks(x, blocksize, mode)
    n, c, h, w = x.shape
    b, h, w = blocksize, h // blocksize, w // blocksize
    order = [0, 3, 5, 1, 2, 4] if mode == "DCR" else [0, 1, 3, 5, 2, 4]
    return x.reshape([n, c, h, b, w, b]).transpose(order).reshape([n, c * b * b, h, w])


ROWS: Rows = {
    "Concat": lambda node, *parts, axis: node.builder.concat(parts, axis),
    "DepthToSpace": _depth_to_space,
    "Dropout": _dropout,
    "Expand": _expand,
    "Flatten": _flatten,
    "Identity": lambda node, x: x,
    "Reshape": _reshape,
    "SpaceToDepth": _space_to_depth,
    "Squeeze": _squeeze,
    "Tile": _tile,
    "Transpose": _transpose,
    "Unsqueeze": _unsqueeze,
}
