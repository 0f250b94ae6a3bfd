"""Says what a long export is doing: to the logger, and on a terminal in one line."""

from __future__ import annotations

import logging
import sys
import threading
import time
from typing import Self

_log = logging.getLogger("opweld.torch")

# A shorter export shows nothing.
_QUIET_SECONDS = 1.0
_REFRESH_SECONDS = 0.25
_CLEAR_LINE = "\r\x1b[K"


class Progress:
    def __init__(self) -> None:
        self.done = 0
        """Of the steps of the stage."""
        self._stage, self._total = "", 0
        self._start = self._stage_start = time.perf_counter()
        self._has_ended = threading.Event()
        self._stream = sys.stderr
        is_terminal = self._stream is not None and self._stream.isatty()
        self._painter = threading.Thread(target=self._paint) if is_terminal else None

    def begin(self, stage: str, total: int = 0) -> None:
        now = time.perf_counter()
        if self._stage:
            _log.info("export: %s took %.2f s", self._stage, now - self._stage_start)
        self._stage, self._stage_start, self._total, self.done = stage, now, total, 0

    def _paint(self) -> None:
        if self._has_ended.wait(_QUIET_SECONDS):
            return
        while not self._has_ended.is_set():
            count = f" {self.done}/{self._total}" if self._total else ""
            seconds = time.perf_counter() - self._start
            line = f"{_CLEAR_LINE}opweld: {self._stage}{count} ({seconds:.0f} s)"
            print(line, end="", file=self._stream, flush=True)
            self._has_ended.wait(_REFRESH_SECONDS)
        print(_CLEAR_LINE, end="", file=self._stream, flush=True)

    def __enter__(self) -> Self:
        if self._painter:
            self._painter.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.begin("")
        self._has_ended.set()
        if self._painter:
            self._painter.join()
