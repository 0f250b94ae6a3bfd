"""Reads ONNX or StableHLO for the `opweld` program: python -m opweld._translate DOOR NAME [PATH]

It prints the graph in a form that the program reads, or else the error. Without a path, the model
comes from standard input. NAME is what errors call it.
"""

import importlib
import sys
from pathlib import Path

import opweld

# As in tools/opweld/FrontDoors.cpp.
_INVALID, _UNSUPPORTED = 3, 4
_READERS = {"onnx": "opweld.onnx._translation", "jax": "opweld.jax._compile"}


def main(door: str, name: str, path: str | None = None) -> int:
    source = sys.stdin.buffer.read() if path is None else Path(path)
    try:
        output, status = importlib.import_module(_READERS[door]).graph_of(source).source, 0
    except opweld.Error as error:
        message = str(error) if str(error).startswith(name) else f"{name}: {error}"
        output = message.encode(errors="surrogateescape")
        status = _UNSUPPORTED if isinstance(error, opweld.UnsupportedError) else _INVALID
    sys.stdout.buffer.write(output)
    return status


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
