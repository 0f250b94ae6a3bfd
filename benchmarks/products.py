"""Times products, convolutions and chains of them in opweld and in PyTorch's libraries."""

import argparse
import json
import math
import random
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import torch
import torch.nn.functional as F

import opweld
from benchmarks.harness import options as shared_options
from benchmarks.harness import report
from benchmarks.harness.interleaved import time_in_process
from benchmarks.harness.results import OPWELD, Result, collect
from opweld import Graph, Tensor


@dataclass(frozen=True)
class Case:
    """`build` gets the graph and its inputs, and `library` the tensors."""

    kind: str
    shapes: Sequence[tuple[int, ...]]
    build: Callable[..., Tensor]
    library: Callable[..., torch.Tensor]
    dtype: str = "float32"


def linear(m: int, k: int, n: int, dtype: str = "float32") -> Case:
    kind = "few rows" if m < 16 else "linear"
    return Case(kind, [(m, k), (n, k), (n,)], lambda g, x, w, b: x @ w.T + b, F.linear, dtype)


def square(size: int) -> Case:
    return Case("square", [(size, size)] * 2, lambda g, a, b: a @ b, torch.matmul)


def weight_gradient(m: int, k: int, n: int) -> Case:
    return Case("gradient", [(m, n), (m, k)], lambda g, dy, x: dy.T @ x, lambda dy, x: dy.T @ x)


def convolution(side: int, channels: int, out: int, window: int, stride: int, groups: int) -> Case:
    pad = window // 2

    def build(g: Graph, x: Tensor, w: Tensor) -> Tensor:
        y = g.Conv2D(x, w, stride=[stride], pad_list=[pad] * 4, groups=groups, format="NHWC")
        rectified: Tensor = g.Maximum(y, 0.0)
        return rectified

    def library(x: torch.Tensor, w: torch.Tensor) -> torch.Tensor:
        y = F.conv2d(x.permute(0, 3, 1, 2), w.permute(0, 3, 1, 2), None, stride, pad, 1, groups)
        return y.relu_().permute(0, 2, 3, 1)

    shapes = [(2, side, side, channels), (out, window, window, channels // groups)]
    return Case("depthwise" if groups > 1 else "convolution", shapes, build, library)


def attention(heads: int, queries: int, keys: int, width: int) -> Case:
    def build(g: Graph, q: Tensor, k: Tensor, v: Tensor) -> Tensor:
        weights: Tensor = g.Softmax(q @ k.transpose(0, 1, 3, 2) * width**-0.5, axis=-1)
        return weights @ v

    shapes = [(1, heads, length, width) for length in (queries, keys, keys)]
    return Case("attention", shapes, build, F.scaled_dot_product_attention)


def mlp(m: int, width: int, hidden: int) -> Case:
    def library(x: torch.Tensor, up: torch.Tensor, down: torch.Tensor) -> torch.Tensor:
        return x + F.gelu(x @ up.T, approximate="tanh") @ down.T

    shapes = [(m, width), (hidden, width), (width, hidden)]
    return Case("mlp", shapes, lambda g, x, up, down: x + g.GeLU(x @ up.T) @ down.T, library)


def cases(seed: int) -> Iterator[Case]:
    """Seed 0 has the sizes of real models. Any other moves each size by up to a third."""
    generator = random.Random(seed)

    def near(size: int, step: int = 1) -> int:
        return step * round(size * generator.uniform(0.67, 1.33) / step) if seed else size

    for m, k, n in [(32, 384, 1536), (128, 768, 3072), (197, 3072, 768), (2048, 1024, 1024)]:
        yield linear(near(m), near(k, 8), near(n, 8))
    for m, dtype in [(1, "float32"), (4, "float32"), (1, "bfloat16"), (256, "bfloat16")]:
        yield linear(near(m), near(4096, 8), near(4096, 8), dtype)
    yield weight_gradient(near(512), near(768, 8), near(3072, 8))
    yield weight_gradient(near(200_000), near(32), near(16))
    yield convolution(near(224), 3, near(64, 8), 7, 2, 1)
    yield convolution(near(56), near(64, 8), near(64, 8), 3, 1, 1)
    yield convolution(near(14), near(256, 8), near(256, 8), 3, 1, 1)
    yield convolution(near(28), near(512, 8), near(128, 8), 1, 1, 1)
    for side, channels, window, stride in [(56, near(144, 8), 3, 2), (14, near(384, 8), 7, 1)]:
        yield convolution(near(side), channels, channels, window, stride, channels)
    for heads, length, width in [(12, near(197), 64), (12, near(512), 32), (4, near(4096), 128)]:
        yield attention(heads, length, length, width)
    yield attention(32, 1, near(2048), 128)
    yield mlp(near(512), near(768, 8), near(3072, 8))
    yield mlp(near(12544), near(96, 8), near(384, 8))
    yield square(near(1024, 8))


def measure(case: Case, rounds: int) -> Result:
    graph = Graph()
    inputs = [graph.input(f"x{k}", shape, case.dtype) for k, shape in enumerate(case.shapes)]
    graph.output(case.build(graph, *inputs))
    module = opweld.compile(graph, threads=torch.get_num_threads())
    dtype = getattr(torch, case.dtype)
    tensors = [torch.randn(shape).to(dtype) for shape in case.shapes]
    if case.kind == "mlp":
        tensors[1:] = [w / math.sqrt(w.shape[1]) for w in tensors[1:]]
    expected = case.library(*(x.float() for x in tensors))
    error = float((module(*tensors)[0] - expected).norm() / expected.norm())
    mismatch = None if error < (1e-4 if dtype == torch.float32 else 1e-2) else f"off by {error:.1e}"
    calls = {"library": lambda: case.library(*tensors), OPWELD: lambda: module(*tensors)}
    operands = ", ".join("×".join(map(str, shape)) for shape in case.shapes[:2])
    name = f"{case.kind}: {case.dtype} {operands}"
    result = time_in_process(name, calls, rounds, {OPWELD: mismatch})
    result.facts["Launches"] = json.loads(module.explain("json"))["launches"]
    return result


def main() -> int:
    kinds = list(dict.fromkeys(case.kind for case in cases(0)))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=kinds, default=kinds)
    parser.add_argument("--seed", type=int, default=0, help=cases.__doc__)
    options = shared_options.parse(parser, rounds=5)
    torch.set_num_threads(options.threads)
    chosen = (case for case in cases(options.seed) if case.kind in options.only)
    results = collect((measure(case, options.rounds) for case in chosen), options)
    return report.conclude(results, report.times(results, "ms"), report.means(results))


if __name__ == "__main__":
    sys.exit(main())
