"""Draws the graph of a seed."""

import contextlib
import math

import opweld

from . import composites, primitives
from .case import BATCH
from .draft import SCALES, Draft, Unsuitable, Value

STEPS = primitives.STEPS | composites.STEPS
# For most graphs. One in 40 gets three times as many, and the largest tensors get only a few.
MAX_STEPS = 5
# Of int64, read and written: just over the 20 MiB from which a launch streams its stores.
STREAMING_ELEMENTS = 1_320_000


def _kinds_of_step(draft):
    """Some graphs keep to a few kinds, so that rare ones meet each other and themselves."""
    if draft.chance(0.6):
        return STEPS
    few = dict.fromkeys(draft.random.sample(list(STEPS), 3), 3)
    return {primitives.binary: 1, primitives.reshape: 0.5, primitives.transpose: 0.5} | few


def _add_step(draft, kinds):
    """A step that fails leaves no trace in the case."""
    case = draft.case
    (step,) = draft.random.choices(list(kinds), kinds.values())
    x = draft.pick(draft.values[-2:] if draft.chance(0.7) else draft.values)
    inputs, steps = len(case.inputs), len(case.steps)
    with contextlib.suppress(Unsuitable, opweld.Error):
        made = step(draft, x if x.rank else draft.op("Reshape", x, shape=[1]))
        draft.values += [made] if isinstance(made, Value) else made
        return len(case.steps) > steps
    if (inputs, steps) != (len(case.inputs), len(case.steps)):
        del case.inputs[inputs:], draft.arguments[inputs:], case.steps[steps:]
        draft.replay = case.replay()
    return False


def _add_bystander(draft):
    """Code is tuned to all that a launch moves, so this op changes the small kernels beside it.

    Its run-time size gives them long vectors and prefetches, and a large one makes them stream.
    """
    case = draft.case
    rows = [BATCH] * draft.has_batch
    elements = STREAMING_ELEMENTS if draft.chance(0.04) else 2
    case.sizes["beside"] = math.ceil(elements / draft.elements(rows))
    case.inputs.append({"name": "bystander", "shape": [*rows, "beside"], "dtype": "int64"})
    case.steps.append({"op": "Neg", "operands": ["bystander"], "attrs": {}, "results": ["negated"]})
    case.outputs.append("negated")


def generate(seed, most_steps=MAX_STEPS):
    draft = Draft(seed)
    case = draft.case
    most = 3 if draft.limit == max(SCALES) else most_steps * (3 if draft.chance(0.025) else 1)
    kinds = _kinds_of_step(draft)
    for _ in range(draft.random.randint(2, most)):
        while not _add_step(draft, kinds):
            pass
    read = {name for step in case.steps for name in step["operands"] if isinstance(name, str)}
    names = [x.name for x in draft.values]
    unread = [name for name in names[1:-1] if name not in read and draft.chance(0.8)]
    case.outputs = [names[-1], *unread, *draft.random.choices(names, k=draft.pick([0, 0, 1, 2]))]
    if draft.has_batch and draft.chance(0.6):
        case.fixed = [BATCH]
    if set(case.sizes) <= set(case.fixed) and draft.chance(0.4):
        _add_bystander(draft)
    return case
