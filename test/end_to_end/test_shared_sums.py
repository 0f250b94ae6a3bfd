"""Scans, segment sums and products that a GPU's threads share have the bits of the CPU.

The sizes lie on both sides of each border between forms. float64 shows the order of the tree.
"""

import numpy as np
import pytest
import sum_order
from harness import TARGET, Graph, assert_same_bits, random_array, random_inputs, run, schedules
from mlir_text import function

pytestmark = pytest.mark.skipif(TARGET == "cpu", reason="the CPU is the reference")

ELEMENTS = {"bool": "i1", "int8": "i8", "uint8": "ui8", "int32": "i32", "int64": "i64"}
ELEMENTS |= {"float16": "f16", "bfloat16": "bf16", "float32": "f32", "float64": "f64"}


class Cases:
    """Many ops in one graph. In a shape, "s0" stands for a size that only the run gives."""

    def __init__(self):
        self.arrays, self.arguments, self.results, self.lines = [], [], [], []
        self.random = np.random.default_rng(0)
        self.symbols = 0

    def sizes(self, shape, is_fixed):
        """`is_fixed` is one flag, or one for each axis."""
        sizes = []
        for size, flag in zip(shape, np.broadcast_to(is_fixed, len(shape)), strict=True):
            sizes.append(size if flag else f"s{self.symbols}")
            self.symbols += not flag
        return sizes

    @staticmethod
    def type(sizes, dtype):
        symbols = ", ".join(size for size in sizes if isinstance(size, str))
        text = "".join("?x" if isinstance(size, str) else f"{size}x" for size in sizes)
        return text + ELEMENTS[str(dtype)] + (f", #gk.sizes<{symbols}>" if symbols else "")

    def input(self, array, sizes):
        self.arrays.append(array)
        self.arguments.append(self.type(sizes, array.dtype))
        return f"%a{len(self.arrays) - 1}", f"tensor<{self.arguments[-1]}>"

    def value(self, op):
        self.lines.append(f"%v{len(self.lines)} = {op}")
        return f"%v{len(self.lines) - 1}"

    def output(self, op, sizes, dtype):
        self.results.append(self.type(sizes, dtype))
        self.lines.append(f"%r{len(self.results) - 1} = {op} tensor<{self.results[-1]}>")

    def check(self):
        """`run` compares the bits with the CPU's."""
        graph = function(self.arguments, self.results, "\n".join(self.lines))
        return run(graph, self.arrays).outputs

    def scan(self, shape, axis, dtype, form="", is_fixed=True):
        """`form` is such as "max reverse"."""
        x = random_array(self.random, shape, dtype)
        if "prod" in form:
            x = (1 + x / 64).astype(dtype) if "float" in dtype else x | 1
        sizes = self.sizes(shape, is_fixed)
        kind = "".join(word for word in form.split() if word in {"prod", "max", "min"})
        name, _ = self.input(x, sizes)
        self.output(f"gk.scan {kind} {name} along {axis} {form.replace(kind, '')} :", sizes, dtype)
        return x

    def segment_sum(self, shape, axis, dtype, begins, ends, is_fixed=True):
        sizes = self.sizes(shape, is_fixed)
        source, source_type = self.input(random_array(self.random, shape, dtype), sizes)
        count = self.sizes([len(begins)], is_fixed)
        (first, bounds), (last, _) = (self.input(np.int64(x), count) for x in (begins, ends))
        op = f"gk.segment_sum {source} from {first} to {last} along {axis}"
        result = [*sizes[:axis], *count, *sizes[axis + 1 :]]
        self.output(f"{op} : ({source_type}, {bounds}, {bounds}) ->", result, dtype)

    def product(self, shape, layout, stored="float32", dtype="float32", is_fixed=True):
        """`shape` is [batch, rows, columns, depth], and `layout` such as "mk,nk"."""
        sizes = self.sizes(shape, is_fixed)
        whole = f"tensor<{self.type(sizes, dtype)}>"
        operands = []
        for letters, element in zip(layout.split(","), (dtype, stored), strict=True):
            order = ["bmnk".index(letter) for letter in "b" + letters]
            [absent] = set(range(4)) - set(order)
            order.append(absent)
            array = random_array(self.random, [*(shape[k] for k in order[:3]), 1], element)
            given = [*(sizes[k] for k in order[:3]), 1]
            name, tensor = self.input(array, given)
            wide = f"tensor<{self.type(given, dtype)}>"
            if element != dtype:
                name = self.value(f"gk.map cast {name} : ({tensor}) -> {wide}")
            turned = (
                f"tensor<{self.type([1 if k == absent else sizes[k] for k in range(4)], dtype)}>"
            )
            back = np.argsort(order).tolist()
            name = self.value(f"gk.transpose {name} {back} : {wide} to {turned}")
            operands.append(self.value(f"gk.broadcast {name} : {turned} to {whole}"))
        self.output(f"gk.dot {', '.join(operands)} over [3] : {whole} to", [*sizes[:3], 1], dtype)


DIRECTIONS = ["", "exclusive reverse", "reverse", "exclusive"]
SCANS = {
    "short rows": [([700, 3], 1), ([90, 64], 1), ([70, 65], 1), ([5, 1024], 1)],
    "walked rows": [([133, 2 * 2048 + 70], 1), ([1, 2048], 1)],
    "split rows": [([1, 2049], 1), ([2, 17 * 1024 + 70], 1), ([1, 257 * 1024 + 1], 1)],
    "walked columns": [([40, 5, 3], 1), ([2, 1024, 19], 1), ([1, 1100, 132 * 8], 1)],
    "split columns": [([1, 1025, 40], 1), ([2, 17 * 1024 + 1, 3], 1)],
}


@pytest.mark.parametrize("is_fixed", [True, False])
@pytest.mark.parametrize("form", SCANS)
def test_each_form_of_scan_has_the_bits_of_the_model(form, is_fixed):
    cases, expected = Cases(), []
    for k, (shape, axis) in enumerate(SCANS[form]):
        direction = DIRECTIONS[(k + is_fixed) % 4]
        x = cases.scan(shape, axis, "float64", direction, is_fixed).swapaxes(0, axis)
        model = sum_order.scan(x, "exclusive" in direction, "reverse" in direction)
        expected.append(model.swapaxes(0, axis))
    for found, model in zip(cases.check(), expected, strict=True):
        assert_same_bits(found, model)


def test_a_line_whose_lowest_nodes_have_a_step_of_their_own():
    cases = Cases()
    cases.scan([4096 * 1024 + 1], 0, "float64", "reverse", is_fixed=False)
    cases.check()


@pytest.mark.parametrize("shape", [[3, 4200], [1, 1100, 12]])
def test_each_kind_and_type_of_scan(shape):
    cases = Cases()
    for dtype, form in [
        ("float32", "reverse"),
        ("bfloat16", "exclusive"),
        ("int8", "prod reverse"),
        ("int64", ""),
        ("bool", "max exclusive"),
        ("float16", "min reverse"),
        ("float32", "prod exclusive reverse"),
        ("float32", "logarithmic"),
    ]:
        cases.scan(shape, 1, dtype, form)
    cases.check()


@pytest.mark.parametrize("is_fixed", [True, False])
def test_short_long_empty_and_overlapping_segments(is_fixed):
    cases = Cases()
    ranges = [(3, 67), (5, 70), (9, 9), (50, 2), (-4, 256), (7, 264), (100, 1125), (11, 99999)]
    for shape, dtype in ([2, 18000], "float64"), ([2, 2500, 12], "float64"), ([1, 600, 40], "int8"):
        cases.segment_sum(shape, 1, dtype, *zip(*ranges, strict=True), is_fixed)
    # A block then looks at several segments.
    borders = np.sort(cases.random.integers(0, 2000, 1200)) + np.repeat([0, 300, 900], 400)
    cases.segment_sum([2900], 0, "float32", borders[:-1], borders[1:], is_fixed)
    cases.check()


PRODUCTS = {
    "one leaf": [([1, 1, 70, 256], "mk,kn"), ([5, 3, 9, 17], "mk,nk"), ([3, 2, 40, 64], "mk,kn")],
    "thin": [([1, 1, 96, 4400], "mk,kn"), ([1, 8, 33, 257], "mk,nk"), ([2, 50, 3, 600], "km,kn")],
    "thin and walked": [([1, 1, 528 * 32, 260], "mk,nk")],
    "few results": [([1, 1, 1, 513 * 256 + 9], "mk,nk"), ([3, 2, 5, 17 * 4096], "km,kn")],
    "split squares": [([1, 9, 70, 1025], "mk,nk"), ([2, 17, 12, 4400], "km,kn")],
}


@pytest.mark.parametrize("is_fixed", [True, False])
@pytest.mark.parametrize("form", PRODUCTS)
def test_each_form_of_product(form, is_fixed):
    cases = Cases()
    for shape, layout in PRODUCTS[form]:
        cases.product(shape, layout, is_fixed=is_fixed)
    cases.check()


@pytest.mark.parametrize("layout", ["mk,kn", "mk,nk"])
def test_each_type_of_weights_times_a_few_rows(layout):
    cases = Cases()
    for stored, dtype in [
        ("bfloat16", "float32"),
        ("int8", "float32"),
        ("int8", "int32"),
        ("float64", "float64"),
    ]:
        cases.product(
            [1, 2, 80, 528], layout, stored, dtype, [True, dtype != "float32", True, True]
        )
    cases.check()


@pytest.mark.parametrize("columns, depth", [(40, 576), (9, 262)])
def test_weights_of_four_bits(columns, depth):
    cases = Cases()
    x, row = cases.input(random_array(cases.random, [1, depth], "float32"), [1, depth])
    shape = [columns, depth // 2, 1]
    w, packed = cases.input(random_array(cases.random, shape, "uint8"), shape)
    pairs, whole = f"tensor<{columns}x{depth // 2}x2xui8>", f"tensor<{columns}x{depth}xf32>"
    shifts, pair = cases.input(np.uint8([[[0, 4]]]), [1, 1, 2])
    w = cases.value(f"gk.broadcast {w} : {packed} to {pairs}")
    shifts = cases.value(f"gk.broadcast {shifts} : {pair} to {pairs}")
    w = cases.value(f"gk.map shift_right {w}, {shifts} : {pairs}")
    w = cases.value(f"gk.map cast {w} : ({pairs}) -> {pairs.replace('ui8', 'f32')}")
    w = cases.value(f"gk.reshape {w} : {pairs.replace('ui8', 'f32')} to {whole}")
    x = cases.value(f"gk.broadcast {x} : {row} to {whole}")
    cases.output(f"gk.dot {x}, {w} over [1] : {whole} to", [columns, 1], "float32")
    cases.check()


@pytest.mark.parametrize("rows, length", [(3, 5000), ("rows", "length")])
def test_the_ops_around_a_split_sum_stay_in_its_kernel(rows, length):
    g = Graph()
    x, w, bias = g.input([rows, length]), g.input([length, 40]), g.input([40])
    running = g.op("CumSum", [x * x], [rows, length], "float32", axis=1)
    g.output(running - x, g.op("MatMul", [x + x, w], [rows, 40], "float32") * bias)
    assert sorted(schedules(g)) == ["contraction", "scan"]
    inputs = random_inputs(g, rows=3, length=5000)
    assert_same_bits(run(g, inputs), run(g, inputs, "--target", "cpu"))
