"""Resizing and grid sampling under MindSpore's names, against float64 NumPy."""

import numpy as np
from shaped_case import Case, Operand, data, each, exact


def positions(length, count, align_corners=False, half_pixel_centers=False):
    if align_corners:
        return np.arange(count) * (length - 1) / (count - 1)
    shift = half_pixel_centers / 2
    return (np.arange(count) + shift) * length / count - shift


def nearest(x, size, **attrs):
    y = x
    for axis, count in enumerate(size, 2):
        places = positions(x.shape[axis], count, **attrs) + 0.5 * any(attrs.values())
        y = y.take(places.astype(int), axis)
    return Case("ResizeNearestNeighbor", [x], y, size=size, **attrs)


def tents(places, length):
    return np.maximum(1 - abs(places[..., None] - np.arange(length)), 0)


def bilinear(x, size, **attrs):
    rows, columns = (
        tents(positions(length, count, **attrs).clip(0, length - 1), length)
        for length, count in zip(x.shape[2:], size, strict=True)
    )
    operands = [x, Operand(np.array(size), is_constant=True)]
    return Case("ResizeBilinearV2", operands, rows @ exact(x) @ columns.T, x.dtype.name, **attrs)


def sampled(x, grid):
    columns, rows = (
        tents((exact(grid[..., k]) + 1) * (length - 1) / 2, length)
        for k, length in enumerate(x.shape[:1:-1])
    )
    y = np.einsum("nchw,nijh,nijw->ncij", exact(x), rows, columns)
    return Case("GridSampler2D", [x, grid], y, x.dtype.name, align_corners=True)


def cases():
    yield nearest(data(2, 3, 4, 5, dtype="int8"), [8, 7])
    yield nearest(data(1, 2, 3, 6), [5, 4], half_pixel_centers=True)
    yield bilinear(data(2, 3, 4, 9, dtype="float16"), [7, 5], align_corners=True)
    yield sampled(data(2, 3, 5, 6), data(2, 4, 7, 2))


@each(cases)
def test_resizing(case):
    case.check()
