"""The composites and their expansions against the formulas of formulas/."""

import json
import subprocess

import numpy as np
import pytest
from formulas import CASES, norms
from formulas.case import Case, In, sample
from formulas.pointwise import softplus
from harness import (
    OPWELD,
    TARGETS,
    Graph,
    Results,
    assert_close,
    assert_same_bits,
    explain,
    opweld,
    run,
)
from scipy import special
from shaped_case import HD, NZ

UNEXPANDABLE = {"NLLLoss", "NLLLossGrad", "ScaledDotProductAttention"}


def each_of(cases):
    return pytest.mark.parametrize("case", cases, ids=[case.op for case in cases])


def assert_match(results, wanted):
    assert results.named().keys() == wanted.named().keys()
    for name, array in wanted.named().items():
        actual = results.named()[name]
        if actual.dtype.kind == "c":
            actual, array = (np.stack([z.real, z.imag]) for z in (actual, array))
        assert_close(actual, array, name=name)


@each_of(CASES)
def test_result(case):
    g, inputs, wanted = case.prepare()
    results = run(g.single_op_form(), inputs)
    assert_match(results, wanted)
    assert_same_bits(run(g, inputs, "--no-fuse"), results, "unfused")


def tensors_of(entry):
    return [tensor for (tensor,) in entry["input_desc"]], entry["output_desc"]


def layouts(tensors):
    return [(x["shape"], x["data_type"], x["format"]) for x in tensors]


def listed(*arguments):
    return subprocess.check_output([OPWELD, "ops", *arguments], text=True)


@pytest.fixture(scope="module")
def primitives():
    return {line.split()[0] for line in listed().split("Primitives:\n")[1].splitlines()}


@each_of([case for case in CASES if case.op not in UNEXPANDABLE])
def test_expansion(case, primitives):
    g, inputs, wanted = case.prepare()
    text = opweld("expand", g.single_op_form())
    assert_match(run(text, inputs), wanted)

    answer, request = json.loads(text), json.loads(g.single_op_form())
    for given, asked in zip(tensors_of(answer), tensors_of(request), strict=True):
        assert layouts(given) == layouts(asked)
    names = [op["name"] for op in answer["op_desc"]]
    assert set(names) <= primitives
    assert names == sorted(names, key=lambda name: name == "Assign")
    for op in answer["op_desc"]:
        operands, results = tensors_of(op)
        assert len(results) == 1
        assert all(x["shape"] == [1] for x in operands if "value" in x)
        assert all(attr["value"] != [] for attr in op["attr"])


def test_the_list_tells_which_cases_are_expandable():
    assert {case.op for case in CASES} - set(listed("--names").split()) == UNEXPANDABLE


def batch_cases(batch):
    x, image = sample(batch, 5), sample(batch, 2, 5)
    yield Case("LayerNorm", [x.shape, (5,), (5,)], norms.layer_norm, **norms.LAST_AXIS)
    yield norms.layer_norm_grad_case(x)
    yield Case("ReduceMean", [image.shape], lambda x: x.mean((0, 2)), axis=[0, 2], keep_dims=False)
    yield Case("Softmax", [x.shape], lambda x: special.softmax(x, 1))
    yield Case(
        "SoftmaxBackward", [x.shape] * 2, lambda dy, y: y * dy - y * (y * dy).sum(1)[:, None]
    )
    yield Case(
        "BatchNorm",
        [image.shape, *[(2,)] * 4],
        norms.batch_norm_training,
        momentum=0.25,
        **norms.TRAINING,
    )
    yield norms.batch_norm_grad_case(image)
    yield norms.group_layer_norm_case(batch)
    yield norms.group_norm_case(batch)
    yield Case("Tril", [x.shape], lambda x: np.tril(x, 1), diagonal=1)


def run_module(module, target, inputs, folder):
    folder.mkdir()
    paths = [folder / f"{k}.npy" for k in range(len(inputs))]
    for path, array in zip(paths, inputs, strict=True):
        np.save(path, array)
    subprocess.check_call([OPWELD, "run", "--target", target, module, *paths, "-o", folder])
    outputs = [np.load(path) for path in sorted(folder.glob("output_*"))]
    updated = {int(p.stem.removeprefix("input_")): np.load(p) for p in folder.glob("input_*")}
    return Results(outputs, updated)


@pytest.mark.parametrize("is_expanded", [False, True], ids=["op", "expansion"])
@pytest.mark.parametrize("op", [case.op for case in batch_cases(1)])
def test_one_module_serves_every_batch(op, is_expanded, tmp_path):
    def prepare(batch):
        return next(case for case in batch_cases(batch) if case.op == op).prepare()

    g = prepare(7)[0]
    for x in g.inputs + g.outputs:
        x.shape = [-1 if size == 7 else size for size in x.shape]
    text = opweld("expand", g.single_op_form()) if is_expanded else g.single_op_form()
    for target in TARGETS:
        opweld("compile", text, "--target", target, "-o", tmp_path / f"{target}.weld")
    for batch in 1, 7, 300:
        _, inputs, wanted = prepare(batch)
        results, *others = (
            run_module(tmp_path / f"{target}.weld", target, inputs, tmp_path / f"{target}{batch}")
            for target in TARGETS
        )
        assert_match(results, wanted)
        for other in others:
            assert_same_bits(other, results)


def test_an_expanded_mean_counts_several_run_time_axes():
    g = Graph()
    g.op("ReduceMean", [g.input(["n", 3, "m"])], [3], "float32", axis=[0, 2], keep_dims=False)
    x = np.random.default_rng(0).standard_normal((5, 3, 11), "float32")
    assert_close(run(opweld("expand", g.single_op_form()), [x]).outputs[0], x.mean((0, 2)))


def test_group_layer_norm_is_one_launch_at_any_batch():
    g = norms.group_layer_norm_case(7).prepare()[0]
    for x in g.inputs + g.outputs:
        x.shape = [-1 if size == 7 else size for size in x.shape]
    assert explain(g)["launches"] == 1


TILED = [case for case in CASES if case.inputs[0].format in (NZ, HD)]


@each_of(TILED)
def test_tiles_are_not_converted(case):
    g, inputs, _ = case.prepare()
    report = explain(g)
    assert "transpose" not in [kernel["schedule"] for kernel in report["kernels"]]
    assert report["workspace_bytes"] < inputs[0].nbytes


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(
    "op, exact, points",
    [
        ("Erfc", special.erfc, np.linspace(-6, 9, 2001)),
        ("BesselI0e", special.i0e, [0, np.inf, *-np.geomspace(1e-3, 1e30, 2001)]),
        ("Softplus", softplus, np.linspace(-80, 80, 2001)),
    ],
)
def test_tails_keep_their_digits(op, exact, points, dtype):
    g, inputs, wanted = Case(op, [In((len(points),), dtype, values=points)], exact).prepare()
    # SciPy's own float64 erfc rounds x² first.
    ulps = 64 if (op, dtype) == ("Erfc", "float64") else 12
    actual = run(g, inputs).outputs[0]
    np.testing.assert_allclose(actual, wanted.outputs[0], ulps * np.finfo(dtype).eps)


def test_complex_numbers_pass_through_primitives():
    g = Graph()
    z, total = g.input([4, 6], "complex64"), g.input([3], "complex64")
    x = g.input([6, 4])
    product = -1 * g.op("Mul", [z.transpose(1, 0), x], [6, 4], "complex64")
    halves = g.call("Split", [product], [([3, 4], "complex64")] * 2, axis=0)
    parts = [g.op(name, [halves[0]], [3, 4], "float32") for name in ("CImag", "CReal")]
    swapped = g.op("Complex", parts, [3, 4], "complex64")
    g.output(total.assign(total + (swapped / halves[1]).sum(1)), z.map("Neg").cast("complex128"))
    g.output(g.op("Abs", [z], [4, 6], "float32"), z.map("Equal", z), z.cast("float32"))

    random = np.random.default_rng(0)
    a, b, c = inputs = [In(t.shape, t.dtype).draw(random) for t in g.inputs]
    upper, lower = np.split(-a.T.astype(complex) * c, 2)
    b = b + (1j * upper.conj() / lower).sum(1)
    assert_match(run(g, inputs), Results([b, -a, abs(a), a == a, a.real], {1: b}))
