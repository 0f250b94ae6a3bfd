"""Loads a saved model in a fresh process, runs it once, and prints the time and the peak memory."""

import json
import sys
import time
from pathlib import Path

import numpy as np


def main() -> None:
    """The time leaves out imports, and the memory does not."""
    file, inputs, threads = Path(sys.argv[1]), np.load(sys.argv[2]), int(sys.argv[3])
    arrays, workspace = list(inputs.values()), 0
    if file.suffix == ".onnx":
        import onnxruntime

        start = time.perf_counter()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        session = onnxruntime.InferenceSession(file, options, ["CPUExecutionProvider"])
        session.run(None, {x.name: y for x, y in zip(session.get_inputs(), arrays, strict=True)})
        seconds = time.perf_counter() - start
    else:
        import opweld

        start = time.perf_counter()
        module = opweld.load(file, threads)
        module(*arrays)
        seconds = time.perf_counter() - start
        workspace = module.workspace_bytes(*arrays)
    peak = int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) * 1024
    print(json.dumps({"seconds": seconds, "peak": peak, "workspace": workspace}))


if __name__ == "__main__":
    main()
