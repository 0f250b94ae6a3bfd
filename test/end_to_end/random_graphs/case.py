"""A graph as a list of steps. The compiler infers their shapes anew, so sizes can be changed."""

import json
import re
from dataclasses import asdict, dataclass, field

import opweld

from . import OPS
from .arrays import draw_arrays

# If a graph has this size, it leads every result, and no op mixes its rows.
BATCH = "b"
# The size of an op that has nothing to do with the others.
BYSTANDER = "beside"

_FUNCTIONS = {"min": min, "max": max, "floordiv": lambda a, b: a // b if b else 0}


def names_in(size):
    return set(re.findall(r"[a-z]\w*", str(size))) - set(_FUNCTIONS)


@dataclass
class Case:
    """A size is a number, one of the names in `sizes`, or a formula of those."""

    seed: int
    sizes: dict = field(default_factory=dict)
    # The names that become numbers before compiling. The others are run-time sizes.
    fixed: list = field(default_factory=list)
    # Each has a name, a shape and a dtype, and perhaps a distribution (arrays.py).
    inputs: list = field(default_factory=list)
    # Each has an op, operands, attrs and results. An operand is a name, a number or a constant.
    steps: list = field(default_factory=list)
    outputs: list = field(default_factory=list)

    def value(self, size):
        return size if isinstance(size, int) else eval(size, dict(_FUNCTIONS), self.sizes)

    def values(self, shape):
        return [self.value(size) for size in shape]

    def replay(self, parameters=()):
        """`parameters` maps the names of some inputs to arrays, which the module is to hold."""
        replay = Replay(self)
        for entry in self.inputs:
            if (name := entry["name"]) in parameters:
                replay.tensors[name] = replay.graph.parameter(name, parameters[name])
            else:
                replay.add_input(entry)
        for step in self.steps:
            replay.add_step(step)
        replay.graph.output(*(replay.tensors[name] for name in self.outputs))
        return replay

    def description(self):
        return json.dumps(self.replay().graph.to_dict())

    def arrays(self):
        return draw_arrays(self)

    def save(self, path, failure):
        """A description that opweld reads like any other. An extra key has the rest."""
        extra = {"failure": failure, "case": asdict(self)}
        try:
            description = self.replay().graph.to_dict()
        except opweld.Error:
            description = {}
        path.write_text(json.dumps(extra | description) + "\n")

    @classmethod
    def load(cls, path):
        return cls(**json.loads(path.read_text())["case"])


class Replay:
    """The steps so far, as a graph of the Python package."""

    def __init__(self, case):
        self.case, self.tensors = case, {}
        self.graph = opweld.Graph(f"seed_{case.seed}", ops=OPS)

    def _size(self, size):
        """A formula is left for the op to work out."""
        if names_in(size) <= set(self.case.fixed):
            return self.case.value(size)
        return size if size.isidentifier() else None

    def _operand(self, operand):
        if isinstance(operand, dict):
            return self.graph.constant(operand["constant"], operand["dtype"])
        return self.tensors[operand] if isinstance(operand, str) else operand

    def add_input(self, entry):
        shape = list(map(self._size, entry["shape"]))
        self.tensors[entry["name"]] = self.graph.input(entry["name"], shape, entry["dtype"])

    def add_step(self, step):
        """Names the results of a step that has no names for them yet."""
        attrs = dict(step["attrs"])
        if "shape" in attrs:
            attrs["shape"] = list(map(self._size, attrs["shape"]))
        made = self.graph.op(step["op"], *map(self._operand, step["operands"]), **attrs)
        made = made if isinstance(made, tuple) else (made,)
        names = [f"t{len(self.tensors) + k}" for k in range(len(made))]
        self.tensors.update(zip(step.setdefault("results", names), made, strict=True))
