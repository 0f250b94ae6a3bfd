"""MLIR's parser. As a program, it tries the bytecode on its standard input.

Damaged bytecode can end the process that reads it, so another process reads it first. That one is
quick to start only because this file imports neither JAX nor opweld.
"""

from __future__ import annotations

import os
import re
import subprocess
import sys
from binascii import unhexlify

from jaxlib.mlir import ir
from jaxlib.mlir._mlir_libs import _jax_mlir_ext
from jaxlib.mlir.dialects import chlo, mhlo, sdy, stablehlo

BYTECODE = b"ML\xefR"
_DAMAGED = 3


def parse(content: bytes) -> ir.Module:
    registry, context = ir.DialectRegistry(), ir.Context()
    _jax_mlir_ext.register_dialects(registry)
    context.append_dialect_registry(registry)
    context.load_all_available_dialects()
    for dialect in stablehlo, chlo, sdy:
        dialect.register_dialect(context)
    mhlo.register_mhlo_dialect(context)
    # An op of another dialect is then refused by name, together with the rest.
    context.allow_unregistered_dialects = True
    if content.startswith(BYTECODE) and b"StableHLO_v" in content[:32]:
        return stablehlo.deserialize_portable_artifact(context, content)
    return ir.Module.parse(content, context)


def check_names(text: bytes) -> None:
    """The bindings end the process on a name that is not UTF-8. MLIR escapes bytes in hex."""
    names = re.sub(rb'backend_config = "[^"]*"', b"", text)
    try:
        re.sub(rb"\\\\|\\([0-9A-Fa-f]{2})", lambda m: unhexlify(m[1] or b"20"), names).decode()
    except UnicodeDecodeError:
        raise ValueError("it has text that is not UTF-8") from None


def damage_in(bytecode: bytes) -> str | None:
    """Why `parse` must not be given it."""
    if not sys.executable:
        return None
    trial = subprocess.run(
        [sys.executable, "-P", __file__],
        input=bytecode,
        capture_output=True,
        env={**os.environ, "PYTHONPATH": os.pathsep.join(map(str, sys.path))},
    )
    if trial.returncode < 0:
        return "the bytecode is damaged"
    complaints = trial.stderr.decode(errors="backslashreplace")
    cause = (complaints.partition("error: ")[2] or complaints).partition("\n")[0]
    return f"the bytecode is damaged: {cause}" if trial.returncode == _DAMAGED else None


if __name__ == "__main__":
    try:
        module = parse(sys.stdin.buffer.read()).operation
        module.verify()
        check_names(str(module.get_asm(enable_debug_info=True, large_elements_limit=1)).encode())
    except (ir.MLIRError, ValueError, RuntimeError, MemoryError) as error:
        print(error, file=sys.stderr)
        sys.exit(_DAMAGED)
