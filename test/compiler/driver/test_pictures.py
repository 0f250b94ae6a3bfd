"""What `explain --svg` draws, read back as XML."""

import json
from xml.etree import ElementTree

import models
import pytest
from harness import ROOT, Graph, explain, opweld
from random_graphs.generator import generate

SVG = "{http://www.w3.org/2000/svg}"


@pytest.fixture
def draw(tmp_path):
    def picture(graph, *flags):
        opweld("explain", graph, "--svg", tmp_path / "graph.svg", *flags)
        return ElementTree.parse(tmp_path / "graph.svg").getroot()

    return picture


def groups(parent, kind):
    return parent.findall(f".//{SVG}g[@data-kind='{kind}']")


def chips(parent, kind):
    return sorted(chip.find(f"{SVG}title").text for chip in groups(parent, kind))


def own_text(group):
    return " ".join(text.text for text in group.findall(f"{SVG}text"))


def arrows(group):
    return len(group.findall(f"{SVG}path[@fill='none']"))


def test_a_composite_is_one_op_between_its_inputs_and_outputs(draw):
    (card,) = groups(draw((ROOT / "examples/add_layernorm.json").read_text()), "kernel")
    assert own_text(card).startswith("kernel 1 · row [2048 × 768] 12.6 MB read · 6.3 MB written")
    assert chips(card, "op") == ["Add: op_desc[0]", "LayerNorm: op_desc[1]"]
    assert chips(card, "input")[:2] == ["beta: float32 [768]", "gamma: float32 [768]"]
    assert len(chips(card, "output")) == 1
    assert arrows(groups(card, "body")[0]) == 6


def test_a_cut_has_an_edge_and_its_reason(draw):
    g = Graph()
    a, b = g.input([64, 64]), g.input([64, 64])
    g.output(g.op("MatMul", [a, b], [64, 64], "float32").max(1))
    picture = draw(g)
    first, second = groups(picture, "kernel")
    (cut,) = explain(g)["kernels"][1]["cuts"]
    assert f"Not merged with kernel 1: {cut['reason']}." in own_text(second)
    assert chips(first, "between kernels") == ["MatMul: to kernel 2"]
    assert chips(second, "between kernels") == ["MatMul: from kernel 1"]
    assert arrows(groups(picture, "kernels")[0]) == 1


def test_updates_placeholders_and_unread_inputs_are_shown(draw):
    graph = json.loads((ROOT / "test/tools/Inputs/update.json").read_text())
    graph["input_desc"].append([{"tensor_name": "spare", "shape": [1], "data_type": "bool"}])
    picture = draw(json.dumps(graph))
    (card,), (rest,) = groups(picture, "kernel"), groups(picture, "no kernel")
    assert chips(card, "output") == ["moved: is weight", "weight: updated in place"]
    assert chips(rest, "output") == ["unused: never written"]
    assert chips(rest, "input") == ["spare: never read"]


def test_a_graph_without_kernels_has_a_picture(draw):
    assert "0 kernels" in own_text(draw("func.func @main() { return }"))


def test_names_stay_text(draw):
    name = r"</text><script>&amp;\22'{}]]>\00\0A\FF\EF\BF\BF\E2\80\AE重"
    picture = draw(f"""
        func.func @main(%x: tensor<4xf32> {{gk.name = "{name}"}}) -> tensor<4xf32>
            attributes {{gk.name = "{name}{"long" * 1000}"}} {{
          %y = gk.map exp %x : tensor<4xf32>
          return %y : tensor<4xf32>
        }}""")
    shown = r"""</text><script>&amp;"'{}]]>\u0000\n\xff\uffff\u202e重"""
    assert chips(picture, "input") == [f"{shown}: float32 [4]"]
    assert {node.tag.removeprefix(SVG) for node in picture.iter()} == {
        *("svg", "title", "g", "rect", "text", "path")
    }
    assert int(picture.get("width")) < 1000


def test_300_ops_grow_downwards(draw):
    g = Graph()
    for k in range(100):
        x = g.input([300 + k, 1000])
        g.output((x * x).sum(0).map("Sqrt"))
    picture = draw(g)
    assert len(groups(picture, "op")) == 300
    assert int(picture.get("width")) <= 1300


@pytest.mark.parametrize("seed", range(6))
def test_every_kernel_of_a_random_graph_is_drawn_with_its_ops(draw, seed):
    graph = generate(seed).description() if seed else models.softmax(["n", 9])
    cards = groups(draw(graph), "kernel")
    for card, kernel in zip(cards, explain(graph)["kernels"], strict=True):
        assert {title.split(":")[0] for title in chips(card, "op")} == set(kernel["ops"])
