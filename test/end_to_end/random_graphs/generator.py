"""Draws the graph of a seed."""

import contextlib
import math

import opweld

from . import composites, primitives, products, windows
from .attention import attention, many_queries, queries
from .case import BATCH, BYSTANDER
from .draft import SCALES, Draft, Unsuitable, Value

PRODUCTS = {products.matrix_product: 6, attention: 2, **products.LAYERS}
STEPS = primitives.STEPS | composites.STEPS | dict.fromkeys(PRODUCTS, 0.15)
STEPS |= {products.matrix_product: 2, windows.convolution: 2, windows.pooling: 0.5}

# The share of graphs that start with a product, on operands that are drawn to suit it.
PRODUCT_SHARE = 1 / 7
# Their `limit` and `work`, and the share of them.
PRODUCT_SCALES = {(5_000, 100_000): 25, (40_000, 1_000_000): 40, (100_000, 8_000_000): 28}
PRODUCT_SCALES |= {(250_000, 50_000_000): 7}
# What makes the first operand, the steps that may take it, and the share of graphs.
OPENINGS = [
    (products.matrix, {products.matrix_product: 1}, 20),
    (products.deep_matrix, {products.matrix_product: 8, **products.LAYERS}, 13),
    (products.long_rows, {products.matrix_product: 1}, 5),
    (products.matrix, products.LAYERS, 17),
    (queries, {attention: 1}, 14),
    (many_queries, {attention: 1}, 8),
    (windows.image, windows.STEPS, 23),
]
# The steps that most often follow a product.
EPILOGUES = {primitives.binary: 6, composites.activation: 4, primitives.cast: 2}
EPILOGUES |= {products.several_results: 2, products.accumulate: 2, primitives.assign: 3}
EPILOGUES |= {primitives.transpose: 1.5, primitives.reshape: 1, primitives.strided_slice: 1}
EPILOGUES |= {primitives.reduce: 2, primitives.centre: 1, composites.softmax: 1}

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


def _attempt(draft, make):
    """Whether `make` added a step. If it fails, it leaves no trace in the case."""
    case = draft.case
    inputs, steps, sizes = len(case.inputs), len(case.steps), dict(case.sizes)
    with contextlib.suppress(Unsuitable, opweld.Error):
        made = make()
        draft.values += [made] if isinstance(made, Value) else made
        return len(case.steps) > steps
    case.sizes = sizes
    if (inputs, steps) != (len(case.inputs), len(case.steps)):
        del case.inputs[inputs:], draft.arguments[inputs:], case.steps[steps:]
        draft.replay = case.replay()
    return False


def _add_step(draft, kinds):
    def make():
        x = draft.pick(draft.values[-2:] if draft.chance(0.7) else draft.values)
        return draft.weighted(kinds)(draft, x if x.rank else draft.op("Reshape", x, shape=[1]))

    while not _attempt(draft, make):
        pass


def _add_any_steps(draft, most_steps):
    draft.values.append(draft.any_input())
    most = 3 if draft.limit == max(SCALES) else most_steps * (3 if draft.chance(0.025) else 1)
    kinds = _kinds_of_step(draft)
    for _ in range(draft.random.randint(2, most)):
        _add_step(draft, kinds)


def _add_products(draft, most_steps):
    scale = draft.weighted(PRODUCT_SCALES)
    ((first, kinds, _),) = draft.random.choices(OPENINGS, [share for *_, share in OPENINGS])

    def make():
        draft.limit, draft.work = scale
        return draft.weighted(kinds)(draft, first(draft))

    while not _attempt(draft, make):
        pass
    chained = kinds if kinds is windows.STEPS else PRODUCTS
    for _ in range(draft.random.randint(0, most_steps // 2)):
        # A binary op suits any value, so that the search ends.
        _add_step(draft, draft.pick([EPILOGUES] * 4 + [chained | {primitives.binary: 0.1}, STEPS]))


def _add_bystander(draft):
    """Code is tuned to all that a launch moves, so this op changes the small kernels beside it.

    Its run-time size gives them long vectors and prefetches, and a large one makes them stream.
    """
    case = draft.case
    rows = [BATCH] * draft.has_batch
    elements = STREAMING_ELEMENTS if draft.chance(0.04) else 2
    case.sizes[BYSTANDER] = math.ceil(elements / draft.elements(rows))
    case.inputs.append({"name": "bystander", "shape": [*rows, BYSTANDER], "dtype": "int64"})
    case.steps.append({"op": "Neg", "operands": ["bystander"], "attrs": {}, "results": ["negated"]})
    case.outputs.append("negated")


def generate(seed, most_steps=MAX_STEPS, only_products=False):
    draft = Draft(seed)
    case = draft.case
    has_products = draft.chance(PRODUCT_SHARE) or only_products
    (_add_products if has_products else _add_any_steps)(draft, most_steps)
    read = {name for step in case.steps for name in step["operands"] if isinstance(name, str)}
    names = [x.name for x in draft.values]
    unread = [
        name for name in names[not has_products : -1] if name not in read and draft.chance(0.8)
    ]
    case.outputs = [names[-1], *unread, *draft.random.choices(names, k=draft.pick([0, 0, 1, 2]))]
    if draft.has_batch and draft.chance(0.6):
        case.fixed = [BATCH]
    if set(case.sizes) <= set(case.fixed) and draft.chance(0.4):
        _add_bystander(draft)
    return case
