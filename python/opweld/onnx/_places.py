"""Where in a model a node is."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Iterator

import onnx

from opweld._errors import Error, UnsupportedError
from opweld.onnx._order import name_of
from opweld.onnx._scope import Scope

# What a row meets in a node whose attributes or ranks make no sense.
_NONSENSE = (ArithmeticError, AttributeError, LookupError, StopIteration, TypeError, ValueError)


class _PlacedError(Error):
    """Its message has the place already."""


@contextlib.contextmanager
def errors_at(place: str) -> Iterator[None]:
    """The innermost place counts. Refusals pass, since they are gathered."""
    try:
        yield
    except (UnsupportedError, _PlacedError):
        raise
    except Error as error:
        raise _PlacedError(f"{place}: {error}") from None
    except _NONSENSE as error:
        raise _PlacedError(f"{place}: it is malformed: {error}") from error


def place_of(node: onnx.NodeProto, scope: Scope) -> str:
    """For errors, such as "node 'mul_3' (Mul) in 'loop'"."""
    node = scope.owner or node
    around = "".join(f" in {name!r}" for name in reversed(scope.callers))
    return f"node {name_of(node)!r} ({node.op_type}){around}"


def _torch_module_of(node: onnx.NodeProto) -> list[str]:
    """PyTorch's exporter lists the modules around a node, and then the node's own name."""
    for entry in node.metadata_props:
        if entry.key == "pkg.torch.onnx.name_scopes":
            return [name for name in re.findall(r"'([^']*)'", str(entry.value))[-2:-1] if name]
    return []


def origin_of(node: onnx.NodeProto, scope: Scope) -> tuple[str, str]:
    """Its op, and a dotted place, which reports group by."""
    node = scope.owner or node
    names = [*scope.callers, *_torch_module_of(node), name_of(node)]
    return str(node.op_type), ".".join(name.strip("/").replace("/", ".") for name in names)
