"""Lets `torch.export` take the caches of Hugging Face's models apart, as inputs and as outputs.

A cache stands for the flat list of its tensors: the keys and then the values of each layer, or
the states of a recurrent one.
"""

from __future__ import annotations

import contextlib
import copy
import dataclasses
import sys
from collections.abc import Iterator
from typing import Any

import torch
from torch.utils import _pytree as pytree

import opweld

# A sliding window counts its tokens in this number, which must not be compiled in unchecked.
_COUNTER = "cumulative_length"


@dataclasses.dataclass(frozen=True)
class _Leaf:
    pass


@dataclasses.dataclass(frozen=True)
class _Instance:
    kind: type
    fields: dict[str, Any]


def _with_values(old: dict[Any, Any], values: dict[Any, Any]) -> dict[Any, Any]:
    """It keeps its class, such as `defaultdict`."""
    new = copy.copy(old)
    new.update(values)
    return new


def _outline(x: Any, path: tuple[str, ...], found: list[tuple[Any, Any]]) -> Any:
    """`x` without its tensors, which go to `found` with their names."""
    module = sys.modules["transformers.cache_utils"]
    is_tensor = isinstance(x, torch.Tensor) and not path[-1].startswith("_")
    if is_tensor or (path[-1:] == (_COUNTER,) and x is not None) or _is_stand_in(x):
        found.append((pytree.GetAttrKey("_".join(path)), x))
        return _Leaf()
    if type(x) in (list, tuple):
        return type(x)(_outline(item, (*path, str(k)), found) for k, item in enumerate(x))
    if isinstance(x, dict):
        return _with_values(x, {k: _outline(y, (*path, str(k)), found) for k, y in x.items()})
    if isinstance(x, module.Cache) or (path[-2:-1] == ("layers",) and hasattr(x, "__dict__")):
        fields = {name: _outline(y, (*path, name), found) for name, y in vars(x).items()}
        return _Instance(type(x), fields)
    return x


def _is_stand_in(x: object) -> bool:
    """What `torch.export` puts in a leaf's place for a while."""
    return type(x) is object or isinstance(x, torch.fx.Proxy | torch.fx.Node | torch.SymInt)


def _filled(outline: Any, leaves: Iterator[Any]) -> Any:
    if isinstance(outline, _Leaf):
        return next(leaves)
    if type(outline) in (list, tuple):
        return type(outline)(_filled(item, leaves) for item in outline)
    if isinstance(outline, dict):
        return _with_values(outline, {k: _filled(y, leaves) for k, y in outline.items()})
    if isinstance(outline, _Instance):
        x: object = object.__new__(outline.kind)
        vars(x).update({name: _filled(y, leaves) for name, y in outline.fields.items()})
        return x
    return outline


def _flatten_with_keys(cache: object) -> tuple[list[tuple[Any, Any]], Any]:
    found: list[tuple[Any, Any]] = []
    return found, _outline(cache, (), found)


def _flatten(cache: object) -> tuple[list[Any], Any]:
    found, outline = _flatten_with_keys(cache)
    return [x for _, x in found], outline


def _family(kind: type) -> set[type]:
    return {kind}.union(*map(_family, kind.__subclasses__()))


def _is_unallocated(outline: Any) -> bool:
    if isinstance(outline, _Instance):
        fields = outline.fields
        is_empty = "max_cache_len" in fields and fields.get("is_initialized") is False
        return is_empty or any(map(_is_unallocated, fields.values()))
    return type(outline) in (list, tuple) and any(map(_is_unallocated, outline))


def check_caches(inputs: Any) -> None:
    """A static cache that allocates itself while it is traced would start empty at every call."""
    module = sys.modules.get("transformers.cache_utils")
    if not module:
        return
    for x in pytree.tree_leaves(inputs, is_leaf=lambda x: isinstance(x, module.Cache)):
        if isinstance(x, module.Cache) and _is_unallocated(_flatten(x)[1]):
            raise opweld.Error(
                f"the example's {type(x).__name__} has no keys and values yet, so they could not "
                "be inputs; call its early_initialization first"
            )


@contextlib.contextmanager
def caches_as_trees() -> Iterator[None]:
    """A class that the program has registered itself is left as it is."""
    module = sys.modules.get("transformers.cache_utils")
    kinds = _family(module.Cache) - pytree.SUPPORTED_NODES.keys() if module else ()
    with contextlib.ExitStack() as stack:
        for kind in kinds:
            pytree._private_register_pytree_node(
                kind,
                _flatten,
                lambda leaves, outline: _filled(outline, iter(leaves)),
                serialized_type_name=f"{kind.__module__}.{kind.__qualname__}.{id(kind)}",
                flatten_with_keys_fn=_flatten_with_keys,
            )
            stack.callback(pytree._deregister_pytree_node, kind)
        yield
