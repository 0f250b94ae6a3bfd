"""Turns what a caller has for a graph, and the options, into what the compiler takes."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

from opweld import _interrupts, _native
from opweld._errors import Error
from opweld._float_mode import in_default_float_mode

FilePath: TypeAlias = str | os.PathLike[str]
Text: TypeAlias = FilePath | bytes
# The name that starts the errors, and the content.
Named: TypeAlias = tuple[bytes, bytes]

# In the order of opweld_target.
TARGETS = ("cpu", "cuda", "cuda-sim")


def encode_path(path: FilePath) -> bytes:
    if not isinstance(path, str | os.PathLike):
        raise Error(f"expected a path, but found {type(path).__name__}")
    encoded = os.fsencode(path)
    if b"\0" in encoded:
        raise Error(f"{os.fspath(path)!r}: a path cannot have a null character")
    return encoded


def read_file(path: FilePath) -> Named:
    name = encode_path(path)
    try:
        return name, Path(os.fsdecode(name)).read_bytes()
    except OSError as error:
        raise Error(f"{os.fsdecode(name)}: cannot be read: {error.strerror}") from None


@in_default_float_mode
def to_json(value: object) -> bytes:
    def plain(item: object) -> object:
        if isinstance(item, Mapping):
            return dict(item)
        if hasattr(item, "tolist"):
            return item.tolist()
        raise TypeError(f"JSON has no form for {type(item).__name__}")

    try:
        return json.dumps(value, default=plain).encode()
    except (TypeError, ValueError, RecursionError) as error:
        raise Error(f"the description is no JSON: {error}") from None


def from_text(text: str) -> Named:
    return b"", text.encode(errors="surrogatepass")


def read(source: Text | Mapping[str, Any]) -> Named:
    """A string is the text itself if it has a brace or a line break, and names no file."""
    if isinstance(source, Mapping):
        return b"", to_json(source)
    if isinstance(source, bytes | bytearray | memoryview):
        return b"", bytes(source)
    if not isinstance(source, str | os.PathLike):
        raise Error(f"expected a path, text, dict or Graph, but found {type(source).__name__}")
    # Path.exists raises an error for a name that is too long.
    exists = os.path.exists  # noqa: PTH110
    if isinstance(source, str) and ("{" in source or "\n" in source) and not exists(source):
        return from_text(source)
    return read_file(source)


def is_onnx(source: object) -> bool:
    if isinstance(source, bytes | bytearray | memoryview):
        # A model starts with the key of its IR version, which is a backspace in any text.
        return bytes(source[:1]) == b"\x08"
    if isinstance(source, str | os.PathLike):
        name = os.fsdecode(source)
        return name.lower().endswith(".onnx") and "\n" not in name
    return isinstance(source, getattr(sys.modules.get("onnx"), "ModelProto", ()))


def read_onnx(source: Any) -> _native.Graph:  # noqa: ANN401
    from opweld.onnx._translation import graph_of  # noqa: PLC0415

    return graph_of(source)


def read_all(sources: Text | Sequence[Text]) -> list[Named]:
    listed: Sequence[Any] = sources if isinstance(sources, list | tuple) else [sources]
    return [read(source) for source in listed]


def options(
    target: str = "cpu",
    arch: str | Sequence[str] | None = None,
    fuse: bool = True,
    ops: Sequence[Named] = (),
    cache: FilePath | bool = True,
) -> _native.Options:
    if target not in TARGETS:
        raise Error(f"the target is {target!r}, expected one of {', '.join(TARGETS)}")
    archs = [] if arch is None else [arch] if isinstance(arch, str) else arch
    if not isinstance(archs, Sequence) or not all(
        isinstance(name, str) and name.isprintable() for name in archs
    ):
        raise Error(f"arch is {arch!r}, expected a name such as 'x86-64-v3', or a list of names")
    folder = None if cache is True else b"off" if cache is False else encode_path(cache)
    return _native.Options(TARGETS.index(target), archs, bool(fuse), ops, folder, _interrupts.poll)
