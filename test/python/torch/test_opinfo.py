"""PyTorch's own samples of each op, against eager, with gradients.

They also run in other layouts and with other values. A seeded slice runs by default.
OPWELD_OPINFO=all runs every op that the table covers.
"""

import functools
import itertools
import math
import random
import warnings

import pytest
import torch
from comparison import RUNS_ALL
from torch.testing._internal.common_methods_invocations import op_db
from torch.utils import _pytree as pytree
from torch.utils._python_dispatch import TorchDispatchMode
from variants import VARIANTS, as_given

import opweld.torch
from opweld.torch import _table

aten = torch.ops.aten

SLICE, SAMPLES_IN_SLICE = 12, 4
SAMPLES_IN_GRAPH = 12
DTYPES = VARIANTS[as_given]
# These return a mean, which eager updates element by element. With an infinity among them it
# gives that infinity or NaN, depending on its position. opweld gives the infinity.
RUNNING_MEANS = {"var_mean", "std_mean", "native_layer_norm", "native_group_norm"}


class CalledOps(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.ops = set()

    def __torch_dispatch__(self, op, types, args=(), kwargs=None):
        # Indexing by a mask is a `nonzero` too.
        masks = args[1] if functional(op) in (aten.index.Tensor, aten.index_put.default) else ()
        is_masked = any(x is not None and x.element_size() == 1 for x in masks)
        self.ops.add(aten.nonzero.default if is_masked else op)
        return op(*args, **(kwargs or {}))


def functional(op):
    """The op that AOTAutograd turns it into, as far as the table is concerned."""
    if op.overloadpacket in (aten.native_batch_norm, aten._native_batch_norm_legit):
        return aten._native_batch_norm_legit_functional.default
    packet = getattr(aten, op.overloadpacket.__name__.removesuffix("_"), None)
    return getattr(packet, op._overloadname, op)


def uses_only_the_table(info, sample):
    # Where it splits depends on the contents of a tensor, so Dynamo would leave it to eager.
    if info.name == "tensor_split" and isinstance(sample.args[0], torch.Tensor):
        return False
    with CalledOps() as called, warnings.catch_warnings(action="ignore"):
        info(sample.input, *sample.args, **sample.kwargs)
    return called.ops and all(_table.is_mapped(functional(op)) for op in called.ops)


def samples_of(info, dtype, requires_grad=False):
    """`info.sample_inputs` gives the same, but first searches the stack, which takes far longer."""
    return info.sample_inputs_func(info, "cpu", dtype, requires_grad)


def is_covered(info):
    # The results of these are arbitrary, and the jiterator needs a GPU.
    if "empty" in info.name or "jiterator" in info.name:
        return False
    dtype = next((x for x in DTYPES if info.supports_dtype(x, "cpu")), None)
    samples = itertools.islice(samples_of(info, dtype) if dtype else (), 3)
    return any(uses_only_the_table(info, sample) for sample in samples)


@functools.cache
def chosen_ops():
    shuffled = random.Random(0).sample(op_db, len(op_db))
    covered = itertools.islice(filter(is_covered, shuffled), None if RUNS_ALL else SLICE)
    return sorted(covered, key=lambda info: info.full_name)


class Samples(torch.nn.Module):
    """Several samples as one graph, since tracing has a fixed cost."""

    def __init__(self, info, samples):
        super().__init__()
        self.info = info
        calls = [((sample.input, *sample.args), sample.kwargs) for sample in samples]
        self.leaves, self.structure = pytree.tree_flatten(calls)
        self.tensors = [x for x in self.leaves if isinstance(x, torch.Tensor)]

    def forward(self, *tensors):
        given = iter(tensors)
        leaves = [next(given) if isinstance(x, torch.Tensor) else x for x in self.leaves]
        results = []
        for args, kwargs in pytree.tree_unflatten(leaves, self.structure):
            results += pytree.tree_leaves(self.info(*args, **kwargs))
        return [x for x in results if isinstance(x, torch.Tensor)]


def copies(tensors, widen=False):
    def copy(x):
        dtype = torch.float64 if widen and x.is_floating_point() else x.dtype
        flat = x.detach().as_strided([x.untyped_storage().nbytes() // x.element_size()], [1], 0)
        same = flat.to(dtype, copy=True).as_strided(x.shape, x.stride(), x.storage_offset())
        return same.requires_grad_(x.requires_grad)

    return [copy(x) for x in tensors]


def evaluate(function, tensors):
    """The results, the inputs afterwards, and the gradients for fixed cotangents."""
    results = list(function(*tensors))
    roots = [x for x in results if x.requires_grad]
    leaves = [x for x in tensors if x.requires_grad]
    generator = torch.Generator().manual_seed(0)
    weights = [torch.randn(x.shape, generator=generator).bfloat16().to(x.dtype) for x in roots]
    gradients = []
    if roots and leaves:
        gradients = torch.autograd.grad(roots, leaves, weights, materialize_grads=True)
    return results, [*tensors, *gradients]


def assert_as_good_as_eager(actual, eager, exact):
    """Within PyTorch's default tolerance of eager, or of twice its distance from float64."""
    assert (actual.dtype, actual.shape) == (eager.dtype, eager.shape)
    if not eager.is_floating_point():
        return torch.testing.assert_close(actual, eager, equal_nan=True)
    rtol, atol = torch.testing._comparison.default_tolerances(eager)
    differs = ~actual.isclose(eager, rtol, atol, equal_nan=True)
    if differs.any():
        exact = exact().double()
        distance = (eager - exact).abs().nan_to_num(0, 0, 0).max().item()
        overflowed = exact.to(eager.dtype).isinf()
        exact = torch.where(overflowed, exact * math.inf, exact)
        torch.testing.assert_close(
            actual[differs].double(),
            exact[differs],
            rtol=rtol,
            atol=atol + 2 * distance,
            equal_nan=True,
        )


def check(info, samples):
    module, report = Samples(info, samples), opweld.torch.Report()
    eager_results, eager_rest = evaluate(module, copies(module.tensors))
    inputs = copies(module.tensors)
    compiled = opweld.torch.backend(module, inputs, options={"report": report})
    results, rest = evaluate(compiled, inputs)

    @functools.cache
    def exact():
        return list(itertools.chain(*evaluate(module, copies(module.tensors, widen=True))))

    pairs = zip([*results, *rest], [*eager_results, *eager_rest], strict=True)
    for k, (actual, eager) in enumerate(pairs):
        if info.name in RUNNING_MEANS and k < len(results):
            eager = torch.where(eager.isnan() & actual.isinf(), actual, eager)
        assert_as_good_as_eager(actual.detach(), eager.detach(), lambda k=k: exact()[k].detach())
    for actual, eager in zip(results, eager_results, strict=True):
        assert eager.numel() == 0 or actual.stride() == eager.stride()
    assert not [reason for _, reason in report.kept if "failed" in reason]
    return report


def is_valid(info, sample):
    """Eager refuses some variants, such as a probability of NaN."""
    try:
        module = Samples(info, [sample])
        evaluate(module, copies(module.tensors))
        uses_only_the_table(info, sample)
    except (RuntimeError, ValueError, TypeError, IndexError):
        return False
    return True


def cases():
    for k, info in enumerate(chosen_ops()):
        every = [(variant, dtype) for variant, dtypes in VARIANTS.items() for dtype in dtypes]
        others = every[len(DTYPES) :]
        for variant, dtype in every if RUNS_ALL else [every[k % 2], others[k % len(others)]]:
            if info.supports_dtype(dtype, "cpu"):
                name = f"{info.full_name}-{variant.__name__}-{str(dtype).removeprefix('torch.')}"
                yield pytest.param(info, variant, dtype, id=name)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(("info", "variant", "dtype"), list(cases()))
def test_samples_match_eager(info, variant, dtype, record_property):
    has_gradients = info.supports_autograd and dtype in info.supported_backward_dtypes("cpu")
    given = samples_of(info, dtype, has_gradients and dtype.is_floating_point)
    rng = random.Random(info.full_name)
    every = [x for x in (variant(info, sample, rng) for sample in given) if x is not None]
    every = [x for x in every if variant is as_given or is_valid(info, x)]
    samples = [sample for sample in every if uses_only_the_table(info, sample)]
    record_property("samples", len(samples))
    record_property("samples with other ops", len(every) - len(samples))
    if not samples:
        pytest.skip("it has no such sample that needs only ops of the table")
    if not RUNS_ALL:
        samples = rng.sample(samples, min(len(samples), SAMPLES_IN_SLICE))
    for start in range(0, len(samples), SAMPLES_IN_GRAPH):
        check(info, samples[start : start + SAMPLES_IN_GRAPH])
