"""Files, external data, stored tensors, and what a module's interface looks like."""

import contextlib
import random as seeded
import subprocess
import sys

import numpy as np
import onnx
import onnx.parser
import pytest
from models import check, model_of, node, parsed, random
from onnx import helper, numpy_helper

import opweld
from opweld.onnx._translation import graph_of

X, W = random(3, 4), random(4, 5)


def layer():
    nodes = [node("MatMul", ["x", "w"], ["h"], "/block.0/fc/MatMul"), node("Relu", ["h"], ["y"])]
    return model_of(nodes, {"x": X}, constants={"w": W}, shapes={"x": ["batch", 4]})


def assert_is_the_layer(source):
    np.testing.assert_allclose(opweld.compile(source)(X)[0], np.maximum(X @ W, 0), atol=1e-6)


def with_external_data(folder, **entries):
    model = layer()
    [weight] = model.graph.initializer
    folder.mkdir(exist_ok=True, parents=True)
    (folder / "weights").write_bytes(b"odd" + weight.raw_data)
    weight.ClearField("raw_data")
    weight.data_location = onnx.TensorProto.EXTERNAL
    for key, value in {"location": "weights", "offset": 3, **entries}.items():
        weight.external_data.add(key=key, value=str(value))
    (folder / "model.onnx").write_bytes(model.SerializeToString())
    return folder / "model.onnx"


def test_a_model_is_a_path_a_message_or_its_bytes(tmp_path):
    onnx.save(layer(), path := tmp_path / "a {model}.ONNX", format="protobuf")
    for source in (path, str(path), layer(), layer().SerializeToString()):
        assert_is_the_layer(source)


def test_opweld_needs_onnx_only_for_a_model():
    program = """import sys, opweld
assert "onnx" not in sys.modules
sys.modules["onnx"] = None
try: opweld.compile("model.onnx")
except ImportError as error: print(isinstance(error, opweld.UnsupportedError) and error)"""
    assert b"pip install opweld[onnx]" in subprocess.check_output([sys.executable, "-c", program])


def test_a_module_has_the_names_of_its_model():
    model = layer()
    model.graph.input.append(helper.make_tensor_value_info("w", onnx.TensorProto.FLOAT, W.shape))
    model.graph.output.extend(map(helper.make_empty_tensor_value_info, ["h", "x", "w", "y"]))
    module = check(model, {"x": X}, {"x": random(1, 4)})
    assert [x.name for x in module.inputs] == ["x"]
    assert [x.name for x in module.outputs] == ["y", "h", "x", "w", "y"]
    assert module.size_names == ("batch",)
    assert module.weight_bytes >= W.nbytes
    assert "block.0\n  kernel 1  fc.MatMul" in module.explain()


def test_a_model_without_weights_from_pytorch_keeps_its_names():
    text = "m (float[rows] x) => (float[rows] y) { [act] y = Relu(x) }"
    model = onnx.parser.parse_model('<ir_version: 10, opset_import: ["": 20]> ' + text)
    scopes = "['', 'layers.3', 'layers.3.mlp', 'relu']"
    model.graph.node[0].metadata_props.add(key="pkg.torch.onnx.name_scopes", value=scopes)
    module = opweld.compile(model)
    assert module.size_names == ("rows",)
    assert "layers.3\n  kernel 1  mlp.act" in module.explain()


def test_sizes_without_a_name_are_all_different():
    shapes = {"x": [None, -1], "y": ["?", "?"], "z": ["past + 1", "past"]}
    calls = {"x": random(2, 3), "y": random(4, 5), "z": random(6, 1)}
    nodes = [node("Neg", [name], [f"-{name}"]) for name in shapes]
    check(model_of(nodes, calls, ["-x", "-y", "-z"], shapes=shapes), calls)


def test_nodes_may_come_in_any_order_and_dead_ones_do_not_count():
    model = layer()
    model.graph.node.append(node("NonZero", ["h"], ["unused"]))
    model.graph.node.reverse()
    assert_is_the_layer(model)


@pytest.mark.parametrize("indices", [[1, 7], [[0, 1], [1, 3]]])
def test_a_sparse_initializer_is_made_dense(indices):
    model = model_of([node("Add", ["x", "s"], ["y"])], {"x": X})
    values = numpy_helper.from_array(np.float32([2, 3]), "s")
    places = numpy_helper.from_array(np.int64(indices))
    model.graph.sparse_initializer.append(helper.make_sparse_tensor(values, places, X.shape))
    check(model, {"x": X})


def test_external_data_is_read_from_the_folder_of_the_model(tmp_path):
    assert_is_the_layer(with_external_data(tmp_path / "a", length=W.nbytes))
    (tmp_path / "link").symlink_to("a")
    assert_is_the_layer(tmp_path / "link/model.onnx")


def test_a_snapshot_of_links_to_blobs_is_one_folder(tmp_path):
    with_external_data(tmp_path / "blobs", location="model.data")
    (snapshot := tmp_path / "snapshot").mkdir()
    (snapshot / "model.onnx").symlink_to("../blobs/model.onnx")
    (snapshot / "model.data").symlink_to("../blobs/weights")
    assert_is_the_layer(snapshot / "model.onnx")


@pytest.mark.parametrize(
    ("entries", "cause"),
    [
        ({"location": "../outside"}, "no path inside"),
        ({"location": "{}/outside"}, "no path inside"),
        ({"location": ""}, "no path inside"),
        ({"location": "link"}, "leads out of"),
        ({"location": "up/outside"}, "leads out of"),
        ({"location": "missing"}, "cannot be read"),
        ({"location": "folder"}, "no regular file"),
        ({"offset": 4}, "80 bytes from offset 4 in 'weights', but that file has 83"),
        ({"offset": -80}, "from offset -80"),
        ({"offset": "three"}, "cannot be read"),
        ({"length": 76}, "it has 76 bytes, but float32.4, 5. takes 80"),
    ],
)
def test_external_data_elsewhere_or_of_another_size_is_an_error(tmp_path, entries, cause):
    entries = {key: str(value).format(tmp_path) for key, value in entries.items()}
    path = with_external_data(tmp_path / "model", **entries)
    (tmp_path / "outside").write_bytes(bytes(100))
    (path.parent / "link").symlink_to("../outside")
    (path.parent / "up").symlink_to("..")
    (path.parent / "folder").mkdir()
    with pytest.raises(opweld.Error, match=f"model.onnx: initializer 'w': .*{cause}"):
        opweld.compile(path)


def test_a_message_has_no_folder_to_read_from(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model = onnx.load(with_external_data(tmp_path), load_external_data=False)
    with pytest.raises(opweld.Error, match="'weights', which is not loaded"):
        opweld.compile(model)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n", "Git LFS"),
        (b"<!DOCTYPE html>", "is no ONNX model"),
        (layer().SerializeToString()[:100], "cut short"),
        (b"\x08\x0a", "it has no graph"),
    ],
)
def test_a_file_that_is_no_model_says_so(tmp_path, content, cause):
    (path := tmp_path / "model.onnx").write_bytes(content)
    with pytest.raises(opweld.Error, match=f"model.onnx: .*{cause}"):
        opweld.compile(path)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("a = Neg(y)  y = Neg(a)", "the nodes form a cycle: '.' → '.' → '.'"),
        ("y = Add(x, z)", r"node 'y' \(Add\): nothing defines 'z'"),
        ("z = Neg(x)", "nothing defines 'y'"),
        ("y = Neg(x)  y = Abs(x)", "'y' is an output of both"),
        ("y = Add(x)", "it has 1 inputs, expected 2"),
        ("y = Add(x, i)", "its input B has the type int64, but A has float32"),
        ("y = Exp(i)", "its input input cannot have the type int64"),
        ("y = Concat(x, x)", "the attribute axis is missing"),
        ("y = Softmax<axis = 1.5>(x)", "axis has the type FLOAT, expected INT"),
        ("y = Softmax<axis = 2>(x)", "there is no axis 2"),
        ("y = MatMul(x, x)", r"node 'y' \(MatMul\): "),
        ("y = Neg(i)", "output 'y': it has the type int64, but is declared as float32"),
        ("y = other.Op(x)", "imports no opset of its domain 'other'"),
    ],
)
def test_an_invalid_graph_is_an_error_with_a_place(body, message):
    with pytest.raises(opweld.Error, match=f"^g: .*{message}") as caught:
        opweld.compile(parsed(f"g (float[2, 3] x, int64[2, 3] i) => (float[2, 3] y) {{ {body} }}"))
    assert caught.type is opweld.Error


FUZZED = """g (float[n, 6] x, int64[n] i) => (y, z) <float[6, 2] w = {1,2,3,4,5,6,7,8,9,1,2,3}> {
  s = Shape<end = 1>(x)  k = Constant<value_ints = [2, -1]>()  t = Concat<axis = 0>(s, k)
  r = Reshape(x, t)  p = Transpose<perm = [0, 2, 1]>(r)  y = local.F<a = 1>(p)
  m = Gemm<alpha = 2.0>(x, w)  c = Constant<value = bool {1}>()
  z = If(c) <then_branch = a () => (u) { u = Gather(m, i) },
             else_branch = b () => (v) { v = Neg(m) }>
}
<domain: "local", opset_import: ["" : 21]> F <a> (x) => (y) { y = Softmax<axis: int = @a>(x) }"""


def test_no_damage_gets_past_as_another_exception(rounds=600):
    data, dice = parsed(FUZZED).SerializeToString(), seeded.Random(0)
    graph_of(data)
    for _ in range(rounds):
        damaged = bytearray(data)
        for _ in range(dice.randint(1, 2)):
            k = dice.randrange(len(damaged))
            damaged[k] = dice.choice([dice.randrange(256), damaged[k] ^ 1 << dice.randrange(8)])
        with contextlib.suppress(opweld.Error):
            graph_of(bytes(damaged))
