"""Times a whole `opweld compile` of a case, beside that of the example `add_layernorm`."""

import json
from functools import partial
from pathlib import Path

from benchmarks.harness.command import compile_cold
from benchmarks.harness.interleaved import time_in_process
from benchmarks.harness.results import OPWELD, Result
from benchmarks.products.case import Case

_EXAMPLE = Path(__file__).parents[2] / "examples/add_layernorm.json"


def measure(case: Case, rounds: int, command: Path, scratch: Path, run_time_sizes: bool) -> Result:
    graph = scratch / "graph.json"
    graph.write_text(json.dumps(case.graph(run_time_sizes).to_dict()))
    calls = {
        name: partial(compile_cold, command, path, "cpu", scratch / "module.weld")
        for name, path in {_EXAMPLE.stem: _EXAMPLE, OPWELD: graph}.items()
    }
    result = time_in_process(case.name, calls, rounds, {})
    if ratio := result.ratio(OPWELD, _EXAMPLE.stem):
        result.facts[f"÷ {_EXAMPLE.stem}, for each product"] = ratio / case.products
    return result
