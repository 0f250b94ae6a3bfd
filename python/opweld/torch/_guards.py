"""Makes Dynamo trace again when a graph's assumptions fail in ways that its own guards miss."""

from __future__ import annotations

import collections
import functools
import operator
from collections.abc import Callable, Sequence, Set
from typing import Any

import torch
from torch._dynamo.guards import GuardBuilder, _get_closure_vars, install_guard
from torch._dynamo.source import GlobalStateSource
from torch._guards import Guard, Source, TracingContext
from torch.fx import GraphModule

from opweld.torch._releases import source_name, source_value
from opweld.torch._sizes import UnsupportedError


def _has_strides(x: Any) -> bool:
    is_plain = type(x) in (torch.Tensor, torch.nn.Parameter)
    return is_plain and torch._C._has_storage(x) and not x.is_nested


def _add_guard(
    builder: GuardBuilder, holds: Callable[..., bool], sources: Sequence[Source], failure: str
) -> None:
    """`holds` is called with the values of the sources."""
    builder.add_python_lambda_leaf_guard_to_root(
        [f"opweld_guard({', '.join(map(source_name, sources))})"],
        [f"opweld: {failure}"],
        _get_closure_vars() | {"opweld_guard": holds},
    )


def _forms(tensors: Sequence[torch.Tensor]) -> list[object]:
    return [(x.dtype, x.device, x.shape, x.stride()) for x in tensors]


def _match_forms(tensors: Sequence[torch.Tensor], builder: GuardBuilder, _: Guard) -> None:
    """Dynamo knows an optimizer's tensors by identity alone, which `model.to(...)` preserves."""
    traced = _forms(tensors)
    failure = "a parameter or an optimizer's state has another type, device or layout"
    _add_guard(builder, lambda: _forms(tensors) == traced, [], failure)


def _overlap_unseen(updated: Set[int], tensors: Sequence[torch.Tensor]) -> bool:
    """Whether an updated storage shares memory with another, as two from one NumPy array may."""
    storages = [tensor.untyped_storage() for tensor in tensors]
    written = {storages[k]._cdata for k in updated}
    spans = {x._cdata: (x.data_ptr(), x.nbytes()) for x in storages if x.data_ptr()}
    end = written_end = 0
    for key, (start, size) in sorted(spans.items(), key=operator.itemgetter(1)):
        if size and start < (end if key in written else written_end):
            return True
        end = max(end, start + size)
        written_end = max(written_end, start + size) if key in written else written_end
    return False


def _overlaps(updated: Set[int], *tensors: torch.Tensor) -> list[object]:
    """Where the tensors lie that overlap, in each storage that is updated."""
    sharers = collections.defaultdict(list)
    for k, tensor in enumerate(tensors):
        sharers[tensor.untyped_storage()._cdata].append(k)
    found: list[object] = [_overlap_unseen(updated, tensors)]
    for ks in sharers.values():
        if len(ks) > 1 and not updated.isdisjoint(ks):
            shared = [tensors[k] for k in ks]
            overlapping = torch._C._dynamo.guards.compute_overlapping_tensors(shared, False)
            if overlapping:
                found.append({ks[k]: shared[k].storage_offset() for k in overlapping})
    return found


def _match_overlaps(is_updated: dict[Source, bool], builder: GuardBuilder, _: Guard) -> None:
    """AOTAutograd builds into the graph which inputs see an update of another."""
    sources = [source for source in is_updated if _has_strides(source_value(builder, source))]
    updated = {k for k, source in enumerate(sources) if is_updated[source]}
    if not updated or len(sources) < 2:
        return
    traced = _overlaps(updated, *(source_value(builder, source) for source in sources))
    failure = "an updated input overlaps the others differently"
    _add_guard(builder, lambda *xs: _overlaps(updated, *xs) == traced, sources, failure)


def traced_updates() -> list[bool]:
    """For each input of the graph that AOTAutograd is compiling, whether that changes it."""
    metadata = getattr(TracingContext.try_get(), "fw_metadata", None)
    return [info.mutates_data for info in metadata.input_info] if metadata else []


def guard_inputs(graph: GraphModule, examples: Sequence[Any], updates: Sequence[bool]) -> None:
    """To be called once AOTAutograd has compiled the graph, which may be wrong already."""
    context: Any = TracingContext.try_get()
    if context is None or not hasattr(graph, "_param_name_to_source"):
        return

    def install(match: Callable[..., None], tensors: object) -> None:
        install_guard(GlobalStateSource().make_guard(functools.partial(match, tensors)))

    held = [*graph.parameters(), *graph.buffers()]
    if held:
        install(_match_forms, list(filter(_has_strides, held)))

    inputs = graph.graph.find_nodes(op="placeholder")
    if not any(updates):
        return
    # The lists differ in length if AOTAutograd has merged inputs that overlap.
    updates = updates[len(held) :] if len(updates) == len(held + inputs) else [True] * len(inputs)
    guarded = {guard.originating_source for guard in context.guards_context.dynamo_guards}
    pairs = zip((node._dynamo_source for node in inputs), updates, strict=True)
    install(_match_overlaps, {source: update for source, update in pairs if source in guarded})

    given = [(x, update) for x, update in zip(examples, updates, strict=True) if _has_strides(x)]
    if _overlap_unseen({k for k, (_, update) in enumerate(given) if update}, [x for x, _ in given]):
        raise UnsupportedError("an updated input shares memory with another of a separate storage")
