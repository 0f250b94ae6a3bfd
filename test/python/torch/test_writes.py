"""Writes to parts of tensors: the ATen ops, and any chain of them through views."""

import json
import random

import pytest
import sympy
import torch
from comparison import check, compiled

import opweld
from opweld.torch._builder import Builder


def bytes_written(module, **options):
    return sum(x["bytes_written"] for x in json.loads(module.explain("json", **options))["kernels"])


def test_each_op_gives_eagers_result():
    def function(x, rows, columns, places):
        values = x.sin()
        return (
            x.slice_scatter(values[:, 1:3], 1, 2, 4),
            x.slice_scatter(values[:, :, :3], 2, 1, None, 2),
            x.select_scatter(values[0], 0, -1),
            x.index_copy(1, rows, values[:, :2]),
            x.index_put([rows - 4], values[0]),
            x.index_put([rows[:, None], columns], values[0, 0]),
            torch.ops.aten.index_put(x, [None, rows, rows], values[:, 0, :2]),
            torch.ops.aten.index_put(x, [rows[:, None], None, columns], values[:2, :3, :5]),
            torch.ops.aten.index_put(x, [None, x[0] > 0], values[0, 0, 0]),
            x.scatter(1, places, values),
            x.scatter(2, places[:, :, :1], 7.0),
            x.transpose(0, 2).scatter(1, places[:2, :, :3], values.transpose(0, 2)),
            x[0, 0, 0].index_copy(0, rows[1:], values[0, 0, 0]),
        )

    places = torch.rand(3, 5, 6).argsort(1)[:, :2].contiguous()
    check(function, torch.randn(4, 5, 6), torch.tensor([3, 0]), torch.tensor([4, 1, 2]), places)


def test_a_cache_is_written_in_place_within_its_group():
    def step(keys, values, new, positions):
        keys.index_copy_(1, positions, new * 2)
        values[:, positions] = new.cos()
        return (keys * values).sum(1)

    args = torch.randn(3, 500, 8), torch.randn(3, 500, 8), torch.randn(3, 2, 8)
    report = check(step, *args, torch.tensor([7, 3]), atol=1e-4, rtol=1e-5)
    (module,) = report.modules
    assert bytes_written(module) < args[0].nbytes / 10
    (run, report), before = compiled(step), args[0].clone()
    with pytest.raises(IndexError):
        run(*args, torch.tensor([8, 500]))
    assert torch.equal(args[0], before)
    assert not report.kept


def test_pytorch_writes_a_cache_only_if_it_reads_it():
    def step(keys, values, new, positions):
        keys.index_copy_(0, positions, new)
        best = keys.amax(0).sort().values
        values[positions] = new + best
        return values.sort().values

    args = torch.randn(9, 8), torch.randn(9, 8), torch.randn(2, 8), torch.tensor([7, 3])
    check(step, *args, kept=["aten.sort", "aten.index_put_"])


@pytest.mark.parametrize("dynamic", [False, True])
def test_a_slice_of_a_cache_is_written_in_place_within_its_group(dynamic):
    def step(cache, table, ids, start):
        end = start + len(ids)
        cache[1, :3, start:end] = table[ids]
        return cache[1, :, :end].amax(1)

    args = torch.randn(2, 4, 5000, 8), torch.randn(9, 8), torch.tensor([7, 3, 0, 1, 1]), 6
    (module,) = check(step, *args, dynamic=dynamic).modules
    kernels = json.loads(module.explain("json"))["kernels"]
    assert [x["schedule"] for x in kernels if "slice_scatter" in x["ops"]] == ["update"]
    assert not any("still needed" in cut["reason"] for x in kernels for cut in x["cuts"])


def random_view(draw, shape):
    """What takes it of a tensor, and what writes it back into a `Value`."""
    axis, rank = draw.randrange(len(shape)), len(shape)
    kind = draw.choice(["select", "slice", "slice", "permute", "merge"] if rank > 1 else ["slice"])
    starts, steps, sizes = [0] * rank, [1] * rank, list(shape)
    if kind == "permute":
        order = draw.sample(range(rank), rank)
        back = [order.index(k) for k in range(rank)]
        return (lambda x: x.permute(order),) * 2 + (lambda x, part: part.permute(back),)
    if kind == "merge":
        merged = [shape[0] * shape[1], *shape[2:]]
        return (
            (lambda x: x.view(merged)),
            (lambda x: x.reshape(merged)),
            lambda x, y: y.reshape(shape),
        )
    starts[axis] = start = draw.randrange(shape[axis])
    steps[axis] = step = draw.choice([1, 1, 2])
    sizes[axis] = 1 if kind == "select" else draw.randint(1, -((start - shape[axis]) // step))
    key = (slice(None),) * axis + (slice(start, start + sizes[axis] * step, step),)
    shown = sizes[:axis] + sizes[axis + 1 :] if kind == "select" else sizes
    return (
        lambda x: x[key].view(shown),
        lambda x: x.slice(starts, sizes, steps).reshape(shown),
        lambda x, part: x.update(part.reshape(sizes), starts, steps),
    )


class Program:
    """Random writes and reads, made on a tensor and on a `Value` side by side."""

    def __init__(self, seed):
        self.draw, self.builder, self.inputs = random.Random(seed), Builder(), []
        self.tensor, self.argument = self.input(torch.randint(99, (3, 2, 5, 18)).float())
        self.tensor, self.value = self.tensor.clone(), self.argument
        self.reads = []

    def input(self, x):
        self.inputs.append(x)
        return x, self.builder.argument(None, x.dtype, tuple(x.shape), tuple(range(x.dim())))

    def view(self):
        tensor, value, way_back = self.tensor, self.value, []
        for _ in range(self.draw.randint(1, 4)):
            of_tensor, of_value, write = random_view(self.draw, tuple(tensor.shape))
            try:
                tensor = of_tensor(tensor)
            except RuntimeError:
                continue
            way_back.append((value, write))
            value = of_value(value)
            value = value.reorder(tuple(range(value.rank)))
        return tensor, value, way_back

    def read(self):
        tensor, value, _ = self.view()
        self.reads.append((tensor * 2, value * 2))

    def write(self):
        tensor, value, way_back = self.view()
        new, declared = self.input(torch.randint(99, tensor.shape).float())
        if self.reads and self.draw.random() < 0.5:
            total, summed = self.draw.choice(self.reads)
            new = new + total.max()
            declared = declared + summed.reduce("max", range(summed.rank)).reshape(())
        kind, axis = self.draw.randrange(4), self.draw.randrange(tensor.dim())
        if kind == 0:
            tensor.copy_(new)
            value = declared
        elif kind == 1:
            tensor.add_(new)
            value = value + declared
        else:
            shape = [n if k == axis or kind == 2 else 1 for k, n in enumerate(tensor.shape)]
            indices, positions = self.input(torch.randint(tensor.shape[axis], shape))
            for k in range(tensor.shape[axis]):
                one = indices.expand(tensor.shape).narrow(axis, k, 1)
                tensor.scatter_(axis, one, new.narrow(axis, k, 1))
            value = value.put(axis, positions, declared)
        for whole, write in reversed(way_back):
            value = write(whole, value)
        self.value = value.reorder(self.argument.order)


@pytest.mark.parametrize("seed", range(12))
def test_random_writes_through_views(seed):
    torch.manual_seed(seed)
    program = Program(seed)
    for _ in range(6):
        program.draw.choice([program.read, program.write, program.write])()
    results = [(value, None) for _, value in program.reads]
    expected = [tensor for tensor, _ in program.reads]
    is_updated, is_returned = seed % 4 != 0, seed % 4 < 2
    if is_returned:
        results.append((program.value, None))
        expected.append(program.tensor)
    graph, _ = program.builder.finish(results + [(program.value, program.argument)] * is_updated)
    for options in {}, [{"fuse": False}, {"target": "cuda-sim"}][seed % 3 == 0]:
        inputs = [x.clone() for x in program.inputs]
        outputs = opweld.compile(graph, threads=1, **options)(*inputs)
        torch.testing.assert_close(list(outputs), expected, atol=0, rtol=0)
        assert torch.equal(inputs[0], program.tensor if is_updated else program.inputs[0])


@pytest.mark.parametrize("is_indexed", [False, True])
def test_all_layers_of_one_cache_are_written_in_place(is_indexed):
    """Each layer reads its keys after their write, and before that of its values."""
    start, count = (sympy.Symbol(name, integer=True, nonnegative=True) for name in "sn")
    builder, shape = Builder(checks=True), (3, 2, 4, 4096, 16)
    argument = cache = builder.argument(None, torch.float32, shape, tuple(range(5)))
    x = builder.argument(None, torch.float32, (4, count, 16), (0, 1, 2))
    builder.size_argument(None, start)
    positions = (builder.iota((count,), 0) + start).reshape([1, count, 1])
    for layer in range(3):
        seen = []
        for part in range(2):
            where, one = [layer, part, 0, 0, 0], (1, 1, *shape[2:])
            old = cache.slice(where, one, [1] * 5).reshape(shape[2:])
            new = old.put(1, positions, x) if is_indexed else old.update(x, [0, start, 0])
            cache = cache.update(new.reshape(one), where)
            seen.append(new.slice([0] * 3, (4, start + count, 16), [1] * 3))
        x = x + (seen[0] + seen[1]).reduce("max", [1])
    module = opweld.compile(builder.finish([(x, None), (cache, argument)])[0], threads=1)
    assert bytes_written(module, sizes=[2, 5]) < 16 * 4 * 2 * 16 * 4

    actual = torch.full(shape, torch.nan)
    actual[..., :5, :] = torch.randn(3, 2, 4, 5, 16)
    expected, given = actual.clone(), torch.randn(4, 2, 16)
    (result,) = module(actual, given, 5)
    for layer in expected:
        layer[:, :, 5:7] = given
        given = given + layer[:, :, :7].sum(0).amax(1, keepdim=True)
    torch.testing.assert_close((result, actual), (given, expected), atol=0, rtol=0, equal_nan=True)


def test_a_failed_check_names_its_place_and_leaves_the_inputs_alone():
    builder = Builder(checks=True)
    table = builder.argument(None, torch.float32, (9,), (0,))
    ids = builder.argument(None, torch.int64, (4,), (0,))
    builder.place, builder.origin = "model.embed", "embedding"
    builder.forbid(ids >= 9, "an index is out of range")
    builder.forbid(ids >= 0)
    graph, _ = builder.finish([(table.gather(0, ids), None), (table + 1, table), (ids + 1, ids)])
    module = opweld.compile(graph, threads=1)
    x, indices = torch.arange(9.0), torch.tensor([1, 8, 0, 2])
    assert module(x, indices)[0].tolist() == [1, 8, 0, 2]
    with pytest.raises(opweld.Error, match=r"model.embed \(embedding\): an index is out of range"):
        module(x, indices)
    assert (x.tolist(), indices.tolist()) == (list(range(1, 10)), [2, 9, 1, 3])


def test_equal_layers_are_reported_once():
    builder = Builder()
    x = builder.argument(None, torch.float32, (8, 1, 64), (0, 1, 2))
    for layer, width in enumerate([64, 64, 64, 32]):
        weight = builder.argument(None, torch.float32, (1, width, 64), (0, 1, 2))
        builder.place, builder.origin = f"encoder.layer.{layer}.dense", "linear"
        x = builder.dot(x, weight, 1).reshape([8, 1, width])
    module = opweld.compile(builder.finish([(x, None)])[0], threads=1, fuse=False)
    _, title, kernel, *_ = module.explain().splitlines()
    assert title == "encoder.layer.{0-2} ×3"
    assert kernel.startswith("  kernel 1  dense  contraction")
    layers = json.loads(module.explain("json"))["layers"]
    assert [(x["title"], x["kernels"]) for x in layers] == [
        ("encoder.layer.{0-2}", [[1, 2, 3]]),
        ("encoder.layer.3", [[4]]),
    ]
