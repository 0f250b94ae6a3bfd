"""Which ops a report names in which kernel."""

import json
import re

import pytest
from graphs import graph_of

import opweld


def ops_of_kernels(function, dtype="float32"):
    module = opweld.compile(graph_of(function, dtype, x=[8, 8], w=[8, 8]))
    kernels = [kernel["ops"] for kernel in json.loads(module.explain("json"))["kernels"]]
    drawn = re.findall(r"<title>(\w+): op_desc", module.explain("svg"))
    assert sorted(drawn) == sorted(op for ops in kernels for op in ops if op[0].isupper())
    return kernels


@pytest.mark.parametrize("dtype", ["float32", "float16"])
def test_products_with_one_operand_are_each_in_one_kernel(dtype):
    kernels = ops_of_kernels(lambda x, w: x @ w @ w @ w, dtype)
    assert [ops for ops in kernels if "MatMul" in ops] == [["MatMul"]] * 3


def test_the_cast_of_an_operand_is_not_the_product():
    kernels = ops_of_kernels(lambda x, w: x.graph.Softmax(x) @ w, "float16")
    assert [op for ops in kernels for op in ops].count("MatMul") == 1


def test_a_transpose_is_not_in_a_product_that_has_one_like_it():
    kernels = ops_of_kernels(lambda x, w: ((w.T + 1).sum(0), x @ w))
    assert sorted(kernels) == [["MatMul"], ["Transpose", "Add", "ReduceSum"]]
