"""What the tests of fused and quantized ops share."""

import json

import numpy as np
from models import node


def fused(op, inputs, outputs="y", **attrs):
    """A dot stands for a name that is left out."""
    names = [[name.strip(".") for name in text.split()] for text in (inputs, outputs)]
    return node(op, *names, domain="com.microsoft", **attrs)


def schedules(module):
    return [kernel["schedule"] for kernel in json.loads(module.explain("json"))["kernels"]]


def codes(*shape, dtype=np.uint8, seed=0):
    """Over the type's whole range."""
    raw = np.random.default_rng([seed, *shape]).integers(0, 256, shape, np.uint8)
    return raw.view(dtype)


def outputs_of(nodes):
    return [name for x in nodes for name in x.output if name]
