"""Compiles a description into the files that MindSpore loads a CPU kernel from."""

import hashlib
import importlib
import json
import logging
import math
import os
import platform
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

import opweld
from opweld import _native
from opweld._errors import Error, UnsupportedError

_HERE = Path(__file__).parent
STAND_IN = _HERE / "_stand_in"

_log = logging.getLogger("opweld.mindspore")


def c_compiler() -> list[str]:
    command = shlex.split(os.environ.get("CC", "")) or ["cc"]
    if not shutil.which(command[0]):
        raise Error(
            f"{command[0]}: not found; MindSpore loads kernels as shared libraries, so install a "
            "C compiler, or name one in CC"
        )
    return command


def compiler_name() -> str:
    """Changes with anything that goes into a kernel, also within one version."""
    parts = [_native.compiler_build.encode()]
    parts += [(_HERE / name).read_bytes() for name in ("entry.c", "_kernels.py")]
    return f"opweld {opweld.__version__} {hashlib.sha256(b''.join(parts)).hexdigest()[:16]}"


def _kernel_folder() -> Path:
    return Path(
        os.environ.get("MS_COMPILER_CACHE_PATH", ""),
        os.environ.get("KERNEL_META_DIR", "akg_kernel_meta"),
    )


def remove_stale_kernels() -> None:
    """MindSpore reuses every kernel that has a record, without asking its compiler."""
    current = compiler_name()
    for record in _kernel_folder().glob("*.json"):
        try:
            compiler = json.loads(record.read_bytes())["compiler"]
        except (OSError, ValueError, LookupError, TypeError):
            continue
        if str(compiler).startswith("opweld ") and compiler != current:
            try:
                record.unlink(missing_ok=True)
                record.with_suffix(".so").unlink(missing_ok=True)
            except OSError as error:
                raise Error(
                    f"{record}: is a kernel of {compiler}, and cannot be removed: {error.strerror}"
                ) from None


def compile_kernel(json_str: str, attrs: str | None = None) -> bool:
    """Runs in a worker of MindSpore's compile server. What opweld cannot do goes to AKG."""
    description = json.loads(json_str)
    try:
        _write_kernel(json_str, description, _kernel_folder())
    except Exception as error:
        _log.warning("opweld leaves %s to AKG: %s", description.get("op"), error)
        return bool(_import_akg().compilewithjson(json_str, attrs))
    return True


def _import_akg() -> Any:  # noqa: ANN401
    if str(STAND_IN) in sys.path:
        sys.path[:] = [entry for entry in sys.path if entry != str(STAND_IN)]
        sys.modules.pop("akg", None)
    return importlib.import_module("akg.ms")


def _write_kernel(text: str, description: dict[str, Any], folder: Path) -> None:
    name, process = description.get("op"), description.get("process")
    if process != "cpu":
        raise UnsupportedError(f"its process is {process!r}, and not 'cpu'")
    if not isinstance(name, str) or not re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII):
        raise UnsupportedError("its name is no C identifier")
    macros = _entry_macros(opweld.compile(text.encode()), description)

    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder) as temporary:
        work = Path(temporary)
        library, record = work / f"{name}.so", work / f"{name}.json"
        (work / "graph.info").write_bytes(text.encode())
        command = Path(opweld.__path__[0], "bin", "opweld")
        # The folder may be shared with older machines.
        baseline = "armv8-a" if platform.machine() == "aarch64" else "x86-64-v3"
        options = ["--arch", "native", "--arch", baseline, "--emit", "obj"]
        _run([command, "compile", work / "graph.info", *options, "-o", work / "graph.o"])
        macros += [f"-DKERNEL={name}_kernel", f'-DCOMPILER="{compiler_name()}"']
        flags = ["-O1", "-shared", "-fPIC", "-pthread", "-Wl,-Bsymbolic", f"-I{work}", *macros]
        sources = [_HERE / "entry.c", work / "graph.o"]
        _run([*c_compiler(), *flags, *sources, "-l:libstdc++.so.6", "-ldl", "-o", library])
        fields = {
            "kernelName": f"{name}_kernel",
            "sha256": hashlib.sha256(library.read_bytes()).hexdigest(),
            "compiler": compiler_name(),
        }
        record.write_text(json.dumps(fields))
        # MindSpore takes the record as the sign of a finished kernel, so it comes last.
        for file in (library, record):
            file.replace(folder / file.name)


def _entry_macros(module: opweld.Module, description: dict[str, Any]) -> list[str]:
    """MindSpore passes its callbacks, and then an address for every input and every output."""
    if any(None in tensor.shape for tensor in module.inputs):
        raise UnsupportedError("it has a run-time size, which MindSpore does not pass to a kernel")
    names = [
        entry["tensor_name"] for group in description.get("input_desc") or [] for entry in group
    ]
    inputs = [f"slots[{1 + names.index(tensor.name)}]" for tensor in module.inputs]
    arguments, copies = list(inputs), []
    for position, tensor in enumerate(module.outputs):
        slot = f"slots[{1 + len(names) + position}]"
        if tensor.role == "written":
            arguments.append(slot)
        elif tensor.input is not None:
            size = np.dtype(tensor.dtype).itemsize * math.prod(n or 0 for n in tensor.shape)
            copies.append(f"copy({slot}, {inputs[tensor.input]}, {size});")
    return [f"-DARGUMENTS={''.join(f'{x},' for x in arguments)}", f"-DCOPIES={''.join(copies)}"]


def _run(command: Sequence[str | Path]) -> None:
    done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if done.returncode:
        raise Error(f"{command[0]} failed with status {done.returncode}: {done.stderr.strip()}")
