"""The shape of Arm's code, which is all that can be said of its speed here."""

import models
import pytest
from emulator import ARM
from harness import Graph, opweld

from benchmarks import arm_estimates


@pytest.mark.parametrize("name", arm_estimates.CASES)
def test_a_register_tile_has_no_spills(name):
    loop = arm_estimates.hottest_loop(arm_estimates.CASES[name])
    assert arm_estimates.multiply_adds(loop) >= 24
    assert arm_estimates.spills(loop) == 0
    assert not [line for line in loop if line.split()[0] in ("ld1r", "dup", "fmul")]


@pytest.mark.parametrize("model", [models.scaled_rows, models.softmax, models.add_transposed])
def test_the_end_of_a_row_is_not_moved_lane_by_lane(model):
    code = opweld("compile", model([100, "n"], dtype="float16"), "--arch", ARM, "--emit", "llvm")
    assert "x half>" in code
    assert not [line for line in code.splitlines() if "call" in line and "llvm.masked" in line]


def test_a_multiply_and_an_add_stay_apart():
    g = Graph()
    x = g.input([64])
    code = opweld("compile", g.output(x * x + x), "--arch", ARM, "--emit", "asm")
    assert "fmul" in code
    assert "fmla" not in code
