"""From an exported program to a graph for the compiler."""

from __future__ import annotations

from typing import Any

from torch._guards import detect_fake_mode
from torch._subclasses.fake_tensor import FakeTensorMode
from torch.export import ExportedProgram
from torch.fx.experimental.symbolic_shapes import ShapeEnv

import opweld
from opweld import _native
from opweld.torch._decompositions import tensors_in
from opweld.torch._export._conditions import Conditions
from opweld.torch._export._interpreter import Interpreter
from opweld.torch._export._module_builder import ModuleBuilder
from opweld.torch._export._progress import Progress
from opweld.torch._export._signature import Signature
from opweld.torch._export._small_sizes import exclude_wrong_small_sizes, refuse_state
from opweld.torch._export._steps import eager_formulas
from opweld.torch._export._trace import Trace
from opweld.torch._sizes import UnsupportedError


def _fake_mode(program: ExportedProgram) -> Any:
    values = (node.meta.get("val") for node in reversed(program.graph.nodes))
    modes = (detect_fake_mode(tensors_in(x)[:1]) for x in values)
    return next(filter(None, modes), None) or FakeTensorMode(shape_env=ShapeEnv())


def translate(trace: Trace, progress: Progress) -> _native.Graph:
    program, model = trace.program, trace.model
    fake_mode = _fake_mode(program)
    builder = ModuleBuilder("model" if model is None else type(model).__name__)
    conditions = Conditions(program, fake_mode.shape_env, builder)
    signature = Signature(program, builder, conditions, trace.replaced)
    try:
        with eager_formulas():
            interpreter = Interpreter(builder, conditions, fake_mode, progress)
            results = interpreter.run(program.graph_module, signature.declare_arguments())
        builder.origin = builder.place = ""
        conditions.require_ranges_and_guards(signature.traced_inputs(), trace.branches)
        refuse_state(signature, trace, conditions)
        if conditions.sizes:
            progress.begin("trying sizes of 1")
            exclude_wrong_small_sizes(signature, trace, conditions)
        return signature.finish(results)
    except UnsupportedError as error:
        raise opweld.UnsupportedError(f"the model cannot be exported: {error}") from None
