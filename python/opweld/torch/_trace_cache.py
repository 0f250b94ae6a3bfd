"""Spares a second process AOTAutograd's tracing, and the translation of what that traced.

PyTorch's AOTAutogradCache makes the key, checks the guards on sizes, stores the entry and puts its
wrappers around a hit. It expects each compiled graph to be in Inductor's cache, under a key that
the entry holds. opweld gives it the pickled graph itself as that key, and answers the look-up.
"""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import hashlib
import io
import os
import pickle
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any
from unittest import mock

import torch
from torch._functorch import config as aot_config
from torch._functorch._aot_autograd.autograd_cache import AOTAutogradCache
from torch._guards import TracingContext
from torch._inductor.codecache import FxGraphCache, sha256_hash
from torch.fx import GraphModule
from torch.utils._python_dispatch import _disable_current_modes

import opweld
from opweld import _native
from opweld.torch import _kernels
from opweld.torch._program import Runner, Script
from opweld.torch._report import GraphReport

_OWN_NAMESPACES = ("aten", "prims")


@dataclasses.dataclass
class Translation:
    """All that opweld makes of one of AOTAutograd's graphs."""

    script: Script
    report: GraphReport
    updates: list[bool]
    """For each input, whether the graph changes it."""


def _find_op(namespace: str, name: str) -> Any:
    return functools.reduce(getattr, name.split("."), getattr(torch.ops, namespace))


class _Pickler(pickle.Pickler):
    def reducer_override(self, x: Any) -> Any:
        if isinstance(x, torch._ops.OpOverload):
            return _find_op, (x.namespace, x.__name__)
        if isinstance(x, torch._ops.HigherOrderOperator):
            return _find_op, ("higher_order", x.__name__)
        if isinstance(x, opweld.Module) and x.target == "cuda":
            return _kernels.load_on_gpu, (bytes(x), x._loaded.gpu)
        if isinstance(x, torch.nn.Module):
            raise pickle.PicklingError("the graph has other graphs inside")
        return NotImplemented


def offer(run: Runner, translation: Translation) -> None:
    """Lets PyTorch store `run`, once the graphs of both passes have been offered."""
    stream = io.BytesIO()
    with contextlib.suppress(pickle.PicklingError, TypeError, AttributeError):
        with _disable_current_modes():
            _Pickler(stream).dump(translation)
        run._fx_graph_cache_key = stream.getvalue()  # type: ignore[attr-defined]


@functools.cache
def _own_code() -> str:
    """The version alone would miss a change between releases."""
    files = sorted(Path(__file__).parent.iterdir())
    return hashlib.sha256(b"".join(x.read_bytes() for x in files if x.is_file())).hexdigest()


def _settings() -> str:
    """What a translation depends on, beyond PyTorch's own key."""
    choices: Any = torch.backends.cuda
    return repr(
        [
            torch.compiler.config.cache_key_tag,
            (_native.version, _native.compiler_build, _own_code(), os.environ.get("OPWELD_CACHE")),
            torch.backends.cpu.get_cpu_capability(),
            torch.get_default_dtype(),
            torch.is_inference_mode_enabled(),
            (torch.backends.mkldnn.enabled, torch.backends.cudnn.enabled),
            (choices.flash_sdp_enabled(), choices.mem_efficient_sdp_enabled()),
            (choices.math_sdp_enabled(), choices.cudnn_sdp_enabled()),
            torch.nn.parallel.DistributedDataParallel._active_ddp_module is None,
        ]
    )


def can_keep(graph: object, examples: Sequence[Any]) -> bool:
    """PyTorch's key covers neither which inputs share memory, nor the code of a custom op."""
    is_bundled = getattr(aot_config, "bundled_autograd_cache", False)
    is_bundled |= getattr(torch._dynamo.config, "caching_precompile", False)
    is_on = aot_config.enable_autograd_cache and os.environ.get("OPWELD_CACHE") != "off"
    if not is_on or is_bundled or not isinstance(graph, GraphModule):
        return False
    given = [*examples, *graph.parameters(), *graph.buffers()]
    tensors = [x for x in given if isinstance(x, torch.Tensor) and torch._C._has_storage(x)]
    parts = [x for x in graph.modules() if isinstance(x, GraphModule)]
    names = (
        str(node.target).partition(".")[0]
        for part in parts
        for node in part.graph.nodes
        if isinstance(node.target, torch._ops.OpOverload | torch._ops.OpOverloadPacket)
    )
    return (
        TracingContext.try_get() is not None
        and len({x.untyped_storage()._cdata for x in tensors}) == len(tensors)
        and all(name in _OWN_NAMESPACES for name in names)
    )


def _drop_damaged(key: str) -> None:
    """An entry is named by its hash, which PyTorch does not check."""
    folder = Path(AOTAutogradCache._get_tmp_dir_for_key(key))
    for entry in folder.glob("[!.]*"):
        with contextlib.suppress(FileNotFoundError):
            if sha256_hash(entry.read_bytes()) != entry.name:
                entry.unlink()


@contextlib.contextmanager
def answering(restore: Callable[[Translation], Runner]) -> Iterator[None]:
    """To be held around AOTAutograd. `restore` is called for each graph of a hit."""
    look_up = AOTAutogradCache._lookup

    def look_up_whole(key: str, *args: Any, **kwargs: Any) -> Any:
        _drop_damaged(key)
        return look_up(key, *args, **kwargs)

    def load(pickled: bytes, *_: object, **options: object) -> tuple[Runner, dict[str, Any]]:
        with _disable_current_modes():
            run = restore(pickle.loads(pickled))
        run.post_compile = lambda *_: None  # type: ignore[attr-defined]
        return run, {}

    with (
        torch.compiler.config.patch(cache_key_tag=_settings()),  # type: ignore[attr-defined]
        aot_config.patch(enable_remote_autograd_cache=False),
        mock.patch.object(AOTAutogradCache, "_lookup", staticmethod(look_up_whole)),
        mock.patch.object(FxGraphCache, "load_with_key", staticmethod(load)),
    ):
        yield
