"""From Dynamo's graph to a function. Whatever fails on the way is left to PyTorch."""

from __future__ import annotations

import collections
import contextlib
import copy
import dataclasses
import functools
import logging
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch._dynamo.backends.common import aot_autograd
from torch._dynamo.exc import RestartAnalysis
from torch._functorch import config as aot_config
from torch._functorch.aot_autograd import SerializableAOTDispatchCompiler  # type: ignore[attr-defined]
from torch._functorch.partitioners import min_cut_rematerialization_partition
from torch._inductor.output_code import OutputCode
from torch.fx import GraphModule, Node

import opweld
from opweld._float_mode import in_default_float_mode
from opweld.torch import _draws, _kernels, _layouts, _table, _trace_cache, _tracing
from opweld.torch._builder import FAULT
from opweld.torch._dataflow import Dataflow, find_symbols, gives_tensors
from opweld.torch._decompositions import Decomposer, op_name
from opweld.torch._foreach import updating_in_order
from opweld.torch._guards import guard_inputs, traced_updates
from opweld.torch._in_place import save_old_values, write_in_place
from opweld.torch._lowering import Lowered, lower
from opweld.torch._partition import Group, partition
from opweld.torch._program import Program, Runner, Script
from opweld.torch._releases import drop_repeated_updates, refusing_second_gradients
from opweld.torch._report import GraphReport, Report
from opweld.torch._rewrites import LABEL, split_ops
from opweld.torch._sizes import UnsupportedError
from opweld.torch._trace_cache import Translation

_log = logging.getLogger("opweld.torch")


def _label(node: Node) -> str:
    return str(node.meta.get(LABEL) or op_name(node.target))


def _describe(error: Exception, culprit: str = "opweld") -> str:
    """The reason for the report. A failure that is no known limit is also logged."""
    first_line = str(error).partition("\n")[0]
    if isinstance(error, UnsupportedError | opweld.UnsupportedError):
        return first_line
    reason = f"{culprit} failed ({type(error).__name__}: {first_line})"
    _log.warning("%s, so PyTorch runs that part", reason)
    _log.debug("The failure in full:", exc_info=error)
    return reason


def _last_reads(flow: Dataflow, steps: Sequence[Node]) -> dict[Node, list[Node]]:
    """For each step, the tensors that no later one reads."""
    last = {root: step for step in steps for root in flow.reads[step]}
    dying = collections.defaultdict(list)
    for root, step in last.items():
        dying[step].append(root)
    return dying


def _try_lower(flow: Dataflow, group: Group, dying: set[Node]) -> Lowered | Exception:
    try:
        return lower(flow, group, dying)
    except Exception as error:
        return error


@dataclasses.dataclass
class _Launcher:
    kernel: _kernels.Kernel
    ops: tuple[str, ...]
    report: GraphReport
    has_failed: bool = False

    def launch(self, inputs: Sequence[int], outputs: Sequence[int], symbols: Sequence[int]) -> bool:
        try:
            self.kernel.launch(inputs, outputs, symbols)
        except opweld.Error as error:
            if not self.has_failed and str(error) != FAULT:
                self.has_failed, reason = True, f"in some calls, {_describe(error)}"
                self.report.kept += [(op, reason) for op in self.ops]
            return False
        return True


def _compile(module: GraphModule, report: GraphReport) -> Script:
    graph = copy.deepcopy(module.graph)
    decomposer = Decomposer(find_symbols(graph).keys(), has_libraries=True)
    write_in_place(graph, decomposer)
    split_ops(graph, decomposer)
    flow = Dataflow(graph, decomposer)
    *schedule, output = partition(flow)
    assert isinstance(output, Node)
    batches = [item if isinstance(item, tuple) else (item,) for item in schedule]
    dying = _last_reads(flow, [*(step for batch in batches for step in batch), output])
    lowered = {
        group: _try_lower(flow, group, {root for step in group for root in dying[step]})
        for group in schedule
        if isinstance(group, tuple)
    }
    kernels = _kernels.compile_all(x.source for x in lowered.values() if isinstance(x, Lowered))

    # Dynamo's guards cover neither what autograd passes, nor the pieces that it cuts for DDP.
    is_piece = torch.nn.parallel.DistributedDataParallel._active_ddp_module is not None
    program = Program.of_graph(module, flow, report.kind != "backward" and not is_piece)
    describe = functools.cache(_describe)
    for batch in batches:
        plan = lowered.get(batch)
        kernel = kernels[plan.source] if isinstance(plan, Lowered) else plan
        if isinstance(plan, Lowered) and isinstance(kernel, _kernels.Kernel):
            ops = tuple(map(_label, batch))
            program.launch(plan, _Launcher(kernel, ops, report).launch, ops)
            program.release(root for step in batch for root in dying[step])
            report.groups.append((ops, kernel.module))
            continue
        for step in batch:
            program.call(step)
            program.release(dying[step])
            reason = describe(kernel) if kernel else flow.reasons.get(step)
            if reason and not _table.is_in(_table.VIEWS, step.target):
                report.kept.append((_label(step), reason))
    return program.finish(output.args[0])


class _Passes:
    """Takes the graphs that AOTAutograd makes of one of Dynamo's, traced or from its cache."""

    def __init__(self, report: Report, is_cached: bool) -> None:
        self._report, self._is_cached = report, is_cached
        self.updates: list[bool] = []

    def _announce(self, run: Runner, report: GraphReport) -> Runner:
        self._report._graphs.append(report)
        _log.info("%s", report)
        run._boxed_call = True  # type: ignore[attr-defined]
        return run

    def restore(self, translation: Translation) -> Runner:
        self.updates = translation.updates
        return self._announce(translation.script.to_function(), translation.report)

    @in_default_float_mode
    def _compile_or_keep(self, kind: str, module: GraphModule, _: object) -> Runner:
        report = GraphReport(kind)
        self.updates = self.updates if kind == "backward" else traced_updates()
        try:
            with torch._C._DisableAutocast():
                script = _compile(module, report)
            run = script.to_function()
        except Exception as error:
            reason = _describe(error)
            ops = [x for x in module.graph.nodes if isinstance(x.target, torch._ops.OperatorBase)]
            report = GraphReport(kind, kept=[(_label(x), reason) for x in ops if gives_tensors(x)])
            return self._announce(functools.partial(torch.fx.Interpreter(module).boxed_run), report)
        # A failure, such as a lack of memory, may not come again.
        if self._is_cached and not any(" failed" in reason for _, reason in report.kept):
            _trace_cache.offer(run, Translation(script, report, self.updates))
        return self._announce(run, report)

    def compiler(self, kind: str) -> Any:
        compile_graph: Any = functools.partial(self._compile_or_keep, kind)
        if self._is_cached:
            return SerializableAOTDispatchCompiler(OutputCode, compile_graph)
        return compile_graph


def _split_training(joint: GraphModule, inputs: object, **options: Any) -> Any:
    if _layouts.has_convolutions(joint.graph):
        try:
            graph = copy.deepcopy(joint.graph)
            _layouts.use_channels_last(graph)
            joint.graph = graph
        except Exception as error:
            _describe(error)
    _draws.scale_gradients_as_dropout(joint.graph)
    with _draws.kept_in_their_pass(joint.graph):
        forward, backward = min_cut_rematerialization_partition(joint, inputs, **options)
    drop_repeated_updates(forward, backward)
    save_old_values(forward, backward, options["num_fwd_outputs"])
    return forward, backward


def _trace_and_compile(
    graph: GraphModule, example_inputs: Sequence[Any], report: Report
) -> Callable[..., Any]:
    is_cached = _trace_cache.can_keep(graph, example_inputs)
    passes = _Passes(report, is_cached)
    compile_with_autograd = aot_autograd(
        fw_compiler=passes.compiler("forward"),
        bw_compiler=passes.compiler("backward"),
        inference_compiler=passes.compiler("inference"),
        partition_fn=_split_training,
        keep_inference_input_mutations=True,
    )
    with (
        # No saved activation is overwritten, so `retain_graph` need not be refused.
        aot_config.patch(donated_buffer=False),
        _tracing.like_eager(),
        updating_in_order(graph),
        _trace_cache.answering(passes.restore) if is_cached else contextlib.nullcontext(),
    ):
        compiled = compile_with_autograd(graph, example_inputs)
    guard_inputs(graph, example_inputs, passes.updates)
    return refusing_second_gradients(compiled)


def backend(
    graph: GraphModule,
    example_inputs: Sequence[Any],
    *,
    mode: str | None = None,
    options: Mapping[str, Any] | None = None,
    name: str | None = None,
) -> Callable[..., Any]:
    """What `torch.compile(model, backend="opweld")` calls for each graph.

    The one option is "report", a `Report` to add to. Inductor's modes change nothing here.
    """
    others = dict(options or {})
    report = others.pop("report", Report(breaks=False))
    if others:
        raise opweld.Error(f"unknown option {next(iter(others))!r}, expected only 'report'")
    if not isinstance(report, Report):
        raise opweld.Error(f"the report is a {type(report).__name__}, expected opweld.torch.Report")
    if _tracing.will_trace_again():
        return graph.forward
    count = len(report._graphs)
    try:
        return _trace_and_compile(graph, example_inputs, report)
    except RestartAnalysis:
        raise
    except Exception as error:
        reason = _describe(error, "tracing")
        calls = [x for x in graph.graph.nodes if x.op.startswith("call_")]
        report._graphs[count:] = [
            GraphReport("untraced", kept=[(_label(x), reason) for x in calls])
        ]
        return graph.forward


_tracing.trace_like_eager_for(backend)
