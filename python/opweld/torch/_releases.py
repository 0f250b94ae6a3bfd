"""The releases of PyTorch that the backend supports, and all that differs between them.

Importing this file refuses any other release, so it imports no internals of PyTorch's before that.
"""

from __future__ import annotations

import contextlib
import re
from collections.abc import Callable, Iterator
from typing import Any
from unittest import mock

import torch

# Also in pyproject.toml, the Makefile and docs/reference/pytorch.md.
OLDEST, NEWEST = (2, 8), (2, 16)


def supported_release(version: str) -> tuple[int, ...]:
    """The major and minor numbers of a version such as "2.11.0+cu130"."""
    release = tuple(map(int, re.findall(r"\d+", version)[:2]))
    if not OLDEST <= release <= NEWEST:
        raise ImportError(
            "opweld's torch.compile backend supports PyTorch {}.{} to {}.{}, ".format(
                *OLDEST, *NEWEST
            )
            + f"but this is PyTorch {version}; `pip install 'opweld[torch]'` picks one that fits"
        )
    return release


RELEASE = supported_release(torch.__version__)

import sympy  # noqa: E402
from torch._dynamo.variables import TensorVariable  # noqa: E402
from torch.fx import GraphModule, Node  # noqa: E402
from torch.fx.experimental import symbolic_shapes  # noqa: E402
from torch.utils._sympy import functions  # noqa: E402

# Before, a floor division by zero on a GPU was left to the hardware like any other division.
GPU_FLOOR_DIVISION_CHECKS_ZERO = RELEASE >= (2, 12)

# A release between 2.11 and 2.16 began to round the bound to a 16-bit tensor's type on the CPU too.
CPU_SOFT_SHRINK_ROUNDS_BOUND = not torch.nn.functional.softshrink(
    torch.tensor(0.3, dtype=torch.bfloat16, device="cpu"), 0.3
)

# One between 2.8 and 2.11 began to compute the Huber loss of float16 in float32, where this fits.
_LARGE = torch.tensor(6e4, dtype=torch.float16, device="cpu")
CPU_HUBER_WIDENS_HALF = bool(
    torch.nn.functional.huber_loss(_LARGE, -_LARGE, "none", 0.25).isfinite()
)


def size_hint(size: torch.SymInt, fallback: int) -> int:
    """The size in the traced call, or a guess if it depends on data. It adds no guard."""
    node: Any = size.node
    if RELEASE >= (2, 12):
        return int(symbolic_shapes.optimization_hint(size, fallback))
    return int(node.require_hint(fallback))


def maximum(*sizes: Any) -> Any:
    """PyTorch 2.8's `Max` and `Min` take no Python int."""
    return functions.Max(*map(sympy.sympify, sizes))


def minimum(*sizes: Any) -> Any:
    return functions.Min(*map(sympy.sympify, sizes))


def expression_of(node: Any) -> Any:
    """PyTorch 2.8 writes a size n in a stride as max(1, n), even if n must be positive."""
    expression = node.expr
    if RELEASE > (2, 8):
        return expression
    found = [x for x in expression.atoms(functions.Max) if x.args[0] == 1]
    sizes = {x: maximum(*x.args[1:]) for x in found}
    is_positive = {x: node.shape_env.bound_sympy(size).lower >= 1 for x, size in sizes.items()}
    return expression.xreplace({x: size for x, size in sizes.items() if is_positive[x]})


def drop_repeated_updates(forward: GraphModule, backward: GraphModule) -> None:
    """Older partitioners repeat an update in the backward pass, if that has all of its operands."""

    def updates(module: GraphModule) -> list[Node]:
        return list(
            module.graph.find_nodes(op="call_function", target=torch.ops.aten.copy_.default)
        )

    done = {node.name for node in updates(forward)}
    repeated = [node for node in updates(backward) if node.name in done]
    for node in repeated:
        node.replace_all_uses_with(node.all_input_nodes[0])
        backward.graph.erase_node(node)
    if repeated:
        backward.graph.eliminate_dead_code()
        backward.recompile()


def refusing_second_gradients(compiled: Callable[..., Any]) -> Callable[..., Any]:
    """Older releases refuse a gradient of a gradient only if an operand of the first requires one.

    Otherwise they take it for zero. So under `create_graph` each incoming gradient requires one.
    """
    if RELEASE >= (2, 16):
        return compiled

    def track(gradients: tuple[Any, ...]) -> tuple[Any, ...] | None:
        if not torch.is_grad_enabled():
            return None
        return tuple(
            x if x is None or x.requires_grad else x.detach().requires_grad_() for x in gradients
        )

    def run(*args: Any) -> Any:
        results = compiled(*args)
        for node in {getattr(x, "grad_fn", None) for x in results} - {None}:
            node.register_prehook(track)  # type: ignore[union-attr]
        return results

    return run


@contextlib.contextmanager
def methods_unsplit(name: str) -> Iterator[None]:
    """Keeps Dynamo from splitting a tensor's method. Newer releases have a setting for that."""
    setting = "enable_dynamo_decompositions"
    settings = {setting: False} if hasattr(torch._dynamo.config, setting) else {}
    with (
        torch._dynamo.config.patch(settings),
        mock.patch.object(TensorVariable, f"method_{name}", lambda *args, **kwargs: None),
    ):
        yield


def source_name(source: Any) -> str:
    """The Python expression by which a guard reaches a value."""
    return str(source.name() if callable(source.name) else source.name)


def source_value(builder: Any, source: Any) -> Any:
    """The value in the traced call. Guards look it up by name while the name is a method."""
    return builder.get(source.name() if callable(source.name) else source)


def backends_inside(backend: Any) -> Iterator[Any]:
    """What Dynamo was given to compile with, and each backend that this wraps in turn."""
    names = "_torchdynamo_orig_backend", "_torchdynamo_orig_callable", "compiler_fn", "func"
    while backend is not None:
        yield backend
        of_ddp = getattr(getattr(backend, "__self__", None), "backend_compile_fn", None)
        backend = next((getattr(backend, x) for x in names if hasattr(backend, x)), of_ddp)
