"""Passes Ctrl-C on to compiles in worker threads, since Python raises it only in the main one."""

import concurrent.futures
import os
import threading
from collections.abc import Callable, Iterable
from typing import TypeVar

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


class _Worker(threading.local):
    is_unwanted: threading.Event | None = None


_worker = _Worker()


def poll() -> None:
    """The extension calls this during a long compile, which an exception then ends."""
    if _worker.is_unwanted and _worker.is_unwanted.is_set():
        raise concurrent.futures.CancelledError


def map_in_threads(function: Callable[[_Item], _Result], items: Iterable[_Item]) -> list[_Result]:
    """With a thread for each CPU. An exception ends the compiles that are under way."""
    is_unwanted = threading.Event()

    def start_worker() -> None:
        _worker.is_unwanted = is_unwanted

    cpus = len(os.sched_getaffinity(0))
    pool = concurrent.futures.ThreadPoolExecutor(cpus, initializer=start_worker)
    try:
        return list(pool.map(function, items))
    finally:
        is_unwanted.set()
        pool.shutdown(cancel_futures=True)
