"""A cache that is updated in place, a size that is given as a number, and checks on the data."""

import ctypes
import json
import mmap
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import opweld

DECODER = Path(__file__).parents[1] / "tools/Inputs/decoder.mlir"
TABLE = np.random.default_rng(0).integers(-3, 4, (8, 24)).astype(np.float32)


@pytest.fixture(
    scope="module",
    params=[{}, {"fuse": False}, {"target": "cuda-sim"}],
    ids=["cpu", "unfused", "gpu"],
)
def step(request):
    return opweld.compile(DECODER, **request.param)


def attend(ids, seen):
    return (TABLE[ids] @ seen.T @ seen)[:, None]


def test_steps_fill_the_cache_and_read_no_further(step):
    cache, ids = np.full((1024, 24), np.nan, np.float32), np.arange(40) % 7
    for start, end in [(0, 19), (19, 20), (20, 20), (20, 40)]:
        (y,) = step(ids[start:end], start, TABLE, cache)
        assert_array_equal(y, attend(ids[start:end], TABLE[ids[:end]]))
    assert_array_equal(cache[:40], TABLE[ids])
    assert np.isnan(cache[40:]).all()


@pytest.mark.parametrize("count", [1, 5, 37])
def test_the_page_after_the_length_is_never_touched(count):
    step, used = opweld.compile(DECODER), 37 * 24 * 4
    memory = mmap.mmap(-1, 32 * mmap.PAGESIZE)
    cache = np.frombuffer(memory, np.float32, 1024 * 24, mmap.PAGESIZE - used).reshape(1024, 24)
    cache[:37] = 1
    protect = ctypes.CDLL(None).mprotect
    assert protect(ctypes.c_void_p(cache.ctypes.data + used), 31 * mmap.PAGESIZE, 0) == 0
    ids = np.arange(count) % 8
    (y,) = step(ids, 37 - count, TABLE, cache)
    assert_array_equal(y, attend(ids, cache[:37].copy()))


def test_a_size_is_any_integer(step):
    assert (step.inputs[1].role, step.inputs[1].shape) == ("size", ())
    assert "start: int = s1" in repr(step)
    for start in np.int32(3), np.array(3), np.array([3]):
        cache = np.zeros((1024, 24), np.float32)
        opweld.load(bytes(step))(np.array([5]), start, TABLE, cache)
        assert_array_equal(cache[3], TABLE[5])


@pytest.mark.parametrize(
    ("ids", "start", "message"),
    [
        ([1, 8], 0, "^embed: an id is too large$"),
        ([1, 2], 1023, "the cache has no room for 2 rows from 1023"),
        ([1], -1, r"input 1 \(start\) has the value -1, expected 0 or more"),
        ([1], 1.0, r"input 1 \(start\) is 1.0, expected a size"),
        ([1], 2**70, "expected a size as an integer of 64 bits"),
    ],
)
def test_a_bad_call_writes_nothing(step, ids, start, message):
    cache = np.zeros((1024, 24), np.float32)
    with pytest.raises(opweld.Error, match=message):
        step(np.array(ids), start, TABLE, cache)
    assert not cache.any()


@pytest.mark.parametrize("target", ["cpu", "cuda-sim"])
def test_the_command_takes_a_size_as_a_number_or_a_file(tmp_path, target):
    arrays = {"ids": [1], "bad": [8], "start": np.int32(2), "cache": np.ones((1024, 24), "f")}
    for name, array in (arrays | {"table": TABLE}).items():
        np.save(tmp_path / name, array)

    def run(ids, start, folder):
        files = [f"{ids}.npy", start, "table.npy", "cache.npy"]
        line = [os.environ["OPWELD"], "run", DECODER, *files, "-o", folder, "--target", target]
        return subprocess.run(line, cwd=tmp_path, capture_output=True, text=True).stderr

    for k, start in enumerate(["2", "start.npy"]):
        assert not run("ids", start, f"out{k}")
        seen = np.vstack([np.ones((2, 24)), TABLE[1]])
        assert_array_equal(np.load(tmp_path / f"out{k}/output_0.npy"), attend([1], seen))
    assert "embed: an id is too large" in run("bad", "2", "refused")
    assert "input 1 (start) is a size, so it takes a number" in run("ids", "table.npy", "refused")
    assert not (tmp_path / "refused").exists()


def test_an_object_file_takes_the_size_and_makes_the_checks(tmp_path):
    (tmp_path / "main.c").write_text("""
        #include "step.h"
        #include <stdio.h>
        static float table[8][24] = {[2] = {5}}, cache[1024][24], y[24];
        static void call(int64_t id, int64_t start) {
          const char *error = step_run(1, start, &id, table[0], cache[0], y, NULL);
          printf("%s, %g\\n", error ? error : "fine", cache[9][0]);
        }
        int main(void) { call(2, 9), call(8, 9), call(0, 1024), call(0, -1); }
    """)
    for command in (
        [os.environ["OPWELD"], "compile", DECODER, "--emit", "obj", "-o", "step.o"],
        ["cc", "main.c", "step.o", "-o", "main"],
    ):
        subprocess.run(command, cwd=tmp_path, check=True)
    assert subprocess.check_output(tmp_path / "main", text=True).splitlines() == [
        "fine, 5",
        "step: embed: an id is too large, 5",
        "step: the graph: the cache has no room for s0 rows from s1, 5",
        "step: s1 is negative, 5",
    ]


def test_each_kernel_is_timed_beside_its_floor():
    step, cache = opweld.compile(DECODER, threads=1), np.zeros((1024, 24), np.float32)
    report = json.loads(step.bench(np.array([1, 2]), 98, TABLE, cache, format="json", seconds=0))
    assert not cache.any()
    assert report["symbols"] == [2, 98]
    assert sum(kernel["multiply_adds"] for kernel in report["kernels"]) == 2 * 2 * 100 * 24
    for kernel in report["kernels"]:
        moving = (kernel["bytes_read"] + kernel["bytes_written"]) / report["bytes_per_second"]
        computing = kernel["multiply_adds"] / report["multiply_adds_per_second"]
        assert kernel["floor_seconds"] == pytest.approx(max(moving, computing))
        assert kernel["seconds"] > 0


KEYS = [
    np.s_[2],
    np.s_[-1, 1:3],
    np.s_[..., ::-2],
    np.s_[1:, None, -2],
    np.s_[3:1],
    np.s_[:, :, 5],
    np.s_[4:0:-3, ..., :4],
]


@pytest.mark.parametrize("rows", [6, "n"])
def test_a_graph_assigns_to_slices_as_numpy_does(rows):
    g = opweld.Graph()
    x = g.input("x", [rows, 4, 20])
    y = x * 2
    array = np.arange(480, dtype=np.float32).reshape(6, 4, 20)
    expected, doubled = array.copy(), array * 2
    for k, key in enumerate(KEYS):
        x[key], expected[key] = x[key] + k, expected[key] + k
        y[key] = doubled[key] = k
    x[1], expected[1] = x[0, 0], expected[0, 0]
    g.output(y)
    assert_array_equal(opweld.compile(g)(array)[0], doubled)
    assert_array_equal(array, expected)


def test_an_assignment_to_a_slice_of_an_input_writes_only_that():
    g = opweld.Graph()
    x = g.input("x", [1000, 8])
    x[3:5] = g.input("y", [8]) + 1
    (kernel,) = json.loads(opweld.compile(g).explain("json"))["kernels"]
    assert (kernel["schedule"], kernel["bytes_written"]) == ("update", 2 * 8 * 4)
    with pytest.raises(opweld.Error, match="only integers, slices"):
        x[[1, 2]] = 0


BOX = """
func.func @f(%x: !x, %n: tensor<?x0xi64, #gk.sizes<s0>> {gk.is_size}, %v: !v) -> (RESULT) {
  %y = BODY
}
"""


@pytest.mark.parametrize(
    "noun, result, body",
    [
        ("a slice", "!v", "gk.slice %x from <s0> along [0] by [1] : !x to !v  return %y : !v"),
        (
            "an update",
            "!x {gk.updates = 0}",
            "gk.update %x with %v from <s0> along [0] by [1] : (!x, !v) -> !x  return %y : !x",
        ),
    ],
)
def test_a_graph_of_gk_ops_refuses_a_box_that_leaves_its_tensor(noun, result, body):
    text = BOX.replace("RESULT", result).replace("BODY", body)
    module = opweld.compile(text.replace("!x", "tensor<8xf32>").replace("!v", "tensor<3xf32>"))
    memory, values = np.zeros(16, "f4"), np.ones(3, "f4")
    with pytest.raises(opweld.Error, match=rf"line 3.*{noun} of shape \[3\] from \[6\] does not"):
        module(memory[:8], 6, values)
    assert not memory.any()
    module(memory[:8], 5, values)
    assert memory.sum() == (3 if noun == "an update" else 0)
