"""Which ops a report names in which kernel, and how Graphviz is run for its picture."""

import json
import os
import re
import signal

import pytest
from graphs import graph_of

import opweld


def ops_of_kernels(function, dtype="float32"):
    module = opweld.compile(graph_of(function, dtype, x=[8, 8], w=[8, 8]))
    kernels = [kernel["ops"] for kernel in json.loads(module.explain("json"))["kernels"]]
    drawn = re.findall(r'tooltip="(\w+): op_desc.*class="op"', module.explain("dot"))
    assert sorted(drawn) == sorted(op for ops in kernels for op in ops if op[0].isupper())
    return kernels


@pytest.mark.parametrize("dtype", ["float32", "float16"])
def test_products_with_one_operand_are_each_in_one_kernel(dtype):
    kernels = ops_of_kernels(lambda x, w: w @ (w @ (w @ x)), dtype)
    assert [ops for ops in kernels if "MatMul" in ops] == [["MatMul"]] * 3


def test_the_stages_of_a_kernel_are_all_named():
    assert ops_of_kernels(lambda x, w: x.graph.Softmax(x @ w) @ w) == [
        ["MatMul", "Softmax", "MatMul"]
    ]


def test_the_cast_of_an_operand_is_not_the_product():
    kernels = ops_of_kernels(lambda x, w: x.graph.Softmax(x) @ w, "float16")
    assert [op for ops in kernels for op in ops].count("MatMul") == 1


def test_a_transpose_is_not_in_a_product_that_has_one_like_it():
    kernels = ops_of_kernels(lambda x, w: ((w.T + 1).sum(0), x @ w))
    assert sorted(kernels) == [["MatMul"], ["Transpose", "Add", "ReduceSum"]]


@pytest.fixture
def module():
    return opweld.compile(graph_of(lambda x: x + 1, "float32", x=[8]))


def test_a_notebook_without_graphviz_is_told_to_install_it(module, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.warns(UserWarning, match="apt install graphviz"):
        assert module._repr_svg_() is None


def test_a_program_that_ignores_its_children_gets_a_picture(module):
    handler = signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    try:
        assert module.explain("svg").endswith("</svg>\n")
    finally:
        signal.signal(signal.SIGCHLD, handler)


def test_an_interrupt_ends_graphviz(module, monkeypatch, tmp_path):
    script = f"#!/bin/sh\necho $$ > {tmp_path}/pid\nkill -INT $PPID\nexec sleep 600\n"
    (tmp_path / "dot").write_text(script)
    (tmp_path / "dot").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=os.pathsep)
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            module.explain("svg")
    finally:
        signal.signal(signal.SIGINT, handler)
    with pytest.raises(ProcessLookupError):
        os.kill(int((tmp_path / "pid").read_text()), 0)
