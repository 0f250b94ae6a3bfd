"""Runs a function in eager PyTorch and with the backend."""

import copy
import os

import torch
from torch.utils import _pytree as pytree

import opweld.torch

# Every OpInfo sample, and every model in every mode, instead of a slice of each.
RUNS_ALL = os.environ.get("OPWELD_OPINFO") == "all"


def compiled(function, **settings):
    report = opweld.torch.Report()
    return torch.compile(function, backend="opweld", options={"report": report}, **settings), report


def kept_ops(report):
    return {op for op, _ in report.kept}


def moving_strides(x):
    return [stride for size, stride in zip(x.shape, x.stride(), strict=True) if size > 1]


def assert_same(actual, expected, **tolerance):
    torch.testing.assert_close(actual, expected, equal_nan=True, **tolerance)
    for x, y in zip(pytree.tree_leaves(actual), pytree.tree_leaves(expected), strict=True):
        if isinstance(x, torch.Tensor):
            assert moving_strides(x) == moving_strides(y)


def check(function, *args, kept=(), dynamic=None, **tolerance):
    """Results, their strides and the arguments afterwards are eager's. Only `kept` is PyTorch's."""
    run, report = compiled(function, fullgraph=True, dynamic=dynamic)
    eager_args = copy.deepcopy(args)
    assert_same((run(*args), args), (function(*eager_args), eager_args), **tolerance)
    assert kept_ops(report) == set(kept), str(report)
    assert report.fused
    return report


def outcome(function, args):
    """The results, the gradients, the arguments afterwards, and the generator's next numbers."""
    torch.manual_seed(0)
    args = [x.detach().clone().requires_grad_(x.requires_grad) for x in args]
    results = pytree.tree_leaves(function(*args))
    after_forward = torch.rand(2)
    roots, leaves = ([x for x in xs if x.requires_grad] for xs in (results, args))
    weights = [torch.randn(x.shape).to(x.dtype) for x in roots]
    gradients = torch.autograd.grad(roots, leaves, weights, materialize_grads=True) if roots else ()
    return results, [x.contiguous() for x in gradients], args, after_forward, torch.rand(2)


def check_outcome(function, *args, dynamic=False, **tolerance):
    run, report = compiled(function, fullgraph=True, dynamic=dynamic)
    assert_same(outcome(run, args), outcome(function, args), **tolerance)
    assert report.fused
    return report


def check_each(functions, *args, **options):
    """Each function gets arguments of its own, so that no gradients add up. All share one graph."""

    def every(*copies):
        return [f(*copies[k :: len(functions)]) for k, f in enumerate(functions)]

    return check_outcome(every, *(x for x in args for _ in functions), **options)
