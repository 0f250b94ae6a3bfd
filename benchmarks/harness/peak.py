"""Work that runs at the machine's limits, by peak.c."""

import ctypes
from pathlib import Path

from benchmarks.harness.native import load_c


class Peak:
    def __init__(self, scratch: Path, threads: int) -> None:
        self._library = load_c(Path(__file__).with_suffix(".c"), scratch, "-O2", "-fopenmp")
        self._library.multiply.restype = self._library.read_all.restype = ctypes.c_double
        self._threads = threads

    def multiply(self, steps: int, is_bfloat16: bool = False) -> float:
        """Returns the floating-point operations that it did."""
        return float(self._library.multiply(ctypes.c_int64(steps), is_bfloat16, self._threads))

    def read(self, address: int, size: int) -> float:
        """Returns the bytes that it read. `address` starts a cache line."""
        span = ctypes.c_void_p(address), ctypes.c_int64(size)
        return float(self._library.read_all(*span, self._threads))
