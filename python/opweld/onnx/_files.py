"""Reads a model's file, and the files of its external data. Weights are mapped, not copied."""

from __future__ import annotations

import dataclasses
import mmap
import os
import stat
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import TypeAlias

import onnx
from google.protobuf.message import DecodeError  # type: ignore[import-untyped]

from opweld import _sources
from opweld._errors import Error

Source: TypeAlias = _sources.FilePath | bytes | onnx.ModelProto

# The numbers of the fields model.graph.initializer.raw_data.
_PATH_TO_WEIGHTS = (7, 5, 9)
_VARINT, _FIXED64, _SIZED, _FIXED32 = 0, 1, 2, 5


@dataclasses.dataclass(frozen=True)
class Model:
    name: str
    """What errors start with."""
    proto: onnx.ModelProto
    file: Path | None = None
    weights: list[memoryview | None] = dataclasses.field(default_factory=list)
    """If the model was parsed here, the `raw_data` that was left out of each initializer."""
    mapped: dict[str | None, memoryview] = dataclasses.field(default_factory=dict)
    """The files of external data by their locations, and under None its own."""

    def external_file(self, location: str) -> memoryview:
        if self.file is None:
            raise Error(
                f"its data is in the file {location!r}, which is not loaded: "
                "pass the model's path, or let onnx.load read the external data"
            )
        if location not in self.mapped:
            self.mapped[location] = _map(_beside(self.file, location))
        return self.mapped[location]

    def release_pages(self) -> None:
        """The compiler has its own copy of what was read. A page that is read again comes back."""
        for data in self.mapped.values():
            if isinstance(data.obj, mmap.mmap):
                data.obj.madvise(mmap.MADV_DONTNEED)


def read(source: Source) -> Model:
    if isinstance(source, onnx.ModelProto):
        model = Model(str(source.graph.name or "model"), source)
    elif isinstance(source, bytes | bytearray | memoryview):
        model = _parse(memoryview(bytes(source)), "model", None)
    else:
        file = Path(os.fsdecode(_sources.encode_path(source)))
        model = _parse(_map(file), str(file), file.absolute())
    if not model.proto.HasField("graph"):
        raise Error(f"{model.name}: is no ONNX model, or is cut short: it has no graph")
    if not model.proto.opset_import:
        raise Error(f"{model.name}: imports no opset, so it may be cut short")
    return model


def _map(file: Path) -> memoryview:
    try:
        if not stat.S_ISREG(file.stat().st_mode):
            raise Error(f"{file}: is no regular file")
        with file.open("rb") as stream:
            is_empty = os.fstat(stream.fileno()).st_size == 0
            data = b"" if is_empty else mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ)
    except OSError as error:
        raise Error(f"{file}: cannot be read: {error.strerror}") from None
    if data[:64].startswith(b"version https://git-lfs"):
        raise Error(f"{file}: is only a pointer of Git LFS: fetch the file with `git lfs pull`")
    return memoryview(data)


def _beside(model: Path, location: str) -> Path:
    """The file, if it is in the model's folder.

    Where the model is a link, the folder of its target counts too. That is how the cache of Hugging
    Face stores a model: it and its data are links into one folder of blobs.
    """
    relative = PurePosixPath(location)
    if not relative.parts or relative.is_absolute() or ".." in relative.parts or "\0" in location:
        raise Error(f"its data is at {location!r}, which is no path inside the model's folder")
    file = Path(os.path.realpath(model.parent / relative))
    is_blob = file.parent == model.resolve().parent and file.parent.name == "blobs"
    if not (file.is_relative_to(model.parent.resolve()) or is_blob):
        raise Error(f"its data is at {location!r}, a link that leads out of the model's folder")
    return file


def _parse(data: memoryview, name: str, file: Path | None) -> Model:
    if not data:
        raise Error(f"{name}: is empty")
    weights: list[memoryview | None] = []
    try:
        proto = onnx.ModelProto.FromString(_without_weights(data, _PATH_TO_WEIGHTS, weights))
    except (DecodeError, UnicodeDecodeError) as error:
        raise Error(f"{name}: is no ONNX model, or is damaged: {error}") from None
    return Model(name, proto, file, weights, {None: data})


def _without_weights(
    message: memoryview, path: tuple[int, ...], weights: list[memoryview | None]
) -> bytes:
    """Moves the fields at `path` to `weights`. Protobuf would copy them twice, and keep one."""
    kept: list[bytes | memoryview] = []
    if len(path) == 1:
        weights.append(None)
    for key, whole, content in _fields(message):
        if key != path[0] << 3 | _SIZED:
            kept.append(whole)
        elif len(path) == 1:
            weights[-1] = content
        else:
            rest = _without_weights(content, path[1:], weights)
            kept += [_encoded(key), _encoded(len(rest)), rest]
    return b"".join(kept)


def _fields(message: memoryview) -> Iterator[tuple[int, memoryview, memoryview]]:
    """The key of each, all its bytes, and its content."""
    start = 0
    while start < len(message):
        key, content = _varint(message, start)
        if key & 7 == _VARINT:
            _, end = _varint(message, content)
        elif key & 7 == _SIZED:
            length, content = _varint(message, content)
            end = content + length
        elif key & 7 in (_FIXED64, _FIXED32):
            end = content + (8 if key & 7 == _FIXED64 else 4)
        else:
            raise DecodeError("a field has an unknown encoding")
        if end > len(message):
            raise DecodeError(f"a field is cut short by {end - len(message)} bytes")
        yield key, message[start:end], message[content:end]
        start = end


def _varint(message: memoryview, start: int) -> tuple[int, int]:
    """The number, and where it ends."""
    number = 0
    for k, byte in enumerate(message[start : start + 10]):
        number |= (byte & 0x7F) << 7 * k
        if byte < 0x80:
            return number, start + k + 1
    raise DecodeError("a number is cut short")


def _encoded(number: int) -> bytes:
    return (
        bytes([number]) if number < 0x80 else bytes([number & 0x7F | 0x80]) + _encoded(number >> 7)
    )
