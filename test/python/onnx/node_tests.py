"""Runs ONNX's node tests: `node_tests.py [PATTERN]` lists those that fail or are refused."""

import collections
import functools
import re
import sys
import time
import warnings

import onnx
from onnx.backend.test.loader import load_model_tests
from onnx.backend.test.runner import Runner

import opweld
from opweld.onnx import Backend

# A test must not come to be refused unnoticed.
LEAST_SHARE = 0.85


@functools.cache
def cases():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return load_model_tests(kind="node")


def arrays(items):
    return [onnx.numpy_helper.to_array(x) if isinstance(x, onnx.TensorProto) else x for x in items]


def outcome(case):
    """Whether it passed, was refused or failed, and why."""
    try:
        prepared = Backend.prepare(case.model)
        for inputs, outputs in case.data_sets:
            results = prepared.run(arrays(inputs))
            Runner.assert_similar_outputs(arrays(outputs), results, case.rtol, case.atol)
    except opweld.UnsupportedError as error:
        return "refused", str(error).removeprefix(f"{case.model.graph.name}: ")
    except Exception as error:
        return "failed", f"{type(error).__name__}: {error}"
    return "passed", ""


def main(pattern=""):
    chosen = [case for case in cases() if re.search(pattern, case.name)]
    counts, start = collections.Counter(), time.process_time()
    for case in chosen:
        result, reason = outcome(case)
        counts[result] += 1
        if result != "passed":
            print(result, case.name, " ".join(reason.split())[:300], flush=True)
    summary = ", ".join(f"{counts[x]} {x}" for x in ("passed", "refused", "failed"))
    print(f"{summary} of {len(chosen)}, in {time.process_time() - start:.0f} s of CPU")
    is_too_few = not pattern and counts["passed"] < LEAST_SHARE * len(chosen)
    return int(counts["failed"] > 0 or is_too_few)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
