"""What was fused, and what stayed with PyTorch and why."""

from __future__ import annotations

import collections
import dataclasses
from collections.abc import Iterable

import opweld
from opweld.torch._breaks import Break, Observer, watch_dynamo

_NOT_TRACED = """\
no graph has been compiled yet. If the model has been called, Dynamo did not trace it:
  - A method such as `generate` bypasses `torch.compile(model)`. Use `model.compile(...)`.
  - Dynamo skips generators, and code that it gave up on before, until `torch.compiler.reset()`.
  - TORCHDYNAMO_DISABLE, `torch.compiler.set_stance` or a dispatch mode may have turned it off."""
_NO_OPS = """\
nothing was compiled: Dynamo traced no op on tensors. It skips PyTorch's own modules where eager
code such as DistributedDataParallel calls them, so call those from a module of your own."""


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def _listed(names: Iterable[str]) -> str:
    counts = collections.Counter(names)
    return ", ".join(name if n == 1 else f"{name} ×{n}" for name, n in counts.items())


@dataclasses.dataclass
class GraphReport:
    kind: str
    groups: list[tuple[tuple[str, ...], opweld.Module]] = dataclasses.field(default_factory=list)
    kept: list[tuple[str, str]] = dataclasses.field(default_factory=list)

    def __str__(self) -> str:
        fused = _counted(sum(len(ops) for ops, _ in self.groups), "op")
        modules = _counted(len({module for _, module in self.groups}), "module")
        lines = [
            f"{self.kind}: {fused} in {_counted(len(self.groups), 'group')} from {modules}, "
            f"{_counted(len(self.kept), 'op')} in PyTorch"
        ]
        for ops, count in collections.Counter(ops for ops, _ in self.groups).items():
            lines.append(f"  fused {count:3} ×  {_listed(ops)}")
        for (op, reason), count in collections.Counter(self.kept).items():
            lines.append(f"  kept  {count:3} ×  {op}: {reason}")
        return "\n".join(lines)


class Report(Observer):
    """Collects what becomes of a model's ops, as its graphs are compiled. Print it to see them.

        report = opweld.torch.Report()
        model = torch.compile(model, backend="opweld", options={"report": report})

    Views cost nothing, and are not counted. To learn what never reaches the backend, a report
    wraps a function of Dynamo's, unless `breaks` is false.
    """

    __module__ = "opweld.torch"

    def __init__(self, *, breaks: bool = True) -> None:
        self._graphs: list[GraphReport] = []
        self._breaks: dict[Break, None] = {}
        self._was_traced = False
        if breaks:
            watch_dynamo()

    def __deepcopy__(self, memo: object) -> Report:
        """Hugging Face's `generate` copies its options, and the copy must still fill this one."""
        return self

    def _add_frame(self, found: Break | None) -> None:
        self._was_traced = True
        if found:
            self._breaks[found] = None

    @property
    def fused(self) -> collections.Counter[str]:
        """How many ops of each name, such as "aten.add", run in opweld."""
        return collections.Counter(op for x in self._graphs for ops, _ in x.groups for op in ops)

    @property
    def kept(self) -> collections.Counter[tuple[str, str]]:
        """How many ops of each name and reason run in PyTorch."""
        return collections.Counter(pair for graph in self._graphs for pair in graph.kept)

    @property
    def modules(self) -> list[opweld.Module]:
        """The distinct modules. Their `explain` shows the kernels."""
        return list(dict.fromkeys(module for x in self._graphs for _, module in x.groups))

    @property
    def breaks(self) -> list[Break]:
        """The code that Dynamo runs in eager, with its `place`, `effect`, `cause` and `advice`."""
        return list(self._breaks)

    def __str__(self) -> str:
        graphs = [f"graph {number}, {graph}" for number, graph in enumerate(self._graphs, 1)]
        if not graphs and not self._breaks:
            return _NO_OPS if self._was_traced else _NOT_TRACED
        graphs = graphs or ["nothing was compiled: Dynamo left it all to eager PyTorch"]
        return "\n".join([*graphs, *map(str, self._breaks)])
