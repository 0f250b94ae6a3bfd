"""Makes a failing case smaller for as long as it breaks the same promise."""

import copy
import dataclasses

import opweld

from .case import BATCH, names_in
from .draft import is_formula

SMALLER_SIZES = [1, 2, 3, 8, 17, 33, 65, 130, 257, 1025, 4100]


def _operands(step):
    return [x for x in step["operands"] if isinstance(x, str)]


def _without_step(case, number, renamed=None):
    """`renamed` gives other tensors for the step's results."""
    case = copy.deepcopy(case)
    del case.steps[number]

    def rename(names):
        return [(renamed or {}).get(x, x) if isinstance(x, str) else x for x in names]

    for step in case.steps:
        step["operands"] = rename(step["operands"])
    case.outputs = rename(case.outputs)
    return case


def _fewer_outputs(case, tensors):
    if len(case.outputs) > 1:
        for k in range(len(case.outputs)):
            yield dataclasses.replace(case, outputs=case.outputs[:k] + case.outputs[k + 1 :])


def _first_steps(case, tensors):
    """The graph ends early. Or it keeps all steps, and stops giving an input as its output."""
    gives_input = any(entry["name"] in case.outputs for entry in case.inputs)
    for count in range(1, len(case.steps) + gives_input):
        steps = case.steps[:count]
        yield dataclasses.replace(case, steps=steps, outputs=steps[-1]["results"])


def _fewer_steps(case, tensors):
    """A step goes, and an operand or a new input stands for its result. The last go first."""
    for number, step in reversed(list(enumerate(case.steps))):
        used = {x for later in case.steps for x in _operands(later)} | set(case.outputs)
        results = [name for name in step["results"] if name in used]
        if not results:
            yield _without_step(case, number)
            continue
        for operand in dict.fromkeys(_operands(step)):
            if BATCH not in case.sizes or BATCH in names_in(tensors[operand].shape):
                yield _without_step(case, number, dict.fromkeys(results, operand))
        if not any(is_formula(size) for name in results for size in tensors[name].shape):
            smaller = _without_step(case, number)
            for name in results:
                shape, dtype = list(tensors[name].shape), tensors[name].dtype
                smaller.inputs.append({"name": name, "shape": shape, "dtype": dtype})
            yield smaller


def _fewer_inputs(case, tensors):
    used = {x for step in case.steps for x in _operands(step)} | set(case.outputs)
    for entry in case.inputs:
        if entry["name"] not in used:
            yield dataclasses.replace(case, inputs=[x for x in case.inputs if x is not entry])


def _resized(case, resize):
    case = copy.deepcopy(case)
    for owner in case.inputs + [step["attrs"] for step in case.steps]:
        if "shape" in owner:
            owner["shape"] = [resize(n) if isinstance(n, int) else n for n in owner["shape"]]
    return case


def _smaller_sizes(case, tensors):
    """A fixed size changes wherever it stands, and if need be wherever it is a factor."""
    for name, size in case.sizes.items():
        for smaller in (n for n in SMALLER_SIZES if n < size):
            yield dataclasses.replace(case, sizes=case.sizes | {name: smaller})
    sizes = {n for entry in case.inputs for n in entry["shape"] if isinstance(n, int)}
    for size in sorted(sizes, reverse=True):
        for smaller in (n for n in SMALLER_SIZES if n < size):
            equal = _resized(case, lambda n, a=size, b=smaller: b if n == a else n)
            yield equal
            scaled = _resized(case, lambda n, a=size, b=smaller: n // a * b if n % a == 0 else n)
            if scaled != equal:
                yield scaled


CHANGES = [_first_steps, _smaller_sizes, _fewer_outputs, _fewer_steps, _fewer_inputs]


def _tensors_of(case):
    """With every name of a size kept. None if the case is no graph."""
    try:
        case.replay()
        return dataclasses.replace(case, fixed=[]).replay().tensors
    except opweld.Error:
        return None


def shrink(case, verdict, judge):
    """The smallest case that was found, and its verdict."""

    def kind(verdict):
        return verdict and (verdict.promise, "crashed" in verdict.message)

    changed = True
    while changed and _tensors_of(case):
        changed = False
        for candidates in CHANGES:
            # After a success, it goes on where it was, so that a round is not quadratic.
            tried = 0
            while tried < len(pending := list(candidates(case, _tensors_of(case)))):
                for smaller in pending[tried:]:
                    found = _tensors_of(smaller) and judge(smaller, [verdict.target])
                    if kind(found) == kind(verdict):
                        case, verdict, changed = smaller, found, True
                        break
                    tried += 1
    return case, verdict
