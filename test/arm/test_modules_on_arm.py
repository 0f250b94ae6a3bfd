"""Modules with code for Arm: which loader takes what, and x86's bits under QEMU."""

import models
import numpy as np
import pytest
from emulator import ARM, BOTH, Emulator
from formulas import CASES
from harness import Graph, random_inputs
from random_graphs.launch import Failure, Place, compile_for
from reference import FLOATS, INTEGERS
from sweep import check_seed

import opweld


@pytest.fixture(scope="module")
def emulator():
    with Emulator() as emulator:
        yield emulator


def for_both(graph):
    return compile_for(graph.fused_form() if isinstance(graph, Graph) else graph, "cpu", arch=BOTH)


def linear_layer():
    g = opweld.Graph()
    weights = np.random.default_rng(0).standard_normal((300, 70), np.float32)
    g.output(g.input("x", ["rows", 300]) @ g.parameter("w", weights))
    return g


def test_a_module_for_arm_alone_is_saved_here_and_runs_only_there(emulator, tmp_path):
    module, x = compile_for(linear_layer(), "cpu", arch=ARM), np.ones((2, 300), np.float32)
    assert module.arch == ARM
    with pytest.raises(opweld.Error, match="load it on one that runs armv8-a"):
        module(x)
    module.save(tmp_path / "arm.weld")
    with pytest.raises(opweld.Error, match="its code for armv8-a needs neon, which the CPU lacks"):
        opweld.load(tmp_path / "arm.weld")
    (expected,) = compile_for(linear_layer(), "cpu")(x)
    buffers = [x.tobytes(), bytes(expected.nbytes), bytes(1 << 16)]
    found = emulator.launch((tmp_path / "arm.weld").read_bytes(), np.int64(2).tobytes(), buffers)
    assert found[1] == expected.tobytes()


def test_arm_refuses_a_module_for_x86_alone(emulator):
    module = compile_for(linear_layer(), "cpu", arch="x86-64-v3")
    with pytest.raises(Failure, match=r"its code for x86-64-v3 needs sse4\.2, .* the CPU lacks"):
        emulator.launch(module, b"", [b""])


@pytest.mark.parametrize("page", [16 << 10, 64 << 10])
def test_weights_and_code_are_mapped_with_larger_pages(page):
    x = np.random.default_rng(0).standard_normal((20, 300), np.float32)
    with Emulator("-p", str(page)) as emulator:
        emulator.assert_agrees(for_both(linear_layer()), [x])


def test_the_runtimes_threads_share_launches_again_and_again(emulator):
    graph = models.row_and_column_sums([600, 500])
    module, inputs = for_both(graph), random_inputs(graph)
    for threads in 2, 7, 3, 16:
        emulator.assert_agrees(module, inputs, threads)


def test_short_rows_of_any_run_time_length(emulator):
    graph = models.softmax(["rows", "n"])
    module, random = for_both(graph), np.random.default_rng(0)
    for length in 1, 2, 3, 6, 11, 16, 17, 49, 128, 300:
        emulator.assert_agrees(module, [random.standard_normal((70, length), np.float32)])


def awkward_values(dtype):
    """Ties, limits and special values, and then any bits at all."""
    random = np.random.default_rng(1)
    edges = [0, -0.0, 0.5, -1, 1.5, 2.5, 255.5, 65520, 2.0**31, -(2.0**63), 2.0**64, 1e-40, 6e-8]
    with np.errstate(all="ignore"):
        chosen = np.array([*edges, np.inf, -np.inf, np.nan, *random.normal(0, 4, 40)]).astype(dtype)
    return np.concatenate([chosen, np.frombuffer(random.bytes(1001 * chosen.itemsize), dtype)])


@pytest.mark.parametrize("dtype", [*FLOATS, *INTEGERS])
def test_casts_and_arithmetic_agree_on_awkward_values(emulator, dtype):
    values, g = awkward_values(dtype), Graph()
    x, y = g.input(["n"], dtype), g.input(["n"], dtype)
    results = [x.cast(other) for other in [*FLOATS, *INTEGERS, "bool"] if other != dtype]
    results += [x.map(name, y) for name in ["Maximum", "Minimum", "Div", "FloorMod"]]
    results += [x * y + x, x.map("Maximum", 0), x.map("Minimum", 1)]
    if dtype in FLOATS:
        results += [x.map(name) for name in ["Exp", "Log", "Tanh", "Sin", "Rsqrt", "Round", "Erf"]]
        results += [x.map("Pow", y)]
    edges = values[:16]
    pairs = np.r_[edges.repeat(16), values], np.r_[np.tile(edges, 16), values[::-1]]
    emulator.assert_agrees(for_both(g.output(*results)), pairs)


@pytest.mark.parametrize("dtype", ["int8", "float16", "float64"])
def test_the_last_lanes_of_any_length_stay_in_their_buffers(emulator, dtype):
    graph = models.scaled_rows(["rows", "n"], dtype)
    module = for_both(graph)
    for length in range(1, 34):
        emulator.assert_agrees(module, random_inputs(graph, rows=2, n=length), place=Place.END)


@pytest.mark.parametrize("case", CASES[::12], ids=lambda case: case.op)
def test_a_composite_has_x86s_bits(emulator, case):
    graph, inputs, _ = case.prepare()
    emulator.assert_agrees(for_both(graph), inputs)


@pytest.mark.parametrize("seed", range(16))
def test_a_random_graph_has_x86s_bits(emulator, seed):
    check_seed(emulator, seed)
