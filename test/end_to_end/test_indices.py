"""The ops that take indices, and the sparse ones, against loops over the indices."""

import numpy as np
import pytest
from graph import Graph
from harness import run
from shaped_case import Case, below, constant, data, each, exact, fixed, wild


def inside(coordinates, shape):
    return all(0 <= int(k) < n for k, n in zip(coordinates, shape, strict=False))


def read_at(x, coordinates):
    y = np.zeros(coordinates.shape[:-1] + x.shape[coordinates.shape[-1] :], x.dtype)
    for p in np.ndindex(coordinates.shape[:-1]):
        if inside(coordinates[p], x.shape):
            y[p] = x[tuple(coordinates[p])]
    return y


def add_at(x, coordinates, updates):
    y = exact(x)
    for p in np.ndindex(coordinates.shape[:-1]):
        if inside(coordinates[p], x.shape):
            y[tuple(coordinates[p])] += exact(updates[p])
    return y


def along(index, dim):
    coordinates = np.stack(np.indices(index.shape), -1)
    coordinates[..., dim] = index
    return coordinates


def gathers():
    for dtype in "int8", "uint8", "int32", "int64", "uint64":
        x, indices = data(6, 19, dtype="float16"), wild(6, 3, 7, dtype=dtype)
        yield Case("Gather", [x, indices], read_at(x, indices[..., None]), fused=True, axis=0)
    x, indices = data(3, 9, 40), wild(40, 37)
    y = read_at(x.T, indices[:, None]).T
    yield Case("Gather", [x, indices, constant(-1)], y, fused=True)
    yield Case("Gather", [data(0, 3), below(2, 4)], np.zeros([4, 3], "float32"), fused=True, axis=0)
    for depth in 1, 2, 3:
        coordinates = np.stack(
            [wild(n, 4, 9)[:, ::step] for n, step in [(3, 1), (9, -1), (40, 1)]], -1
        )
        coordinates[1:3] %= [3, 9, 40]
        coordinates[1, :2, 1] = 9, -1  # Their flat positions would lie inside x.
        coordinates = coordinates[..., :depth]
        yield Case("GatherNd", [x, fixed(coordinates)], read_at(x, coordinates), fused=True)
        updates = data(4, 9, *x.shape[depth:])
        y = add_at(x, coordinates, updates)
        yield Case("TensorScatterAdd", [x, fixed(coordinates), updates], y, "float32", fused=True)

    for dim, shape in [(0, [5, 9, 40]), (1, [2, 4, 21]), (-1, [3, 8, 50])]:
        index, dy = wild(x.shape[dim], *shape), data(*shape)
        yield Case("GatherD", [x, constant(dim), index], read_at(x, along(index, dim)))
        dx = add_at(np.zeros(x.shape), along(index, dim), dy)
        yield Case("GatherDGrad", [index, dy], dx, "float32", dim=dim, shape=x.shape)
        yield Case("GatherDGradV2", [x, index, dy], dx, "float32", dim=dim)

    indices, (on, off) = wild(21, 4, 5), data(2, 1, dtype="float16")
    hot = np.array([np.where(indices == k, on, off) for k in range(21)])
    yield Case("OneHot", [indices, on, off], np.moveaxis(hot, 0, 1), depth=21, axis=1)
    yield Case("OneHot", [indices, constant(21), on, off], np.moveaxis(hot, 0, 2), fused=True)


def serial_ops():
    for dtype, shape in [("float16", [3000, 2]), ("int32", [4, 9, 35]), ("float64", [4, 9])]:
        x = data(*shape, dtype=dtype)
        ids = wild(5, *shape[: 1 if dtype == "float16" else 2], dtype="int32")
        y = add_at(np.zeros([5, *shape[ids.ndim :]], dtype), ids[..., None], x)
        yield Case("UnsortedSegmentSum", [x, ids], y, dtype, fused=True, num_segments=5)

    for dtype, axis, exclusive, reverse in [
        ("float32", 0, False, True),
        ("bfloat16", 1, True, True),
        ("int8", -1, True, False),
        ("float64", -1, False, False),
    ]:
        x = data(4, 300, 19, dtype=dtype)
        y = np.cumsum(exact(x), axis)
        y = y.take([-1], axis) - y + exact(x) if reverse else y
        flags = {"exclusive": exclusive, "reverse": reverse}
        yield Case("CumSum", [x], y - exclusive * exact(x), dtype, fused=True, axis=axis, **flags)

    indices = [np.array([[7, 2], [2, 0]], "int32"), np.array([7, -1, 4, 8, 4], "int32")]
    first, second = data(2, 2, 18), data(5, 18)
    y = np.zeros([8, 18], "float32")
    y[[0, 2, 4, 7]] = first[1, 1], first[1, 0], second[4], second[0]
    yield Case("DynamicStitch", [*indices, first, second], y, sized=True)

    for x, k in [
        (data(3, 2, 500), 7),
        (below(5, 4, 90, dtype="float16"), 90),
        (data(1000, dtype="int32"), 1),
    ]:
        order = np.argsort(-exact(x), kind="stable")[..., :k]
        yield Case("TopK", [x], [np.take_along_axis(x, order, -1), order.astype("int32")], k=k)


def sparse_ops():
    for dtype, shape in [("int32", [9, 40]), ("int64", [6, 5, 3, 7])]:
        is_stored = data(*shape[:2]) > 0
        is_stored[[0, 3, 4, -1]] = False
        rows, columns = (k.astype(dtype) for k in is_stored.nonzero())
        indptr = np.cumsum([0, *is_stored.sum(1)]).astype(dtype)
        matrix = data(*shape)
        matrix[~is_stored] = 0
        csr = [indptr, columns, matrix[is_stored]]
        yield Case("CSR2COO", [indptr], rows, nnz=len(rows))
        yield Case("COO2CSR", [rows[::-1]], indptr, height=shape[0])
        yield Case("CSRGather", [indptr, columns, matrix], csr[2])
        r, c, *rest = shape
        for dense in data(*shape), data(c, *rest), data(r, 1, *rest), data(1):
            yield Case("CSRMul", [*csr, dense], (matrix * dense)[is_stored], dense_shape=shape)
        dense = data(*shape)
        yield Case("CSRDiv", [*csr, dense], (matrix / dense)[is_stored], dense_shape=shape)
        sums = exact(matrix).sum(1, keepdims=True)
        yield Case("CSRReduceSum", csr, sums, "float32", dense_shape=shape, axis=1)
        if not rest:
            for op, dense in ("CSRMV", data(c, 1)), ("CSRMM", data(c, 21)):
                yield Case(op, [*csr, dense], exact(matrix) @ dense, "float32")


@each(gathers)
def test_gathers_and_their_adjoints(case):
    case.check()


@each(serial_ops)
def test_serial_ops(case):
    case.check()


@each(sparse_ops)
def test_sparse_ops(case):
    case.check()


@pytest.mark.parametrize("dtype", ["int32", "int64"])
def test_an_ill_formed_sparse_matrix_gives_numbers_from_its_operands(dtype):
    g = Graph()
    pattern = [g.input([20], dtype), g.input([50], dtype)]
    values, dense = g.input([50]), g.input([19, 8])
    g.output(g.op("CSRGather", [*pattern, dense], [50], "float32"))
    g.output(g.op("CSRMM", [*pattern, values, dense], [19, 8], "float32"))
    ones = [np.ones(x.shape, "float32") for x in (values, dense)]
    sampled, product = run(g, [wild(50, 20, dtype=dtype), wild(8, 50, dtype=dtype), *ones]).outputs
    assert set(sampled) <= {0, 1}
    assert set(product.flat) <= set(range(51))
