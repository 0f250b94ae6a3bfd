"""The op list in JSON says what the compiler takes."""

from pathlib import Path

import pytest

import opweld

USER_OPS = Path(__file__).resolve().parents[1] / "compiler/import/Inputs/ops.mlir"
OPS = {(op["name"], op["kind"]): op for op in opweld.list_ops(USER_OPS)}
TYPES = sorted({dtype for op in OPS.values() for dtype in op["types"]})


def attrs_of(name, kind="composite"):
    return {attr.pop("name"): attr for attr in map(dict, OPS[name, kind]["attrs"])}


def test_an_op_has_its_operands_and_formats():
    op = OPS["BatchNorm", "composite"]
    assert op["inputs"][op["main_input"]] == {"name": "x", "traits": []}
    assert {"optional", "updated", "per_channel"} <= set(op["inputs"][3]["traits"])
    assert op["formats"] == ["DefaultFormat", "NCHW", "NHWC", "NC1HWC0"]
    assert (op["fuses_as"], op["expands"]) == ("reduction", True)
    assert OPS["Add", "primitive"]["formats"] is None


def test_an_attr_has_its_type_and_default():
    stride = {"aliases": ["strides"], "type": "ints", "required": False, "default": [1]}
    assert attrs_of("Conv2D")["stride"] == stride
    assert attrs_of("LayerNorm")["epsilon"] == {"aliases": [], "type": "float", "required": True}
    assert attrs_of("SpatialBNGradient")["order"]["choices"] == ["NCHW", "NHWC"]
    assert not attrs_of("MatMul")["dst_type"]["required"]
    weights = attrs_of("Weigh", "user")["weights"]
    assert (weights["type"], weights["default"]) == ("floats", [0.5, 2])


def test_users_ops_are_listed_only_when_given():
    assert {op["kind"] for op in opweld.list_ops()} == {"composite", "primitive"}


@pytest.mark.parametrize(
    "key",
    [("GeLU", "composite"), ("ZerosLike", "composite"), ("CapTwice", "user"), ("Tenth", "user")],
)
def test_an_op_takes_just_the_types_that_it_lists(key):
    def takes(dtype):
        tensor = {"shape": [4], "data_type": dtype}
        description = {"name": key[0], "input_desc": [tensor], "output_desc": [tensor]}
        try:
            opweld.compile(description, ops=USER_OPS)
        except opweld.UnsupportedError:
            return False
        return True

    assert list(filter(takes, TYPES)) == sorted(OPS[key]["types"])
