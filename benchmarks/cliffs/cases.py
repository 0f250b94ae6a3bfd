"""The graphs to count, each at a realistic size and at others."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from benchmarks.kernels import catalog, graphs
from opweld import Graph, Tensor

Shape = Sequence[int | str]


@dataclass(frozen=True)
class Problem:
    description: str
    sizes: Sequence[int] = ()
    # Beyond moving each input and output once. A result that depends on all of a row can only
    # come after a first read, and the row is read again unless a block's shared memory holds it.
    bytes_read_again: int = 0


@dataclass(frozen=True)
class Case:
    """`problem` takes the size of what a kernel might walk along, such as a row."""

    name: str
    problem: Callable[[int], Problem] = field(repr=False)
    size: int
    other_size: int


def _describe(function: Callable[..., Any], *inputs: tuple[Shape, str]) -> str:
    graph = Graph()
    results = function(graph, *(graph.input(f"x{k}", *x) for k, x in enumerate(inputs)))
    graph.output(*([results] if isinstance(results, Tensor) else results))
    return json.dumps(graph.to_dict())


def _floats(*shape: int | str) -> tuple[Shape, str]:
    return shape, "float32"


def _indices(*shape: int) -> tuple[Shape, str]:
    return shape, "int64"


def _layer(name: str, size: int) -> Problem:
    """A channel has 400 kB in each tensor, most of which a block can keep only for one in NCHW."""
    workload = catalog.resized(name, size)
    large = [x.nbytes for x in workload.inputs if len(x.shape) > 1]
    again = sum(large) if name in ("batchnorm_relu_nhwc", "batchnorm_grad") else 0
    return Problem(graphs.describe(workload), bytes_read_again=again)


def _cumsum(rows: int, length: int) -> Problem:
    return Problem(_describe(lambda g, x: g.CumSum(x, axis=1), _floats(rows, length)))


def _cumsum_of_columns(length: int) -> Problem:
    return Problem(_describe(lambda g, x: g.CumSum(x, axis=0), _floats(length, 4096)))


def _cumsum_of_all(length: int) -> Problem:
    return Problem(_cumsum(1, length).description, bytes_read_again=4 * length)


def _top_k(rows: int, k: int, length: int) -> Problem:
    return Problem(_describe(lambda g, x: g.TopK(x, k=k), _floats(rows, length)))


def _embedding_gradient(tokens: int) -> Problem:
    def gradient(g: Graph, dy: Tensor, ids: Tensor) -> object:
        return g.UnsortedSegmentSum(dy, ids, num_segments=2 * tokens)

    return Problem(_describe(gradient, _floats(tokens, 768), _indices(tokens)))


def _scatter_rows(rows: int) -> Problem:
    tensors = _floats(4 * rows, 512), _indices(rows, 1), _floats(rows, 512)
    return Problem(_describe(lambda g, *x: g.TensorScatterAdd(*x), *tensors))


def _scatter_elements(length: int) -> Problem:
    def scatter(g: Graph, *operands: Tensor) -> object:
        return g.TensorScatterElements(*operands, axis=1, reduction="add")

    tensors = _floats(1024, length), _indices(1024, length), _floats(1024, length)
    return Problem(_describe(scatter, *tensors))


def _row_times_matrix(depth: int, *, transposed: bool) -> Problem:
    def product(g: Graph, x: Tensor, w: Tensor) -> object:
        return g.MatMul(x, w, transpose_b=transposed)

    matrix = _floats(4096, depth) if transposed else _floats(depth, 4096)
    return Problem(_describe(product, _floats(1, depth), matrix))


def _softmax(g: Graph, x: Tensor) -> object:
    return g.Softmax(x, axis=-1)


def _softmax_of_any_length(rows: int, length: int) -> Problem:
    return Problem(_describe(_softmax, _floats("rows", "length")), [rows, length])


def _softmax_of_long_rows(length: int) -> Problem:
    """The largest element, the sum and the results each need all of the step before."""
    return Problem(_describe(_softmax, _floats(24, length)), bytes_read_again=2 * 4 * 24 * length)


def _layernorm_of_long_rows(length: int) -> Problem:
    def normalise(g: Graph, *operands: Tensor) -> object:
        return g.LayerNorm(*operands, begin_norm_axis=1, begin_params_axis=1, epsilon=1e-5)[0]

    description = _describe(normalise, _floats(24, length), _floats(length), _floats(length))
    return Problem(description, bytes_read_again=4 * 24 * length)


def _and_larger(name: str, problem: Callable[[int], Problem], size: int) -> Case:
    return Case(name, problem, size, 4 * size)


def _and_smaller(name: str, problem: Callable[[int], Problem], size: int) -> Case:
    """For kernels that their data steers, which the simulator may have to run in full."""
    return Case(name, problem, size, size // 4)


def all_cases() -> list[Case]:
    layers = [
        _and_larger(x.name, partial(_layer, x.name), catalog.leading_size(x.name))
        for x in catalog.all_workloads()
        if x.size == "large"
    ]
    return [
        *layers,
        _and_larger("cumsum_rows", partial(_cumsum, 4096), 4096),
        _and_larger("cumsum_columns", _cumsum_of_columns, 4096),
        _and_larger("cumsum_all", _cumsum_of_all, 1 << 24),
        _and_smaller("top_8_of_256", lambda rows: _top_k(rows, 8, 256), 32768),
        _and_smaller("top_50_of_vocabulary", partial(_top_k, 256, 50), 50257),
        _and_smaller("embedding_gradient", _embedding_gradient, 16384),
        _and_smaller("scatter_rows", _scatter_rows, 8192),
        _and_smaller("scatter_elements", _scatter_elements, 1024),
        _and_larger("row_times_matrix", partial(_row_times_matrix, transposed=False), 11008),
        _and_larger("row_times_transpose", partial(_row_times_matrix, transposed=True), 11008),
        _and_larger("softmax_run_time_64", partial(_softmax_of_any_length, 393216), 64),
        _and_larger("softmax_run_time_2048", partial(_softmax_of_any_length, 12288), 2048),
        _and_smaller("softmax_run_time_50257", partial(_softmax_of_any_length, 512), 50257),
        _and_larger("softmax_long_rows", _softmax_of_long_rows, 1 << 20),
        _and_larger("layernorm_long_rows", _layernorm_of_long_rows, 1 << 20),
    ]
