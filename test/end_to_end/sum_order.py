"""The order of ir/SumOrder.h in NumPy. Each function reduces the first axis unless it says more."""

import math

import numpy as np

BLOCK, CHUNK, PIECE, PRODUCTS, CHILDREN = 64, 256, 4096, 256, 16


def cut(x, size):
    """As [position, part, ...], with zeros to fill the last part."""
    size = min(size, len(x))
    filler = np.zeros((-len(x) % size, *x.shape[1:]), x.dtype)
    return np.concatenate([x, filler]).reshape(-1, size, *x.shape[1:]).swapaxes(0, 1)


def ascending(x):
    total = np.zeros(x.shape[1:], x.dtype)
    for term in x:
        total = total + term
    return total


def tree(leaves):
    nodes = ascending(cut(leaves, CHILDREN))
    return nodes[0] if len(nodes) == 1 else tree(nodes)


def halve(lanes, down_to):
    while len(lanes) > down_to:
        lanes = lanes[: len(lanes) // 2] + lanes[len(lanes) // 2 :]
    return lanes


def columns(x):
    return tree(ascending(cut(x, BLOCK)).astype(np.float64))


def rows(x):
    """Of [position in the run, run, ...]."""
    filler = np.zeros((-len(x) % 32, *x.shape[1:]), x.dtype)
    steps = np.concatenate([x, filler]).reshape(-1, 32, *x.shape[1:])
    chunks = halve(ascending(cut(steps, CHUNK // 32)).swapaxes(0, 1), 16).swapaxes(0, 1)
    pieces = ascending(cut(chunks, PIECE // CHUNK))  # [piece, lane, run, ...]
    blocks = ascending(cut(np.moveaxis(pieces, 2, 0), BLOCK))  # [band, piece, lane, ...]
    sums = halve(np.moveaxis(blocks, 2, 0), 1)[0].astype(np.float64)
    return tree(tree(sums.swapaxes(0, 1)))


def reduce(x, axes):
    """Over the ascending `axes`, which it drops."""
    kept = [axis for axis in range(x.ndim) if axis not in axes]
    terms = x.astype(np.promote_types(x.dtype, np.float32)).transpose(*axes, *kept)
    shape = terms.shape[len(axes) :]
    if x.ndim - 1 in kept:
        return columns(terms.reshape(-1, *shape)).astype(x.dtype)
    length = math.prod(x.shape[max(kept, default=-1) + 1 :])
    return rows(terms.reshape(-1, length, *shape).swapaxes(0, 1)).astype(x.dtype)


def segment_sum(x):
    return columns(x.astype(np.float64)).astype(x.dtype)


def prefixes(x, size, step):
    """What each element's block and nodes have added up before it, the lowest level first."""
    parts = cut(x, size)[::step]
    running = np.cumsum(np.concatenate([np.zeros_like(parts[:1]), parts]), axis=0)
    own = running[:-1][::step].swapaxes(0, 1).reshape(-1, *x.shape[1:])[: len(x)]
    above = prefixes(running[-1], CHILDREN, step) if len(x) > size else []
    return [own, *(np.repeat(level, size, axis=0)[: len(x)] for level in above)]


def scan(x, exclusive, reverse):
    terms = x.astype(np.float64)
    own, *above = prefixes(terms, BLOCK, -1 if reverse else 1)
    return ascending(np.array([own if exclusive else own + terms, *above])).astype(x.dtype)


def scatter(x, indices, count):
    """`indices` has the shape of `x`, a matrix."""
    result = np.zeros((count, x.shape[1]), x.dtype)
    for row, column in np.ndindex(result.shape):
        terms = x[indices[:, column] == row, column]
        result[row, column] = columns(terms) if len(terms) else 0
    return result


def contraction(products):
    """The products must be exact, so that a fused multiply-add is an addition."""
    return tree(ascending(cut(products, PRODUCTS)))
