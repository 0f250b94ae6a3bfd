"""The ops that only move elements, against NumPy's indexing."""

import itertools

import numpy as np
import pytest
from graph import Graph
from harness import run
from shaped_case import HD, NZ, Case, constant, data, each, stored

s = np.s_


def strided(x, subscripts):
    attrs = {"begin": [], "end": [], "strides": []}
    for k, entry in enumerate(subscripts):
        whole = entry if isinstance(entry, slice) else slice(entry if type(entry) is int else 0, 0)
        attrs["begin"].append(whole.start or 0)
        attrs["end"].append(whole.stop or 0)
        attrs["strides"].append(whole.step or 1)
        marks = {
            "begin_mask": whole.start is None,
            "end_mask": whole.stop is None,
            "ellipsis_mask": entry is ...,
            "new_axis_mask": entry is None,
            "shrink_axis_mask": type(entry) is int,
        }
        for mask, is_set in marks.items():
            attrs[mask] = attrs.get(mask, 0) | is_set << k
    return Case("StridedSlice", [x], x[subscripts], fused=True, **attrs)


def copied(x, *slices):
    y = x.copy()
    y[slices] = value = data(*x[slices].shape, dtype=x.dtype.name)
    bounds = {"begin": "start", "end": "stop", "strides": "step"}
    attrs = {name: [getattr(entry, part) for entry in slices] for name, part in bounds.items()}
    return Case("TensorCopySlices", [x, value], y, **attrs)


def slices():
    x = data(5, 7, 37)
    yield Case("Slice", [x], x[1:3, 6:, 2:], begin=[1, 6, 2], size=[2, 1, -1])
    flags = data(9, 40, dtype="bool")
    yield Case("Slice", [flags], flags[8:, 3:36], begin=[8, 3], size=[-1, 33])
    yield strided(x, s[1:4, ::2, 3:-3])
    yield strided(x, s[::-1, 5:0:-2, ::-1])
    yield strided(x, s[-99:99, 99:-99:-3, 1 : 2**63 - 1 : 2**62])
    yield strided(x, s[-2, None, ..., 30::5])
    yield strided(x, s[4, 6, -37])
    yield strided(x, s[:, 5:2])
    yield strided(data(3, 70, dtype="bfloat16"), s[..., 67:1:-1])
    bounds = [constant([1]), constant([5]), constant([3])]
    yield Case("StridedSlice", [x, *bounds], x[1:5:3], fused=True)
    yield Case("UnPadAkg", [x], x[:4, :, :20], fused=True, tail=[1, 0, 17])
    half = data(4, 6, 18, dtype="float16")
    yield Case("Split", [half], np.split(half, 3, 2), axis=-1, output_num=3)
    yield Case("Split", [half], np.split(half, 2), fused=True)
    yield copied(x, s[1:4:1], s[0:7:3])
    yield copied(x, s[4:0:-2], s[2:3:9], s[-2:-40:-1])
    yield copied(data(6, 3, dtype="int8"), s[4:2:2])


def joins():
    parts = [data(3, n, dtype="int16") for n in (5, 1, 40, 0, 17, 2, 2, 33, 9)]
    yield Case("Concat", parts, np.concatenate(parts, 1), fused=True, axis=-1)
    parts = [data(n, 19) for n in (2, 3)]
    yield Case("Concat", parts, np.concatenate(parts), fused=True, axis=0)
    parts = [data(4, 9, dtype="float16") for _ in range(5)]
    for axis in 0, 1, -1:
        yield Case("Stack", parts, np.stack(parts, axis), axis=axis)
    x = data(3, 1, 7, dtype="uint8")
    yield Case("Tile", [x], np.tile(x, [2, 2, 5, 3]), multiples=[2, 2, 5, 3])
    yield Case("Tile", [x, constant([4, 1])], np.tile(x, [4, 1]), fused=True)
    yield Case("Tile", [x], np.tile(x, [1, 0, 2]), multiples=[1, 0, 2])
    yield Case("IdentityN", [x, parts[0], x > 9], [x, parts[0], x > 9])


def positions():
    yield Case("DynamicShape", [data(5, 1, 3)], np.array([5, 1, 3]))
    parts = [data(2, n) for n in (3, 7, 2, 4)]
    yield Case("ConcatOffset", parts, np.array([[0, 0], [0, 3], [0, 10], [0, 12]]), axis=1)
    for dtype, *bounds in [
        ("int64", 2**62, 2**62 + 8, 3),
        ("int8", 127, -128, -5),
        ("float16", -1, 2.1, 0.25),
        ("int32", 5, 2, 1),
    ]:
        start, limit, delta = bounds
        count = -int((start - limit) // delta)
        expected = np.array([start + k * delta for k in range(count)], dtype)
        yield Case("Range", [constant(bound, dtype) for bound in bounds], expected)


def to_batch(x, blocks, margins):
    x = np.pad(x, [[0, 0]] * (x.ndim - len(blocks)) + margins)
    phases = itertools.product(*([s[k::block] for k in range(block)] for block in blocks))
    return np.concatenate([x[(..., *phase)] for phase in phases])


def margins():
    x = data(3, 5, 21, dtype="float16")
    widths = [[0, 2], [4, 1], [3, 20]]
    head, tail = zip(*widths, strict=True)
    filled = np.pad(x, widths, constant_values=-2.5)
    yield Case("PadAkg", [x], filled, fused=True, head=head, tail=tail, pad_val=-2.5)
    yield Case("Pad", [x], np.pad(x, widths), paddings=widths)
    yield Case("Pad", [x > 0, constant(widths)], np.pad(x > 0, widths))
    for mode, pads in itertools.product(
        ["reflect", "symmetric"], [widths, [[7, 9], [0, 0], [0, 1]]]
    ):
        yield Case("MirrorPad", [x], np.pad(x, pads, mode), paddings=pads, mode=mode.upper())
        sources = np.pad(np.arange(x.size).reshape(x.shape), pads, mode)
        dy = data(*sources.shape, dtype="float16")
        dx = np.bincount(sources.ravel(), dy.ravel()).reshape(x.shape)
        yield Case("MirrorPadGrad", [dy, constant(pads)], dx, "float16", mode=mode.upper())

    for shape, blocks, pads, layout in [
        ([2, 3, 7, 19], [2, 3], [[1, 0], [0, 2]], "DefaultFormat"),
        ([3, 4, 35], [4], [[3, 2]], "DefaultFormat"),
        ([2, 32, 3, 5], [2, 2], [[0, 1], [2, 1]], HD),
    ]:
        space = data(*shape, dtype="int32")
        batch, space = stored(to_batch(space, blocks, pads), layout), stored(space, layout)
        yield Case("SpaceToBatchND", [space], batch, block_shape=blocks, paddings=pads)
        yield Case("BatchToSpaceNDV2", [batch, constant(blocks), constant(pads)], space)
    yield Case("BatchToSpace", [batch], space, block_size=2, crops=pads)

    matrix = data(2, 33, 20)
    tiles = stored(matrix, NZ)
    yield Case("TransData", [matrix], tiles, fused=True, src_format="NCHW", dst_format=NZ)
    back = {"src_format": NZ, "dst_format": "DefaultFormat"}
    yield Case("TransData", [tiles], matrix, fused=True, sized=True, **back)


@each(slices)
def test_slices(case):
    case.check()


@each(joins)
def test_joins(case):
    case.check()


@each(positions)
def test_positions(case):
    case.check()


@each(margins)
def test_margins(case):
    case.check()


@pytest.mark.parametrize(
    ("op", "attrs", "fitting", "wrong"),
    [
        ("Slice", {"begin": [2], "size": [4]}, 6, 5),
        ("Slice", {"begin": [2], "size": [-1]}, 3, 2),
        ("UnPadAkg", {"tail": [3]}, 3, 2),
        ("StridedSlice", {"begin": [-4], "end": [0], "strides": [1], "shrink_axis_mask": 1}, 4, 3),
        ("Split", {"output_num": 3}, 6, 7),
        ("TopK", {"k": 5}, 5, 4),
        ("MirrorPadGrad", {"paddings": [[2, 2]]}, 7, 3),
    ],
)
def test_a_call_whose_sizes_do_not_fit_is_refused(op, attrs, fitting, wrong):
    g = Graph()
    g.op(op, [g.input([-1])], [-1], "float32", **attrs)
    run(g.single_op_form(), [data(fitting)])
    with pytest.raises(AssertionError, match="status 1\n"):
        run(g.single_op_form(), [data(wrong)])


def _slice_of(x, begin, end, step):
    attrs = {"begin": [begin or 0], "end": [end or 0], "strides": [step]}
    masks = {"begin_mask": int(begin is None), "end_mask": int(end is None)}
    return x.graph.op("StridedSlice", [x], [-1], "float32", **attrs, **masks)


@pytest.mark.parametrize("length", [0, 1, 2, 3, 7])
def test_slices_of_a_run_time_length(length):
    g, x = Graph(), data(length)
    source = g.input([-1])
    bounds = list(itertools.product([None, 2, -2, -(2**62)], [None, 3, -1, -3], [2, -1]))
    g.output(*(_slice_of(source, *each_bound) for each_bound in bounds))
    for found, each_bound in zip(run(g, [x]).outputs, bounds, strict=True):
        np.testing.assert_array_equal(found, x[slice(*each_bound)], str(each_bound))


def test_the_length_after_many_slices_stays_simple():
    g, x = Graph(), data(100)
    y = g.input([-1])
    for _ in range(40):
        y = _slice_of(y, 1, -1, 1)
    np.testing.assert_array_equal(run(g.output(y), [x]).outputs[0], x[40:-40])
