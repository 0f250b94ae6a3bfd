"""The functions that MindSpore's graph-kernel passes call, with JSON text in and out."""

import logging

from opweld import _native, _sources
from opweld._errors import Error

__all__ = ["get_expander_op_list", "get_op_expander", "split_with_json"]

_log = logging.getLogger(__name__)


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
