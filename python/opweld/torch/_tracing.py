"""Makes PyTorch trace a program as eager runs it.

On the way to a backend, Dynamo and AOTAutograd replace some ops by formulas of their own, and guess
each result's strides. Where that changes a result, the backend is too late to mend it. So those
parts of PyTorch are set aside while it traces for opweld, and only then.
"""

from __future__ import annotations

import contextlib
import functools
import itertools
import threading
from collections.abc import Callable, Iterator
from typing import Any
from unittest import mock

from torch._dynamo.convert_frame import compile_lock
from torch._dynamo.exc import UnspecializeRestartAnalysis
from torch._dynamo.symbolic_convert import InstructionTranslator
from torch._subclasses.fake_tensor import FakeTensorMode

from opweld.torch import _draws, _splits, _updates
from opweld.torch._formulas import FAKE_GRADIENTS, FORMULAS, traced_as
from opweld.torch._releases import backends_inside
from opweld.torch._strides import with_eager_strides


class _ThisThread(threading.local):
    is_tracing = False
    is_inside_op = False
    # What Dynamo is tracing for without the corrections, and the last such to have called opweld.
    other_backend: object = None
    wrapper: object = None


_thread = _ThisThread()


def _correcting_strides(dispatch: Callable[..., Any]) -> Callable[..., Any]:
    def corrected(mode: Any, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        # What an op's model does inside goes into a cache that all backends share.
        if _thread.is_inside_op or not _thread.is_tracing:
            return dispatch(mode, op, types, args, kwargs)
        _thread.is_inside_op = True
        try:
            if op in FAKE_GRADIENTS:
                traced = args[0].new_empty(FAKE_GRADIENTS[op](*args))
            else:
                traced = dispatch(mode, op, types, args, kwargs)
            return with_eager_strides(op, args, kwargs, traced)
        finally:
            _thread.is_inside_op = False

    return corrected


def _changes() -> Iterator[contextlib.AbstractContextManager[Any]]:
    yield mock.patch.object(_thread, "is_tracing", True)
    yield mock.patch.object(
        FakeTensorMode, "dispatch", _correcting_strides(FakeTensorMode.dispatch)
    )
    yield _draws.never_dead()
    yield _updates.keep_layouts()
    yield from itertools.starmap(traced_as, FORMULAS.items())
    yield from _splits.undo_splits()


@contextlib.contextmanager
def like_eager() -> Iterator[None]:
    # The lock keeps Dynamo from tracing for another backend meanwhile.
    with compile_lock, contextlib.ExitStack() as stack:
        for change in () if _thread.is_tracing else _changes():
            stack.enter_context(change)
        yield


def will_trace_again() -> bool:
    """Whether the graph came through a user's function, which hid that it is for opweld."""
    if _thread.other_backend is not None:
        _thread.wrapper = _thread.other_backend
    return _thread.other_backend is not None


def trace_like_eager_for(backend: Callable[..., Any]) -> None:
    """Dynamo has no hook for a backend before it traces, so its translator is wrapped."""
    run = InstructionTranslator.run

    @functools.wraps(run)
    def translate(translator: InstructionTranslator) -> None:
        given = translator.output.compiler_fn
        is_ours = given is _thread.wrapper or backend in backends_inside(given)
        with (
            mock.patch.object(_thread, "other_backend", None if is_ours else given),
            like_eager() if is_ours else contextlib.nullcontext(),
        ):
            run(translator)
        if not is_ours and given is _thread.wrapper:
            # This kind of restart also forgets the choices of the first attempt.
            raise UnspecializeRestartAnalysis

    InstructionTranslator.run = translate  # type: ignore[method-assign, assignment]
