"""Builds the C programs that measure the machine's limits."""

import ctypes
import os
import subprocess
from pathlib import Path


def load_c(source: Path, scratch: Path, *flags: str) -> ctypes.CDLL:
    library = scratch / f"{source.stem}.so"
    compiler = [os.environ.get("CC", "cc"), "-march=native", "-shared", "-fPIC", *flags]
    subprocess.run([*compiler, source, "-o", library], check=True)
    return ctypes.CDLL(str(library))
