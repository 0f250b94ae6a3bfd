"""A process that plays one role and is suspended whenever it is not being asked anything.

Suspension keeps one contestant's spinning thread pool off the cores while another is timed.
"""

import argparse
import ctypes
import importlib
import os
import signal
import socket
import subprocess
import sys
import tempfile
import traceback
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

# The role that computes the expected results.
REFERENCE = "reference"

_ROOT = Path(__file__).resolve().parents[2]
_PR_SET_PDEATHSIG = 1

# Serve every size from one heap, never give it back, and back it with huge pages: a freed
# output is then reused by the next call without a page fault.
_MALLOC_TUNABLES = (
    "glibc.malloc.mmap_max=0",
    "glibc.malloc.arena_max=1",
    f"glibc.malloc.trim_threshold={1 << 40}",
    "glibc.malloc.hugetlb=1",
)


class WorkerError(RuntimeError):
    """A request raised an exception in the worker, or the worker died."""


@dataclass(frozen=True)
class Settings:
    """`roles` names the module whose `create(name, settings)` makes the object that is asked."""

    roles: str
    options: argparse.Namespace
    scratch: Path
    keep_heap: bool


def _environment(name: str, settings: Settings) -> dict[str, str]:
    cache = settings.scratch / name
    cache.mkdir(exist_ok=True)
    inherited = {k: v for k, v in os.environ.items() if not k.startswith("OPENBLAS_")}
    if settings.keep_heap:
        inherited["GLIBC_TUNABLES"] = ":".join(_MALLOC_TUNABLES)
    search_path = [str(_ROOT), *filter(None, [os.environ.get("PYTHONPATH")])]
    return inherited | {
        "PYTHONPATH": os.pathsep.join(search_path),
        "OMP_NUM_THREADS": str(settings.options.threads),
        "TMPDIR": str(cache),
        "TORCHINDUCTOR_CACHE_DIR": str(cache / "inductor"),
        "TRITON_CACHE_DIR": str(cache / "triton"),
        "CUDA_CACHE_DISABLE": "1",
        "OPWELD_CACHE": "off",
        "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
        # Without these, ONNX Runtime and OpenVINO report their use over the network.
        "ORT_DISABLE_TELEMETRY": "1",
        "CI": "true",
    }


class Worker:
    """The parent's handle. The process starts on the first request, and again if it dies."""

    def __init__(self, name: str, settings: Settings) -> None:
        self.name = name
        self._settings = settings
        self._process: subprocess.Popen[bytes] | None = None

    def request(self, method: str, *arguments: object) -> Any:  # noqa: ANN401
        process = self._process or self._start()
        process.send_signal(signal.SIGCONT)
        try:
            self._connection.send((method, arguments))
            succeeded, value = self._connection.recv()
        except (EOFError, ConnectionError) as error:
            self.close()
            raise WorkerError(f"the process ended with status {process.returncode}") from error
        process.send_signal(signal.SIGSTOP)
        if not succeeded:
            raise WorkerError(value)
        return value

    def close(self) -> None:
        if self._process is not None:
            self._connection.close()
            self._process.kill()
            self._process.wait()
            self._process = None

    def _start(self) -> subprocess.Popen[bytes]:
        ours, theirs = socket.socketpair()
        with theirs:
            self._process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, str(theirs.fileno())],
                env=_environment(self.name, self._settings),
                pass_fds=[theirs.fileno()],
                stdout=sys.stderr,
            )
        self._connection = Connection(ours.detach())
        self._connection.send((self.name, self._settings))
        return self._process


@contextmanager
def workers_for(
    roles: str, names: Sequence[str], options: argparse.Namespace, keep_heap: bool = True
) -> Iterator[list[Worker]]:
    """Workers with empty caches, and a scratch folder that they share."""
    with tempfile.TemporaryDirectory(prefix="opweld-bench-") as scratch, ExitStack() as stack:
        settings = Settings(roles, options, Path(scratch), keep_heap)
        yield [stack.enter_context(closing(Worker(name, settings))) for name in names]


def _serve(connection: "Connection[Any, Any]") -> None:
    # A suspended process would not notice by itself that its parent is gone.
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    name, settings = connection.recv()
    role = importlib.import_module(settings.roles).create(name, settings)
    while True:
        method, arguments = connection.recv()
        try:
            reply = (True, getattr(role, method)(*arguments))
        except Exception:
            reply = (False, traceback.format_exc())
        connection.send(reply)


if __name__ == "__main__":
    _serve(Connection(int(sys.argv[1])))
