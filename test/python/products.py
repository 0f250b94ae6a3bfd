"""The order of a product's sum in NumPy, and graphs that must give the same bits in every way."""

import json

import ml_dtypes
import numpy as np

import opweld

BLOCK, CHILDREN = 256, 16


def normal(*shape, dtype="float32"):
    return np.random.default_rng(list(shape)).standard_normal(shape).astype(dtype)


def _ascending(terms, zero):
    for term in terms:
        zero = zero + term
    return zero


def ordered_product(a, b):
    """a @ b in float32, as `ir/SumOrder.h` has it.

    A long double holds each product exactly, and rounds its sum twice about once in 2⁴⁰ times.
    """
    a, b = (x.astype("float32").astype(np.longdouble) for x in (a, b))
    zero = np.zeros(np.broadcast_shapes((*a.shape[:-1], 1), b[..., :1, :].shape), "float32")
    padding = -a.shape[-1] % BLOCK
    # [step, block, …, row, 1] and [step, block, …, 1, column]
    a = np.moveaxis(np.pad(a, [(0, 0)] * (a.ndim - 1) + [(0, padding)]), -1, 0)[..., None]
    b = np.moveaxis(np.pad(b, [(0, 0)] * (b.ndim - 2) + [(0, padding), (0, 0)]), -2, 0)
    a, b = (x.reshape(-1, BLOCK, *x.shape[1:]).swapaxes(0, 1) for x in (a, b[..., None, :]))
    nodes = zero
    for x, y in zip(a, b, strict=True):
        nodes = (x * y + nodes).astype("float32")
    while True:
        nodes = [_ascending(nodes[k : k + CHILDREN], zero) for k in range(0, len(nodes), CHILDREN)]
        if len(nodes) == 1:
            return nodes[0]


def compiled(build, arrays, open_axes=None, **options):
    """`open_axes` maps a size to the name that it gets as a run-time size."""
    g = opweld.Graph()
    inputs = [
        g.input(f"x{k}", [(open_axes or {}).get(size, size) for size in x.shape], x.dtype.name)
        for k, x in enumerate(arrays)
    ]
    results = build(g, *inputs)
    g.output(*results if isinstance(results, tuple) else [results])
    return opweld.compile(g, cache=False, **options)


def report(module):
    return json.loads(module.explain("json"))


def schedules(module):
    return [kernel["schedule"] for kernel in report(module)["kernels"]]


def assert_same_bits(actual, expected):
    """All NaNs count as one."""
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    if actual.dtype.kind == "f" or actual.dtype == ml_dtypes.bfloat16:
        actual, expected = (np.where(x != x, x.dtype.type("nan"), x) for x in (actual, expected))
    np.testing.assert_array_equal(*(x.view(f"u{x.itemsize}") for x in (actual, expected)))
