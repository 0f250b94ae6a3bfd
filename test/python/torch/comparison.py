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
