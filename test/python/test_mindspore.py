"""What MindSpore calls, called as MindSpore does it. MindSpore itself is not needed."""

import ctypes
import hashlib
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from graphs import graph_of
from numpy.testing import assert_array_equal

import opweld
from opweld.mindspore import enable, get_expander_op_list, get_op_expander, split_with_json

SOFTMAX = Path(__file__).resolve().parents[2] / "examples/softmax.json"
FLAGS = "MS_DEV_GRAPH_KERNEL_FLAGS"
COMPILER = "OPWELD_MINDSPORE_COMPILER"
# The compile server puts its own AKG last on the path.
SERVER = """
import sys
sys.path.append(sys.argv[1])
akg = __import__("akg", fromlist=["ms"])
assert all(akg.ms.compilewithjson(text, "{}") for text in sys.argv[2:])
"""
# Launches a kernel on null pointers, inside a handler as MindSpore's.
CATCHER = """
#include <cstdio>
#include <dlfcn.h>
#include <exception>
int main(int, char **arguments) try {
  void *slots[3] = {};
  reinterpret_cast<void (*)(void *)>(dlsym(dlopen(arguments[1], RTLD_LAZY), arguments[2]))(slots);
} catch (const std::exception &error) {
  std::printf("caught %s", error.what());
}
"""
Share = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_int, ctypes.c_int, ctypes.c_void_p)
Launch = ctypes.CFUNCTYPE(ctypes.c_int, Share, ctypes.c_void_p, ctypes.c_int)


@pytest.fixture(autouse=True)
def own_environment(monkeypatch, tmp_path):
    monkeypatch.setenv("PYTHONPATH", os.environ.get("PYTHONPATH", ""))
    monkeypatch.setenv(FLAGS, "")
    monkeypatch.setenv(COMPILER, "")
    monkeypatch.setenv("MS_COMPILER_CACHE_PATH", str(tmp_path))
    monkeypatch.delenv("KERNEL_META_DIR", raising=False)


def serve(folder, *descriptions):
    """Runs the compile server, with an AKG that prints the names of what it is given."""
    (folder / "own/akg").mkdir(parents=True)
    (folder / "own/akg/__init__.py").touch()
    (folder / "own/akg/ms.py").write_text(
        "import json\ndef compilewithjson(text, attrs): return not print(json.loads(text)['op'])"
    )
    enable()
    command = [sys.executable, "-c", SERVER, folder / "own", *map(json.dumps, descriptions)]
    return subprocess.run(command, capture_output=True, text=True, check=True)


def call_kernel(folder, name, *arrays):
    library = folder / "akg_kernel_meta" / f"{name}.so"
    record = json.loads(library.with_suffix(".json").read_text())
    assert record["sha256"] == hashlib.sha256(library.read_bytes()).hexdigest()

    @Launch
    def launch(share, data, _):
        return sum(share(thread, 3, data) for thread in range(3))

    addresses = [ctypes.addressof(launch), *(array.ctypes.data for array in arrays)]
    slots = (ctypes.c_void_p * len(addresses))(*addresses)
    return ctypes.CDLL(library)[record["kernelName"]](slots)


def described(name, graph):
    return graph.to_dict() | {"op": name, "process": "cpu"}


def assignment(result_shape, is_read=False):
    """w = g, with a result of the given shape."""
    w, g, done, copy = (
        {"tensor_name": name, "shape": shape, "data_type": "float32"}
        for name, shape in {"w": [4], "g": [4], "done": result_shape, "copy": [1]}.items()
    )
    ops = [{"name": "Assign", "input_desc": [[w], [g]], "output_desc": [done]}]
    ops += [{"name": "Neg", "input_desc": [[done]], "output_desc": [copy]}] * is_read
    return {"op": "set", "input_desc": [[w], [g]], "op_desc": ops, "output_desc": [done]}


def test_a_kernel_updates_its_inputs_and_fills_every_output(tmp_path):
    shape = [512, 512]
    graph = graph_of(lambda w, g: (w.assign(w - g), g.max(1)), w=shape, g=shape)
    assert serve(tmp_path, described("step", graph)).stdout == ""
    old, g = np.random.default_rng(0).random((2, *shape), "f4")
    w, result, largest = old.copy(), np.zeros(shape, "f4"), np.zeros(512, "f4")
    call_kernel(tmp_path, "step", w, g, result, largest)
    assert_array_equal([w, result], [old - g] * 2)
    assert_array_equal(largest, g.max(1))


def test_a_kernel_that_cannot_run_throws_or_else_returns_a_status(tmp_path, capfd):
    serve(tmp_path, described("neg", graph_of(lambda x: -x, x=[4])))
    catcher = tmp_path / "catcher"
    subprocess.run(["c++", "-xc++", "-", "-ldl", "-o", catcher], input=CATCHER.encode(), check=True)
    said = subprocess.check_output([catcher, tmp_path / "akg_kernel_meta/neg.so", "neg_kernel"])
    assert said.startswith(b"caught opweld: neg_kernel: ") and b"is a null pointer" in said

    x = np.ones(4, "f4")
    assert call_kernel(tmp_path, "neg", x, x) == 1
    assert "may not overlap" in capfd.readouterr().err


def test_enabling_removes_only_the_kernels_of_other_builds(tmp_path):
    serve(tmp_path, described("current", graph_of(lambda x: -x, x=[4])))
    folder = tmp_path / "akg_kernel_meta"
    records = {
        "released": '{"compiler": "opweld 0.1.0"}',
        "rebuilt": json.dumps({"compiler": f"opweld {opweld.__version__} 0123456789abcdef"}),
        "akg": '{"kernelName": "akg_kernel"}',
        "cut": "{",
    }
    for name, record in records.items():
        (folder / f"{name}.json").write_text(record)
        (folder / f"{name}.so").touch()
    enable()
    assert {file.stem for file in folder.iterdir()} == {"current", "akg", "cut"}


def test_a_stale_kernel_that_enabling_missed_refuses_to_run(tmp_path, monkeypatch, capfd):
    serve(tmp_path, described("neg", graph_of(lambda x: -x, x=[4])))
    monkeypatch.setenv(COMPILER, "opweld 99")
    assert call_kernel(tmp_path, "neg", np.ones(4, "f4"), np.ones(4, "f4")) == 1
    assert "another build of opweld" in capfd.readouterr().err
    assert not (tmp_path / "akg_kernel_meta/neg.json").exists()


def test_an_assignment_may_have_a_dummy_result(tmp_path):
    serve(tmp_path, assignment([1]) | {"process": "cpu"})
    w, g, around = np.zeros(4, "f4"), np.float32([1, 2, 3, 4]), np.full(4, 7, "f4")
    call_kernel(tmp_path, "set", w, g, around[:1])
    assert_array_equal([w, around], [g, [7] * 4])


@pytest.mark.parametrize("description", [assignment([2]), assignment([1], is_read=True)])
def test_a_result_that_is_no_dummy_needs_its_shape(description):
    with pytest.raises(opweld.Error, match="declared with shape"):
        opweld.compile(description)


@pytest.mark.parametrize("decimals", [0, 2, -1])
def test_round_takes_its_decimals_as_an_input(decimals):
    x = np.float32([0.125, 2.5, -3.14159, 25, 1234.5, 2**127, -np.inf, np.nan])
    graph = graph_of(lambda x: -x, x=x.shape).to_dict()
    (op,) = graph["op_desc"]
    op["name"] = "Round"
    op["input_desc"].append([{"shape": [1], "data_type": "int64", "value": decimals}])
    expected = np.round(x.astype("f8"), decimals)
    np.testing.assert_allclose(opweld.compile(graph)(x)[0], expected, rtol=2e-7)


def test_akg_gets_what_opweld_cannot_compile(tmp_path):
    good = described("good", graph_of(lambda x: -x, x=[4]))
    unknown = good | {"op": "unknown", "op_desc": [good["op_desc"][0] | {"name": "Nothing"}]}
    sized = described("sized", graph_of(lambda x: -x, x=["n"]))
    gpu = good | {"op": "gpu", "process": "cuda"}
    done = serve(tmp_path, unknown, sized, gpu, good | {"op": "../odd"}, good)
    assert done.stdout.split() == ["unknown", "sized", "gpu", "../odd"]
    assert "leaves unknown to AKG" in done.stderr and "Nothing" in done.stderr
    assert sorted(os.listdir(tmp_path / "akg_kernel_meta")) == ["good.json", "good.so"]  # noqa: PTH208


def test_akg_gets_a_kernel_after_any_failure_of_opwelds(tmp_path):
    (tmp_path / "akg_kernel_meta/blocked.so").mkdir(parents=True)
    done = serve(tmp_path, described("blocked", graph_of(lambda x: -x, x=[4])))
    assert done.stdout.split() == ["blocked"] and "Is a directory" in done.stderr


@pytest.mark.parametrize(
    "before, after",
    [("--dump_as_text", "--dump_as_text --opt_level=2"), ("--opt_level=1", "--opt_level=1")],
)
def test_enabling_keeps_the_flags_that_are_set(monkeypatch, before, after):
    monkeypatch.setenv(FLAGS, before)
    enable()
    path = os.environ["PYTHONPATH"]
    enable()
    assert (os.environ[FLAGS], os.environ["PYTHONPATH"]) == (after, path)


def test_enabling_needs_a_c_compiler(monkeypatch, tmp_path):
    monkeypatch.setenv("CC", str(tmp_path / "none"))
    with pytest.raises(opweld.Error, match="C compiler"):
        enable()
    assert os.environ[FLAGS] == ""


def test_mindspore_gets_an_expansion_that_computes_the_op():
    assert {"Softmax", "LayerNorm"} <= set(get_expander_op_list().split(" "))
    expansion = get_op_expander(SOFTMAX.read_text())
    assert "Exp" in {op["name"] for op in json.loads(expansion)["op_desc"]}
    x = np.random.default_rng(0).standard_normal((3, 512)).astype("f2")
    expanded, whole = opweld.compile(expansion)(x), opweld.compile(SOFTMAX)(x)
    np.testing.assert_allclose(expanded, whole, rtol=2e-3, atol=1e-7)


@pytest.mark.parametrize("text", ["", "{", '{"name": "Nothing", "output_desc": []}', str(SOFTMAX)])
def test_mindspore_gets_nothing_for_what_cannot_be_done(text):
    assert get_op_expander(text) == split_with_json(text, "{}") == ""


def test_mindspore_gets_a_partition():
    graph = graph_of(lambda x, w: (x @ w) @ w, x=[8, 8], w=[8, 8])
    answer = json.loads(split_with_json(json.dumps(graph.to_dict()), "{}"))
    assert answer["multi_graph"] and len(answer["graph_desc"]) == len(answer["graph_mode"]) == 2


def test_a_partition_keeps_the_addresses_that_mindspore_finds_its_nodes_by():
    graph = graph_of(lambda x, w: abs(x @ w) @ w, x=[8, 8], w=[8, 8]).to_dict()
    for number, op in enumerate(graph["op_desc"]):
        op["ptr_address"] = str(number)
    parts = json.loads(split_with_json(json.dumps(graph), "{}"))["graph_desc"]
    assert [op["ptr_address"] for part in parts for op in part["op_desc"]] == ["0", "1", "2"]
