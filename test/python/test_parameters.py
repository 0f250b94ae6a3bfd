"""Tensors that a module holds: what it computes with them, and what its file is made of."""

import copy
import ctypes
import gc
import json
import os
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from graphs import LEVELS

import opweld

COMMAND = shutil.which("opweld") or Path(opweld.__file__).parents[2] / "bin/opweld"


def normal(seed, *shape):
    return np.random.default_rng(seed).standard_normal(shape, np.float32)


def weights_of(seed, width=48):
    return {
        "w": normal(seed, 40, width),
        "gamma": normal(seed + 1, width),
        "variance": normal(seed + 2, width) ** 2,
        "table": normal(seed + 3, 100, width),
    }


def layer(weights, as_inputs=False):
    """A product, a scale that is prepared, and a table that is read as it is."""
    g = opweld.Graph("layer")
    x = g.input("x", ["rows", 40])
    w, gamma, variance, table = (
        g.input(name, array.shape) if as_inputs else g.parameter(name, array)
        for name, array in weights.items()
    )
    ids = g.input("ids", ["rows"], "int64")
    g.output((x @ w) * (gamma * g.Rsqrt(variance + 1e-5)) + table[ids])
    return g


ARGUMENTS = normal(9, 5, 40), np.array([3, 99, 0, 3, 50])


def expected(weights, target="cpu"):
    x, ids = ARGUMENTS
    return opweld.compile(layer(weights, as_inputs=True), target)(x, *weights.values(), ids)[0]


def assert_serves(module, weights):
    assert module(*ARGUMENTS)[0].tobytes() == expected(weights, module.target).tobytes()


def command(*arguments):
    return subprocess.run([COMMAND, *map(str, arguments)], capture_output=True, text=True)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("parameters") / "layer.weld"
    opweld.compile(layer(weights_of(0))).save(path)
    return path


@pytest.mark.parametrize("fuse", [True, False])
@pytest.mark.parametrize("target", ["cpu", "cuda-sim"])
def test_parameters_give_the_bits_of_inputs(target, fuse):
    weights = weights_of(0)
    module = opweld.compile(layer(weights), target, fuse=fuse)
    assert [x.name for x in module.inputs] == ["x", "ids"]
    assert module.size_names == ("rows",)
    assert_serves(module, weights)
    w, gamma, variance, table = weights.values()
    formula = ARGUMENTS[0] @ w * gamma / np.sqrt(variance + 1e-5) + table[ARGUMENTS[1]]
    np.testing.assert_allclose(module(*ARGUMENTS)[0], formula, rtol=1e-4, atol=1e-3)


def test_a_call_does_not_compute_what_depends_on_parameters_alone(saved):
    kernels = json.loads(opweld.load(saved).explain("json"))["kernels"]
    ops = {op for kernel in kernels for op in kernel["ops"]}
    assert "MatMul" in ops and "Rsqrt" not in ops


def test_the_least_traffic_counts_a_packed_weight_without_its_padding():
    g = opweld.Graph()
    g.output(g.input("x", [7, 30]) @ g.parameter("w", normal(0, 30, 100)))
    report = json.loads(opweld.compile(g).explain("json"))
    assert report["bytes_minimum"] == report["bytes_moved"] == 4 * (7 * 30 + 30 * 100 + 7 * 100)


def test_a_dropped_graph_closes_the_file_of_its_weights_at_once():
    gc.collect()
    gc.disable()
    try:
        before = set(Path("/proc/self/fd").iterdir())
        for _ in range(3):
            opweld.compile(layer(weights_of(0)))
        assert set(Path("/proc/self/fd").iterdir()) == before
    finally:
        gc.enable()


@pytest.mark.parametrize(
    "array",
    [
        normal(0, 6, 4).T,
        normal(0, 6, 4)[::-2, 1:],
        np.broadcast_to(np.float32(3), (2, 5)),
        normal(0, 3).astype(">f4"),
        normal(0, 3, 3).astype(ml_dtypes.bfloat16).T,
        np.arange(-4, 4, dtype=np.int8),
        np.array([True, False, True]),
        np.array([1 + 2j], np.complex64),
        np.array(7),
        np.zeros((0, 3), np.float32),
    ],
)
def test_any_array_comes_back_as_it_was_given(array):
    g = opweld.Graph()
    g.output(g.parameter("w", array))
    np.testing.assert_array_equal(opweld.load(bytes(opweld.compile(g)))()[0], array)


@pytest.mark.parametrize("width", [48, 8000])
def test_a_parameter_is_a_snapshot_in_the_graph_and_its_copies(width):
    weights = weights_of(0, width)
    g = layer(weights)
    for array in weights.values():
        array[...] = 0
    for graph in (g, copy.copy(g), copy.deepcopy(g), pickle.loads(pickle.dumps(g))):
        assert_serves(opweld.compile(graph), weights_of(0, width))


def test_an_update_reaches_an_input_that_was_declared_after_a_parameter():
    g = opweld.Graph()
    step = g.parameter("step", np.float32([1, 2]))
    total = g.input("total", [2])
    g.output(total.assign(total + step))
    given = np.float32([10, 20])
    assert opweld.compile(g)(given)[0] is given
    assert given.tolist() == [11, 22]


def test_a_refused_step_leaves_no_trace():
    g = opweld.Graph()
    w = g.parameter("w", np.float32([1, 2]))
    with pytest.raises(opweld.Error, match="defined twice"):
        g.parameter("w", normal(0, 5000))
    with pytest.raises(opweld.Error, match='"w" is a parameter and cannot be updated'):
        w.assign(w + 1)
    with pytest.raises(opweld.Error, match="the parameter 'v' is of type list"):
        g.parameter("v", [1.0])
    g.output(w + w)
    with pytest.raises(opweld.Error, match="no JSON description"):
        g.to_dict()
    module = opweld.compile(g)
    assert module.weight_bytes == 8 and module()[0].tolist() == [2, 4]


def test_equal_weights_are_stored_once_and_nearly_equal_ones_twice():
    a = normal(0, 30000)
    other = a.copy()
    other[15000] += 1
    g = opweld.Graph()
    g.output(*(g.parameter(f"w{k}", x) for k, x in enumerate([a, other, a.copy()])))
    module = opweld.compile(g)
    assert module.weight_bytes == 2 * a.nbytes
    np.testing.assert_array_equal(module(), [a, other, a])


def test_the_cache_holds_no_weights_and_serves_others(tmp_path):
    for seed in (0, 10):
        weights = weights_of(seed, 2000)
        module = opweld.compile(layer(weights), cache=tmp_path)
        assert_serves(module, weights)
    (entry,) = (path for path in tmp_path.rglob("*") if path.is_file() and path.stat().st_size > 99)
    assert entry.stat().st_size < module.weight_bytes / 10
    assert bytes(module) == bytes(opweld.compile(layer(weights), cache=False))


def test_a_file_is_compiled_again_with_its_weights(saved, tmp_path):
    weights = weights_of(0)
    assert_serves(pickle.loads(pickle.dumps(opweld.load(saved))), weights)
    assert_serves(opweld.compile(saved, "cuda-sim"), weights)
    path = shutil.copy(saved, tmp_path)
    archs = [word for level in LEVELS for word in ("--arch", level)]
    assert command("compile", path, *archs, "-o", path).returncode == 0
    assert_serves(opweld.load(path, arch=LEVELS[0]), weights)
    assert Path(path).read_bytes().count(weights["w"].tobytes()) == 1


def test_the_commands_take_a_file_with_weights(saved, tmp_path):
    files = [tmp_path / "x.npy", tmp_path / "ids.npy"]
    for path, array in zip(files, ARGUMENTS, strict=True):
        np.save(path, array)
    for words in (["run", *files, "-o", tmp_path / "out"], ["explain"], ["check", "--run"]):
        done = command(words[0], saved, *words[1:])
        assert done.returncode == 0, done.stderr
    (result,) = (tmp_path / "out").iterdir()
    assert np.load(result).tobytes() == expected(weights_of(0)).tobytes()


def test_an_object_file_holds_its_weights(saved, tmp_path):
    done = command("compile", saved, "--emit", "obj", "-o", tmp_path / "layer.o")
    assert done.returncode == 0, done.stderr
    link = [os.environ.get("CC", "cc"), "-shared", "-Wl,-z,defs", "layer.o", "-o", "layer.so"]
    subprocess.run(link, cwd=tmp_path, check=True)
    run = ctypes.CDLL(str(tmp_path / "layer.so")).layer_run
    run.restype = ctypes.c_char_p
    y = np.zeros((5, 48), np.float32)
    addresses = [ctypes.c_void_p(array.ctypes.data) for array in (*ARGUMENTS, y)]
    assert run(ctypes.c_int64(5), *addresses, None) is None
    assert y.tobytes() == expected(weights_of(0)).tobytes()


def test_a_module_outlives_its_file(saved, tmp_path):
    path = shutil.copy(saved, tmp_path)
    module = opweld.load(path)
    module.save(path)
    assert Path(path).read_bytes() == saved.read_bytes()
    opweld.compile(layer(weights_of(10))).save(path)
    assert_serves(opweld.load(path), weights_of(10))
    Path(path).unlink()
    assert_serves(module, weights_of(0))


def test_a_file_that_is_cut_extended_or_changed_is_refused(saved, tmp_path):
    whole, path = saved.read_bytes(), tmp_path / "damaged.weld"
    random = np.random.default_rng(0)
    start = len(whole) - opweld.load(saved).weight_bytes
    end_of_body = 24 + int.from_bytes(whole[16:24], "little")
    places = [*range(24), end_of_body, start - 1, start, len(whole) - 1]
    damaged = [whole + b"\0"]
    for place in places + random.integers(len(whole), size=200).tolist():
        changed = bytearray(whole)
        changed[place] ^= 1 << place % 8
        damaged += [whole[:place], bytes(changed)]
    for data in damaged:
        path.write_bytes(data)
        for source in (path, data):
            with pytest.raises(opweld.Error, match="module"):
                opweld.load(source)
    path.write_bytes(whole[:-1] + bytes([whole[-1] ^ 1]))
    with pytest.raises(opweld.Error, match="the checksum of its weights"):
        opweld.compile(path, arch="x86-64-v3")
    for words in (["compile", "-o", tmp_path / "other.weld"], ["explain"]):
        assert "the checksum of its weights" in command(words[0], path, *words[1:]).stderr


def test_damage_is_found_in_every_block_of_large_weights():
    g = opweld.Graph()
    g.output(g.parameter("w", normal(0, 10 << 18))[:1])
    whole = bytearray(bytes(opweld.compile(g)))
    for block in range(10):
        whole[-1 - (block << 20)] ^= 1
        with pytest.raises(opweld.Error, match="the checksum of its weights"):
            opweld.load(whole)
        whole[-1 - (block << 20)] ^= 1
    assert opweld.load(whole)()[0] == normal(0, 1)


MLIR = """
func.func @main(%x: !t) -> !t {
  %c = arith.constant VALUE : !t
  %y = arith.addf %x, %c : !t
  return %y : !t
}
""".replace("!t", "tensor<20000xf32>")


def sources_with_constant(c):
    g = opweld.Graph()
    g.output(g.input("x", c.shape) + g.constant(c))
    digits = c.tobytes().hex()
    resource = f'{{-# dialect_resources: {{builtin: {{c: "0x04000000{digits}"}}}} #-}}'
    yield g
    yield MLIR.replace("VALUE", f'dense<"0x{digits}">')
    yield MLIR.replace("VALUE", f"dense<[{', '.join(f'{x:.9e}' for x in c)}]>")
    yield MLIR.replace("VALUE", "dense_resource<c>") + resource


def test_large_constants_become_parameters(tmp_path):
    x = normal(0, 20000)
    for c in (normal(1, 20000), normal(2, 20000)):
        for source in sources_with_constant(c):
            module = opweld.compile(source, cache=tmp_path)
            assert module.weight_bytes == c.nbytes and len(bytes(module)) < c.nbytes + 10000
            np.testing.assert_array_equal(module(x)[0], x + c)
            np.testing.assert_array_equal(opweld.compile(bytes(module), cache=False)(x)[0], x + c)
    description = next(sources_with_constant(c)).to_dict()
    np.testing.assert_array_equal(opweld.compile(description)(x)[0], x + c)


def test_a_text_alone_lacks_the_values_of_its_parameters(saved):
    with pytest.raises(opweld.Error, match="has 4 parameters, but values for 0"):
        opweld.compile(opweld.load(saved)._loaded.source)


MEASURE = """
import re, sys, numpy, opweld
def peak():
    return int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) << 10
before = peak()
print(opweld.load(sys.argv[1], threads=2)(numpy.float32(1))[0], peak() - before)
"""


@pytest.mark.skipif("LD_PRELOAD" in os.environ, reason="a sanitizer has memory of its own")
def test_a_process_keeps_one_copy_of_a_weight_that_is_prepared(tmp_path):
    count = 32 << 20
    g = opweld.Graph()
    negated = -g.parameter("w", np.arange(count, dtype=np.int32))
    g.output((negated * g.input("x", []).astype("int32")).min())
    opweld.compile(g).save(tmp_path / "large.weld")
    script = [sys.executable, "-c", MEASURE, tmp_path / "large.weld"]
    least, grown = map(int, subprocess.check_output(script, text=True).split())
    assert least == 1 - count
    assert 4 * count <= grown < 1.4 * 4 * count
