"""The `opweld` command, a program inside the package that shares its libraries."""

import os
import signal
import sys
from pathlib import Path

import opweld


def main() -> None:
    # Python ignores these, and the program would inherit that.
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    # The program turns to the package for ONNX and StableHLO.
    os.environ["OPWELD_PYTHON"] = sys.executable
    os.execv(Path(opweld.__path__[0], "bin", "opweld"), ["opweld", *sys.argv[1:]])


if __name__ == "__main__":
    main()
