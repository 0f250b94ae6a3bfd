"""Runs the parts that `opweld split` answers with, as a framework would."""

import json

from harness import Results, opweld, run


def split(text, *flags):
    return json.loads(opweld("split", text, *flags))


def passed_names(description):
    groups = description.get("input_desc") or []
    return [x["tensor_name"] for group in groups for x in group if "value" not in x]


def run_parts(text, answer, inputs):
    """Gives what `run(text, inputs)` does. The parts share their tensors by name."""
    whole = json.loads(text)
    names = passed_names(whole)
    values, updated = dict(zip(names, inputs, strict=True)), set()
    for part in answer["graph_desc"]:
        needed = passed_names(part)
        results = run(json.dumps(part), [values[name] for name in needed])
        for entry, array in zip(part["output_desc"], results.outputs, strict=True):
            values[entry["tensor_name"]] = array
        for position, array in results.updated.items():
            values[needed[position]] = array
            updated.add(needed[position])
    outputs = [values[x["tensor_name"]] for x in whole["output_desc"]]
    return Results(outputs, {k: values[name] for k, name in enumerate(names) if name in updated})
