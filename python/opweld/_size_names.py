"""The names that a description gives to the run-time sizes which its module calls s0, s1, ..."""

from __future__ import annotations

import json
import re
from binascii import unhexlify
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from opweld import _native
from opweld._errors import Error

_SYMBOL = re.compile(r"\bs(\d+)\b")


def _arguments(entry: Any) -> Iterator[Mapping[str, Any]]:  # noqa: ANN401
    if isinstance(entry, list):
        for part in entry:
            yield from _arguments(part)
    elif isinstance(entry, dict) and entry.get("value") is None:
        yield entry


def _axes(declared_shape: str) -> list[str]:
    """A formula is in brackets, and may have commas."""
    text, count = declared_shape[1:-1], 1
    while count:
        text, count = re.subn(r"\([^()]*\)", "?", text)
    return text.split(", ")


def _names_in_mlir(source: bytes) -> dict[int, str]:
    """A builder lists them in an attribute. MLIR escapes a byte as two hex digits."""
    listed = re.search(rb'opweld\.size_names = \[((?:"[^"]*"(?:, )?)*)\]', source)
    names = (
        re.sub(rb"\\([0-9A-F]{2}|\\)", lambda m: unhexlify(m[1].replace(b"\\", b"5C")), name)
        for name in re.findall(rb'"([^"]*)"', listed[1] if listed else b"")
    )
    return {k: name.decode(errors="backslashreplace") for k, name in enumerate(names) if name}


def _given_names(module: _native.Loaded) -> dict[int, str]:
    try:
        entries = _arguments(json.loads(module.source).get("input_desc"))
    except (ValueError, RecursionError):
        return _names_in_mlir(module.source)
    names: dict[int, str] = {}
    for entry, (*_, shape) in zip(entries, module.inputs, strict=False):
        for name, size in zip(entry.get("symbolic_shape") or (), _axes(shape), strict=False):
            if name and (symbol := _SYMBOL.fullmatch(size)):
                names.setdefault(int(symbol[1]), name)
    return names


class SizeNames:
    def __init__(self, module: _native.Loaded) -> None:
        given = _given_names(module) if module.symbol_count else {}
        self.names = tuple(given.get(k, f"s{k}") for k in range(module.symbol_count))

    def with_names(self, declared_shape: str) -> str:
        return _SYMBOL.sub(lambda symbol: self.names[int(symbol[1])], declared_shape)

    def legend(self, text: str) -> str:
        """Such as "where s0 is rows". The text keeps its symbols, as a tensor may be called s0."""
        used = {symbol[0] for symbol in _SYMBOL.finditer(text)}
        pairs = ((f"s{k}", name) for k, name in enumerate(self.names))
        meanings = [f"{symbol} is {name}" for symbol, name in pairs if symbol in used - {name}]
        return f"where {', '.join(meanings)}" if meanings else ""

    def in_order(self, values: Mapping[str, int], others: Sequence[int]) -> list[int]:
        for name in values:
            if name not in self.names:
                known = ", ".join(self.names) or "none"
                raise Error(f"no run-time size is called {name!r}; the module has {known}")
        return [values.get(name, x) for name, x in zip(self.names, others, strict=True)]
