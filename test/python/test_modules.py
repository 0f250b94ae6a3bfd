"""Compiling, saving, loading and describing modules, and the command."""

import copy
import json
import pickle
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from graphs import LEVELS, adder, centrer, graph_of, stepper
from numpy.testing import assert_array_equal

import opweld

SOFTMAX = Path(__file__).resolve().parents[2] / "examples/softmax.json"
X = np.float32([[1, 2, 3], [4, 5, 6]])


def test_running_a_saved_module_leaves_the_compiler_unloaded(tmp_path):
    opweld.compile(graph_of(lambda x: x * 2, x=[2])).save(tmp_path / "a.weld")
    program = """if True:
        import numpy, opweld
        module = opweld.load("a.weld")
        assert module(numpy.float32([1, 2]))[0].tolist() == [2, 4] and repr(module)
        assert "libopweld_compiler" not in open("/proc/self/maps").read()
        assert "kernel" in module.explain()
    """
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)


def test_a_source_may_come_in_any_form(tmp_path):
    graph = graph_of(lambda x: x * 2, x=[2, 3])
    text = json.dumps(graph.to_dict())
    path = tmp_path / "a {b}.json"
    path.write_text(text)
    with_arrays = graph.to_dict()
    with_arrays["output_desc"][0]["shape"] = np.array([2, 3])
    forms = [graph, with_arrays, text, "\ufeff" + text, text.encode("utf-16"), path, str(path)]
    for source in (*forms, bytes(opweld.compile(graph))):
        assert_array_equal(opweld.compile(source)(X)[0], 2 * X)


def test_mlir_is_compiled_and_its_strides_are_served():
    module = opweld.compile("""
        func.func @main(%x: tensor<2x3xf32> {gk.strides = #gk.sizes<1, 2>}) -> tensor<2x3xf32> {
          %y = gk.map add %x, %x : tensor<2x3xf32>
          return %y : tensor<2x3xf32>
        }""")
    assert module.inputs[0].strides == (1, 2)
    for x in (X, np.asfortranarray(X)):
        assert_array_equal(module(x)[0], 2 * X)


def test_the_signature_is_readable():
    module = stepper()
    assert (module.name, module.target) == ("graph", "cpu")
    w, _, rate = module.inputs
    assert w == opweld.TensorInfo("w", "float32", (None, None), (None, 1), "updated", None)
    assert (rate.shape, rate.role) == ((1,), "read")
    assert [(y.role, y.input) for y in module.outputs] == [("alias", 0), ("written", None)]
    assert module.output_shapes(X, X, 1.0) == ((2, 3), ())
    assert "w: float32[m, n]" in repr(module)


def test_a_module_survives_a_file_and_a_pickle(tmp_path):
    module = opweld.compile(graph_of(lambda x: -x, x=["m", 3]), threads=1, arch=LEVELS[0])
    module.save(tmp_path / "m.weld")
    pickled = pickle.loads(pickle.dumps(module))
    for again in (opweld.load(tmp_path / "m.weld"), opweld.load(bytes(module)), pickled):
        assert again.arch == LEVELS[0]
        assert_array_equal(again(X)[0], -X)
    assert pickled._threads == 1 and copy.deepcopy(module) is module


def test_a_module_is_loaded_for_the_architecture_that_is_named():
    data = bytes(
        opweld.compile(graph_of(lambda x: -x, x=[2, 3]), arch=["x86-64-v3", "armv8-a", "x86-64-v4"])
    )
    assert opweld.load(data, arch=LEVELS[0]).arch == LEVELS[0]
    with pytest.raises(
        opweld.Error, match="no code for sm_90, only for x86-64-v4, x86-64-v3, armv8-a"
    ):
        opweld.load(data, arch="sm_90")


def test_sizes_keep_their_names_in_a_saved_module():
    graph = graph_of(lambda x, y: x + y, x=["rows", 3, None], y=["tied", 3, 1])
    module = opweld.load(bytes(opweld.compile(graph)))
    assert module.size_names == ("rows", "x.shape[2]")
    assert "y: float32[rows, 3, 1]" in repr(module)
    assert module.explain().endswith("where s0 is rows, s1 is x.shape[2]\n")
    assert json.loads(module.explain("json", sizes={"x.shape[2]": 7}))["symbols"][1] == 7
    with pytest.raises(opweld.Error, match="is called 'columns'; the module has rows, x.shape"):
        module.explain(sizes={"columns": 7})
    with pytest.raises(opweld.Error, match=r"expected \[s0, 3, s1\], where s0 is rows, s1 is x"):
        module(X, X)
    assert opweld.compile(SOFTMAX.with_name("softmax_tosa.mlir")).size_names == ("s0",)


def test_explain_is_about_the_module_as_it_was_compiled():
    report = json.loads(adder().explain("json", sizes=[10, 20]))
    assert (report["launches"], report["bytes_moved"]) == (1, 3 * 10 * 20 * 4)
    assert "1 kernel in 1 launch" in adder().explain()
    assert ElementTree.fromstring(adder()._repr_svg_()).tag.endswith("svg")
    for unfused in (centrer(), opweld.load(bytes(centrer()))):
        assert json.loads(unfused.explain("json"))["launches"] == 3


def test_the_cache_is_where_the_caller_says(tmp_path, monkeypatch):
    monkeypatch.setenv("OPWELD_CACHE", str(tmp_path / "default"))
    opweld.compile(SOFTMAX, cache=False)
    opweld.compile(SOFTMAX, cache=tmp_path / "given")
    assert [path.name for path in tmp_path.iterdir()] == ["given"]
    opweld.compile(SOFTMAX)
    assert any((tmp_path / "default").iterdir())


REFUSALS = {
    "missing.json: cannot be read: No such file": lambda: opweld.compile("missing.json"),
    "<graph>:1:": lambda: opweld.compile('{"op_desc": ['),
    "expected a path, text, dict or Graph": lambda: opweld.compile(3),
    "the description is no JSON": lambda: opweld.compile({"op_desc": {1}}),
    "the target is 'gpu'": lambda: opweld.compile(SOFTMAX, "gpu"),
    "threads is 0": lambda: opweld.compile(SOFTMAX, threads=0),
    "pentium": lambda: opweld.compile(SOFTMAX, arch="pentium"),
    "softmax.json: ": lambda: opweld.load(SOFTMAX),
    "module": lambda: opweld.load(bytes(adder())[:-9]),
    "missing/m.weld": lambda: adder().save("missing/m.weld"),
    "null character": lambda: adder().save("m\0.weld"),
}


@pytest.mark.parametrize("message", REFUSALS)
def test_bad_input_is_an_error(message):
    with pytest.raises(opweld.Error, match=message) as caught:
        REFUSALS[message]()
    assert type(pickle.loads(pickle.dumps(caught.value))) is opweld.Error


def test_an_unknown_op_is_unsupported():
    with pytest.raises(opweld.UnsupportedError, match="Sofmax"):
        opweld.compile(SOFTMAX.read_text().replace("Softmax", "Sofmax"))


def test_the_package_runs_the_command():
    printed = subprocess.check_output([sys.executable, "-m", "opweld", "--version"], text=True)
    assert opweld.__version__ in printed
