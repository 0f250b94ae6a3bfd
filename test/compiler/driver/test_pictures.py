"""What Graphviz draws for `explain --svg`, read back as XML."""

import json
import re
import subprocess
from xml.etree import ElementTree

import models
import pytest
from harness import OPWELD, ROOT, Graph, explain, opweld
from random_graphs.generator import generate

SVG = "{http://www.w3.org/2000/svg}"
TOOLTIP = "{http://www.w3.org/1999/xlink}title"
EXAMPLE = ROOT / "examples/add_layernorm.json"


def draw(graph, *flags):
    return ElementTree.fromstring(opweld("explain", graph, "--svg", "-", *flags))


def groups(picture, classes, cluster=None):
    """Graphviz has the id of a node or edge as its title, and an id starts with its cluster."""
    found = picture.findall(f".//{SVG}g[@class='{classes}']")
    return [x for x in found if not cluster or x.findtext(f"{SVG}title").startswith(f"k{cluster}_")]


def boxes(picture, kind, cluster=None):
    found = groups(picture, f"node {kind}", cluster)
    return sorted(box.find(f".//{SVG}a").get(TOOLTIP) for box in found)


def lines(group):
    return [text.text for text in group.iter(f"{SVG}text")]


def heading(picture, cluster):
    (group,) = groups(picture, "node heading", cluster)
    return " ".join(lines(group))


def points(picture, side):
    return int(picture.get(side).removesuffix("pt"))


def test_a_composite_is_one_op_between_its_inputs_and_outputs():
    picture = draw(EXAMPLE.read_text())
    assert heading(picture, 1).startswith("kernel 1 · row [2048 × 768] 12.6 MB read · 6.3 MB writ")
    assert boxes(picture, "op") == ["Add: op_desc[0]", "LayerNorm: op_desc[1]"]
    assert boxes(picture, "input")[:2] == ["beta: float32 [768]", "gamma: float32 [768]"]
    assert len(boxes(picture, "output")) == 1
    assert len(groups(picture, "edge")) == 6


def test_a_cut_has_an_edge_and_its_reason():
    g = Graph()
    a, b = g.input([64, 64]), g.input([64, 64])
    g.output(g.op("MatMul", [a, b], [64, 64], "float32").max(0))
    picture = draw(g)
    (cut,) = explain(g)["kernels"][1]["cuts"]
    assert f"Not merged with kernel 1: {cut['reason']}." in heading(picture, 2)
    assert boxes(picture, "op", 1) == ["MatMul: op_desc[0], to kernel 2"]
    assert boxes(picture, "passed", 2) == ["MatMul: op_desc[0], from kernel 1"]
    assert len(groups(picture, "edge cut")) == 1


def test_updates_placeholders_and_unread_inputs_are_shown():
    graph = json.loads((ROOT / "test/tools/Inputs/update.json").read_text())
    graph["input_desc"].append([{"tensor_name": "spare", "shape": [1], "data_type": "bool"}])
    picture = draw(json.dumps(graph))
    assert boxes(picture, "output", 1) == ["moved: is weight", "weight: updated in place"]
    assert heading(picture, 2) == "needs no kernel"
    assert boxes(picture, "output", 2) == ["unused: never written"]
    assert boxes(picture, "input", 2) == ["spare: never read"]


def test_a_graph_without_kernels_has_a_picture():
    assert lines(draw("func.func @main() { return }"))[0] == "main: 0 kernels in 0 launches"


def draw_with_name(name):
    spelled = "".join(f"\\{byte:02X}" for byte in name)
    return draw(f"""
        func.func @main(%x: tensor<4xf32> {{gk.name = "{spelled}"}}) -> tensor<4xf32>
            attributes {{gk.name = "{spelled}"}} {{
          %y = gk.map exp %x : tensor<4xf32>
          return %y : tensor<4xf32>
        }}""")


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        *((name.encode(), name) for name in ["</text><script>", "<b>x</b>>", '"] a -> b ["']),
        *((name.encode(), name) for name in ["&amp;&#65;&x", "'{}|]]>--", r"\N\G\l\n\\" + "\\"]),
        (b"\0\n\xff" + "\uffff\u202e重".encode(), r"\u0000\n\xff\uffff\u202e重"),
    ],
)
def test_names_stay_text(name, shown):
    picture = draw_with_name(name)
    assert boxes(picture, "input") == [f"{shown}: float32 [4]"]
    assert lines(groups(picture, "node input")[0]) == [shown, "float32 [4]"]
    assert lines(picture)[0] == f"{shown}: 1 kernel in 1 launch"
    tags = {node.tag.removeprefix(SVG) for node in picture.iter()}
    assert tags == {"svg", "title", "g", "a", "polygon", "text", "path"}


@pytest.mark.parametrize("letter", ["w", "\\", "&", "重"])
def test_a_long_name_is_shortened_in_its_middle(letter):
    picture = draw_with_name(f"first{letter * 50_000}last".encode())
    pattern = f"first{re.escape(letter)}+…{re.escape(letter)}+last"
    assert re.fullmatch(pattern, lines(groups(picture, "node input")[0])[0])
    assert re.fullmatch(pattern + r": float32 \[4\]", boxes(picture, "input")[0])
    assert points(picture, "width") < 2000


def test_many_kernels_grow_downwards():
    g = Graph()
    for k in range(100):
        x = g.input([300 + k, 1000])
        g.output((x * x).sum(0).map("Sqrt"))
    picture = draw(g)
    assert len(boxes(picture, "op")) == 300
    assert points(picture, "width") < 2000


def test_many_ops_in_one_kernel_grow_downwards():
    g = Graph()
    x = g.input([64, 64])
    for k in range(100):
        g.output(x * (k + 2.5))
    # A CPU would make several kernels of so many results.
    picture = draw(g, "--target", "cuda")
    assert len(boxes(picture, "op", 1)) == 100
    assert points(picture, "width") < 2 * points(picture, "height")


@pytest.mark.parametrize("seed", range(6))
def test_every_kernel_of_a_random_graph_is_drawn_with_its_ops(seed):
    graph = generate(seed).description() if seed else models.softmax(["n", 9])
    picture = draw(graph)
    for kernel in explain(graph)["kernels"]:
        drawn = boxes(picture, "op", kernel["kernel"])
        assert {tooltip.split(":")[0] for tooltip in drawn} == set(kernel["ops"])


def explain_with_path(folder, *flags):
    command = [OPWELD, "explain", EXAMPLE, *flags]
    return subprocess.run(command, cwd=folder, env={"PATH": folder}, capture_output=True, text=True)


def test_only_the_svg_needs_graphviz(tmp_path):
    done = explain_with_path(tmp_path, "--svg", "graph.svg", "--dot", "graph.dot")
    assert done.returncode == 1
    assert "apt install graphviz" in done.stderr
    assert not list(tmp_path.iterdir())
    assert explain_with_path(tmp_path, "--dot", "-").stdout.startswith("digraph")


def test_a_failure_of_graphviz_is_passed_on(tmp_path):
    (tmp_path / "dot").write_text("#!/bin/sh\necho '<svg>'\necho 'no fonts' >&2\nexit 1\n")
    (tmp_path / "dot").chmod(0o755)
    done = explain_with_path(tmp_path, "--svg", "graph.svg")
    assert done.returncode == 1
    assert "ended without a picture: no fonts" in done.stderr
    assert not (tmp_path / "graph.svg").exists()
