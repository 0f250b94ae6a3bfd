"""A few seeds of `random_graphs`, the cases that it has found, and tests of that tool itself."""

import itertools
import json
import subprocess
from pathlib import Path

import numpy as np
import pytest
from harness import OPWELD, TARGET, assert_same_bits, opweld
from random_graphs.arrays import MASKS
from random_graphs.case import Case
from random_graphs.generator import generate
from random_graphs.launch import READ, UPDATED, WRITTEN, Failure, Place, Program, compile_for
from random_graphs.properties import Judge, Verdict
from random_graphs.shrinker import shrink

SEEDS = range(64)
FOUND = sorted((Path(__file__).parent / "random_graphs/found").glob("*.json"))

once = pytest.mark.skipif(TARGET != "cpu", reason="the same for all targets")


@pytest.fixture(scope="module")
def judge():
    with Judge() as judge:
        yield judge


@pytest.mark.parametrize("seed", SEEDS)
def test_a_random_graph_keeps_every_promise(judge, seed):
    assert judge(generate(seed), [TARGET]) is None


@pytest.mark.parametrize("path", FOUND, ids=lambda path: path.stem)
def test_a_fault_that_was_found_stays_fixed(judge, path):
    assert judge(Case.load(path), [TARGET]) is None


@once
@pytest.mark.parametrize("seed", range(4))
def test_an_argument_that_overlaps_a_written_one_is_refused(seed):
    case = generate(seed)
    program = Program(compile_for(case.description(), "cpu"), case.arrays())
    arrays, roles = program.blank_arguments(), program.roles()
    step = max(x.nbytes for x in arrays) // 64 * 64 + 128
    memory = np.zeros(step * (len(arrays) + 2), np.uint8)
    base = -(-memory.ctypes.data // 64) * 64
    used = [k for k, x in enumerate(arrays) if x.size]
    for written, other in itertools.permutations(used, 2):
        if roles[written] in (UPDATED, WRITTEN):
            addresses = [base + k * step for k in range(len(arrays))]
            addresses[written] = base + len(arrays) * step
            addresses[other] = addresses[written] + (arrays[written].nbytes - 1) // 64 * 64
            with pytest.raises(Failure, match="is written, so it may not overlap"):
                program.launch(addresses)


@once
@pytest.mark.parametrize("seed", range(4))
def test_inputs_that_are_only_read_may_overlap(seed):
    case = generate(seed)
    arrays = case.arrays()
    module = compile_for(case.description(), "cpu")
    roles = Program(module, arrays).roles()
    # Every byte is 0 or 1, and so is fit for a bool. The inputs start one byte apart.
    memory = np.random.default_rng(seed).integers(0, 2, sum(x.nbytes + 1 for x in arrays), np.uint8)
    shared = {
        k: memory[k : k + x.nbytes].view(x.dtype).reshape(x.shape)
        for k, x in enumerate(arrays)
        if roles[k] == READ
    }
    program = Program(module, [shared.get(k, x) for k, x in enumerate(arrays)])
    expected = program.run(Place.END)
    *tensors, _ = program.blank_arguments()
    program.launch([shared.get(k, x).ctypes.data for k, x in enumerate(tensors)] + [None])
    written = [x for x, role in zip(tensors, roles, strict=False) if role in (UPDATED, WRITTEN)]
    for found, array in zip(written, expected.values(), strict=True):
        assert_same_bits(found, array)


@once
def test_the_generator_draws_every_primitive():
    table = subprocess.check_output([OPWELD, "ops", "--markdown"], text=True).partition(
        "## Primitives"
    )[2]
    missing = {row.split()[1] for row in table.splitlines()[4:]}
    assert len(missing) > 60
    for seed in range(3000):
        missing -= {step["op"] for step in generate(seed).steps}
        if not missing:
            break
    assert not missing


@once
def test_the_generator_draws_every_form_of_product():
    """A step that opweld refuses is drawn anew, so a form could vanish with no failure."""
    kinds = ["Conv{}D", "Conv{}DTranspose", "MaxPool{}D", "AvgPool{}D"]
    missing = {kind.format(rank) for kind in kinds for rank in (1, 2, 3)}
    missing |= {"Stack", "RightShift", "Range", "GatherD", "RmsNorm", "Split", *MASKS}
    for seed in range(3000):
        case = generate(seed, only_products=True)
        missing -= {step["op"] for step in case.steps} | {x.get("mask") for x in case.inputs}
        if not missing:
            break
    assert not missing


@once
def test_a_failure_shrinks_to_a_small_description(tmp_path):
    def judge(case, targets):
        tensors = case.replay().tensors
        operands = [tensors[x["operands"][0]] for x in case.steps if x["op"] == "Transpose"]
        is_long = any(size > 16 for x in operands for size in case.values(x.shape))
        return Verdict("cpu", "no long axis is transposed", "") if is_long else None

    cases = (generate(seed) for seed in itertools.count())
    case = next(x for x in cases if len(x.steps) > 10 and judge(x, []))
    small, verdict = shrink(case, judge(case, []), judge)
    small.save(tmp_path / "small.json", str(verdict))
    text = (tmp_path / "small.json").read_text()
    assert [op["name"] for op in json.loads(text)["op_desc"]] == ["Transpose"]
    assert sum(x.size for x in small.arrays()) == 17
    assert Case.load(tmp_path / "small.json") == small
    assert "verified" in opweld("check", text, "--run")
