"""opweld as the kernel compiler, expander and splitter of MindSpore's graph-kernel passes."""

import logging
import os

from opweld import _native, _sources
from opweld._errors import Error
from opweld.mindspore._kernels import STAND_IN, c_compiler, compiler_name, remove_stale_kernels

__all__ = ["enable", "get_expander_op_list", "get_op_expander", "split_with_json"]

_log = logging.getLogger(__name__)


def enable() -> None:
    """Switches MindSpore's graph-kernel fusion on, with opweld as the compiler of its CPU kernels.

    Call it before MindSpore compiles its first graph, which starts its compile server. It sets
    variables of the environment, removes the kernels that other builds of opweld have left, and
    needs a C compiler.
    """
    c_compiler()
    remove_stale_kernels()
    os.environ["OPWELD_MINDSPORE_COMPILER"] = compiler_name()
    path = os.environ.get("PYTHONPATH", "")
    if str(STAND_IN) not in path.split(os.pathsep):
        os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [str(STAND_IN), path]))
    flags = os.environ.get("MS_DEV_GRAPH_KERNEL_FLAGS", "")
    if "--opt_level" not in flags:
        os.environ["MS_DEV_GRAPH_KERNEL_FLAGS"] = f"{flags} --opt_level=2".strip()


def get_op_expander(json_str: str) -> str:
    """One op as a graph of primitives, or "" if opweld cannot expand it."""
    try:
        return _native.expand(_sources.from_text(json_str), _sources.options()).decode()
    except Error as error:
        _log.info("not expanded: %s", error)
        return ""


def get_expander_op_list() -> str:
    """The names of the ops that `get_op_expander` answers, with a space between them."""
    return _native.expandable_ops(_sources.options()).decode().strip()


def split_with_json(json_str: str, flags_str: str = "") -> str:
    """The partition of a graph into kernels, or "" if opweld cannot read it.

    MindSpore's flags are for its own splitter, and have no effect.
    """
    try:
        return _native.split(_sources.from_text(json_str), _sources.options()).decode()
    except Error as error:
        _log.info("not split: %s", error)
        return ""
