"""Gathers all that opweld cannot do in a model, so that its user learns of it at once."""

from __future__ import annotations

from opweld._errors import UnsupportedError


class Refusals:
    def __init__(self, model: str) -> None:
        self._model = model
        self._places: dict[str, dict[str, None]] = {}

    def __bool__(self) -> bool:
        return bool(self._places)

    def add(self, place: str, reason: str) -> None:
        self._places.setdefault(reason, {})[place] = None

    def raise_any(self) -> None:
        """The message has each reason once, with all its places under it."""
        if not self._places:
            return
        count = sum(map(len, self._places.values()))
        lines = [f"{self._model}: {count} parts are unsupported:"]
        for reason, places in self._places.items():
            if count == 1:
                raise UnsupportedError(f"{self._model}: {next(iter(places))}: {reason}")
            lines += [f"  {reason}", *(f"    at {place}" for place in places)]
        raise UnsupportedError("\n".join(lines))
