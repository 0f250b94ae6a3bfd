"""Learns which code Dynamo leaves to eager PyTorch, and why.

Dynamo tells a backend nothing of a frame that gives no graph. It has no hook for that either, and
its counters mix all models. So its function that compiles one frame is wrapped here. The wrapper
only observes, and passes on at once a frame whose backend nobody watches.
"""

from __future__ import annotations

import abc
import collections
import contextlib
import dataclasses
import functools
import inspect
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from traceback import FrameSummary
from types import CodeType
from typing import Any
from unittest import mock

import torch
from torch._dynamo import convert_frame, exc, external_utils, utils
from torch._dynamo.symbolic_convert import InstructionTranslator

from opweld.torch._releases import backends_inside

_PYTORCH = Path(torch.__file__).parent
# DistributedDataParallel's own steps break the graph, but hold none of the model's ops.
_BOOKKEEPING = torch.nn.parallel.distributed.__file__, contextlib.__file__

# What to do about a graph break, by a pattern of Dynamo's message. The first match counts.
_ADVICE = {
    r"RNN, GRU, or LSTM": (
        "compile the layers around it, or write the recurrence as a loop over an LSTMCell, "
        "GRUCell or RNNCell"
    ),
    r"Data-dependent branching|generic_jump": (
        "use torch.where or torch.cond in place of the branch"
    ),
    r"Tensor\.item|capture_scalar_outputs": (
        "keep the value in a tensor, or set torch._dynamo.config.capture_scalar_outputs = True"
    ),
    r"Dynamic shape operator": "set torch._dynamo.config.capture_dynamic_output_shape_ops = True",
    r"fused optimizer": "leave out fused=True, as opweld fuses the step itself",
    r"graph_break\(\)|\.disable": "nothing, if that is intended",
    r"": "move that out of the compiled code; TORCH_LOGS=graph_breaks gives Dynamo's hints",
}


@dataclasses.dataclass(frozen=True)
class Break:
    """Code that opweld never saw, because Dynamo runs it in eager."""

    place: str
    effect: str
    cause: str
    advice: str

    def __str__(self) -> str:
        return f"{self.place}: {self.effect}\n  cause   {self.cause}\n  to do   {self.advice}"


def _is_pytorch(filename: str) -> bool:
    return Path(filename).is_relative_to(_PYTORCH)


def _is_module_wrapper(filename: str) -> bool:
    """Dynamo enters one of PyTorch's own modules through a function in this file."""
    return filename == external_utils.__file__


def _name(code: CodeType) -> str:
    """Dynamo continues after a graph break in a function of its own making."""
    if _is_module_wrapper(code.co_filename):
        return "the compiled module"
    return re.sub(r"torch_dynamo_resume_in_(.*?)(_at_\d+)+$", r"the rest of \1", code.co_name)


def _place(stack: Sequence[FrameSummary], code: CodeType) -> str:
    """The innermost line that is the user's, if there is one."""
    lines = [(code.co_filename, code.co_firstlineno), *((x.filename, x.lineno) for x in stack)]
    own = [line for line in lines if not _is_pytorch(line[0]) and line[0] not in _BOOKKEEPING]
    filename, number = (own or lines)[-1]
    return "the compiled module" if _is_module_wrapper(filename) else f"{filename}:{number}"


def _summary(message: str) -> str:
    """The title and the explanation of one of Dynamo's messages, without its hints."""
    if message.startswith("generic_jump"):
        return "Data-dependent branching"
    title = message.strip().partition("\n")[0]
    explanation = re.search(r"Explanation: (.*)", message)
    return f"{title.rstrip('.')}: {explanation[1].strip()}" if explanation else title


def _graph_break(place: str, effect: str, message: str, is_in_own_loop: bool = False) -> Break:
    advice = next(text for pattern, text in _ADVICE.items() if re.search(pattern, message))
    if is_in_own_loop:
        advice += "; or make the loop's body a function, which is then compiled on its own"
    return Break(place, effect, _summary(message), advice)


def _over_limit(code: CodeType, setting: str) -> Break:
    limit = getattr(torch._dynamo.config, setting)
    metrics = utils.get_compilation_metrics()
    reason = (metrics and metrics[-1].recompile_reason) or "unknown"
    reason = re.sub(r"^\d+/\d+: *| +#.*", "", reason.strip().partition("\n")[0])
    advice = "pass dynamic=True for a size that varies and a tensor for a number that varies"
    if not reason or "BACKEND_MATCH" in reason:
        reason = "the other traces have another backend or report"
        advice = "call torch.compiler.reset() between models, or give them one report"
    return Break(
        _place([], code),
        f"{_name(code)} hit the recompile limit, so new cases of it run in eager",
        f"the limit is {limit} for all models that share this code, and no trace fits: {reason}",
        f"{advice}; or raise torch._dynamo.config.{setting}",
    )


class _Frame:
    """What becomes of one frame. Dynamo may trace it several times, and the last one counts."""

    def __init__(self, code: CodeType) -> None:
        self._code = code
        self._refusals = collections.Counter(utils.counters["unimplemented"])
        self._was_traced = False
        self.found: Break | None = None

    def trace(self, tracer: Any, run: Callable[[Any], None]) -> None:
        if tracer.f_code is not self._code:
            return run(tracer)
        self._was_traced, self.found = True, None
        try:
            run(tracer)
        except (exc.Unsupported, exc.UserError, exc.SkipFrame) as error:
            self._skipped(error, tracer)
            raise
        self._compiled(tracer.output.compile_subgraph_reason)

    def _compiled(self, reason: Any) -> None:
        if not reason.graph_break:
            return
        place, message = _place(reason.user_stack, self._code), reason.reason
        if message == "step_unsupported":
            # Dynamo went back to the last line where it could stop, and only counted the cause.
            refusals = utils.counters["unimplemented"] - self._refusals
            effect = f"a graph break, so {_name(self._code)} runs in eager from here on"
            self.found = _graph_break(place, effect, next(reversed(refusals), message))
        elif not ("graph_break()" in message and _is_pytorch(place)):
            # The breaks that PyTorch asks for, as around an optimizer's step, leave out no op.
            self.found = _graph_break(place, "a graph break, so this step runs in eager", message)

    def _skipped(self, error: Exception, tracer: Any) -> None:
        if re.search("no content in function call|No ops traced", str(error)):
            return
        is_in_loop = "graph break in a for/while loop" in str(error)
        cause: Any = error
        if isinstance(error, exc.SkipFrame) and is_in_loop:
            cause = error.__cause__ or "generic_jump"
        stack = getattr(cause, "real_stack", None) or [tracer.frame_summary()]
        effect = f"a graph break{' in a loop' * is_in_loop}, so {_name(self._code)} runs in eager"
        self.found = _graph_break(
            _place(stack, self._code), effect, str(cause), is_in_loop and len(stack) == 1
        )

    def fail(self, error: Exception) -> None:
        setting = re.search(r"\w*recompile_limit", str(error))
        is_refusal = isinstance(error, exc.Unsupported | exc.UserError)
        if is_refusal and setting and not self._was_traced:
            self.found = _over_limit(self._code, setting[0])
        elif not self.found and (is_refusal or torch._dynamo.config.suppress_errors):
            effect = f"Dynamo failed, so {_name(self._code)} was not compiled"
            self.found = _graph_break(_place([], self._code), effect, str(error))


def _options(backend: Any) -> dict[str, Any]:
    """What `torch.compile` was given as `options`."""
    wrappers = [x for x in backends_inside(backend) if isinstance(x, torch._TorchCompileWrapper)]
    return dict(wrappers[0].kwargs.get("options") or {}) if wrappers else {}


class Observer(abc.ABC):
    """It hears of the frames of each `torch.compile` that has it as the "report" in its options."""

    @abc.abstractmethod
    def _add_frame(self, found: Break | None) -> None: ...


@functools.cache
def watch_dynamo() -> None:
    compile_frame: Callable[..., Any] = convert_frame._compile
    signature = inspect.signature(compile_frame)

    @functools.wraps(compile_frame)
    def observed(*args: Any, **kwargs: Any) -> Any:
        given = signature.bind(*args, **kwargs).arguments
        observer = _options(given["compiler_fn"]).get("report")
        if not isinstance(observer, Observer):
            return compile_frame(*args, **kwargs)
        frame, run = _Frame(given["code"]), InstructionTranslator.run
        try:
            # Dynamo holds its compile lock, so no other thread is tracing.
            with mock.patch.object(InstructionTranslator, "run", lambda x: frame.trace(x, run)):
                return compile_frame(*args, **kwargs)
        except Exception as error:
            frame.fail(error)
            raise
        finally:
            # With fullgraph=True, a graph break is an error, and nothing runs in eager.
            found = None if given["one_graph"] else frame.found
            observer._add_frame(None if found and found.place.startswith(_BOOKKEEPING) else found)

    convert_frame._compile = observed
