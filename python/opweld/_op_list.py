"""The op table, for a program that decides what to hand to opweld."""

import json
from collections.abc import Sequence
from typing import Any

from opweld import _native, _sources
from opweld._sources import Text


def list_ops(ops: Text | Sequence[Text] = ()) -> list[dict[str, Any]]:
    """A dict for each op, with its operands, attrs, types and formats: `opweld ops --json`.

    ops: paths or texts of MLIR, whose `gk` functions define further composite ops.
    """
    options = _sources.options(ops=_sources.read_all(ops))
    listed: list[dict[str, Any]] = json.loads(_native.ops_as_json(options))
    return listed
