"""Copies of arrays that a `Graph` keeps, so that it can take its steps again."""

from __future__ import annotations

import contextlib
import mmap
import os
import tempfile
import weakref
from collections.abc import Callable
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from opweld import _arrays
from opweld._errors import Error

_LARGE_BYTES = 1 << 20


def elements_of(array: object) -> tuple[str, tuple[int, ...], NDArray[np.uint8]]:
    """The type, shape and row-major bytes of a host array. They may be the array's own memory."""
    if getattr(array, "requires_grad", False):
        array = array.detach()  # type: ignore[attr-defined]
    view = _arrays.Host(array).view(array)
    plain = view.array.astype(view.array.dtype.newbyteorder("="), order="C", copy=False)
    return view.dtype, view.shape, plain.reshape(-1).view(np.uint8)


class Stored:
    """Bytes in a file. They are pickled as `bytes`."""

    def __init__(self, owner: Snapshots, file: IO[bytes], offset: int, size: int) -> None:
        self._owner, self._file, self._offset, self._size = owner, file, offset, size

    def open(self) -> NDArray[np.uint8]:
        try:
            pages = mmap.mmap(
                self._file.fileno(), self._size, access=mmap.ACCESS_READ, offset=self._offset
            )
        except OSError as error:
            raise Error(f"cannot map an array's copy: {error.strerror}") from None
        return np.frombuffer(pages, np.uint8)

    def __reduce__(self) -> tuple[Callable[..., bytes], tuple[bytes]]:
        return bytes, (self.open().tobytes(),)


class Snapshots:
    """Large ones lie in a file without a name, and so take none of the process's memory."""

    def __init__(self) -> None:
        self._file: IO[bytes] | None = None
        self._process = os.getpid()

    def take(self, data: NDArray[np.uint8]) -> bytes | Stored:
        if data.size >= _LARGE_BYTES and self._process == os.getpid():
            with contextlib.suppress(OSError):
                return self._store(data)
        return data.tobytes()

    def _store(self, data: NDArray[np.uint8]) -> Stored:
        if self._file is None:
            self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
            weakref.finalize(self, self._file.close)
        end = os.fstat(self._file.fileno()).st_size
        offset, written = end + -end % mmap.ALLOCATIONGRANULARITY, 0
        while written < data.size:
            written += os.pwrite(self._file.fileno(), data[written:].data, offset + written)
        return Stored(self, self._file, offset, data.size)

    def __reduce__(self) -> tuple[type[Snapshots], tuple[Any, ...]]:
        return Snapshots, ()
