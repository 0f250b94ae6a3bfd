"""Prints the table of ops, in Markdown: python -m opweld.onnx"""

from __future__ import annotations

import inspect
from collections.abc import Iterable

import onnx

from opweld.onnx import _schemas
from opweld.onnx._ops import all_rows
from opweld.onnx._table import REASONS


def _listed(names: Iterable[str]) -> str:
    return ", ".join(sorted(names))


def table() -> str:
    rows = all_rows()
    schemas = {
        f"{x.domain}.{x.name}".lstrip("."): _schemas.find(x.domain, x.name, _schemas.NEWEST_OPSET)
        for x in onnx.defs.get_all_schemas()
    }
    others = {name: x for name, x in schemas.items() if x and name not in rows.keys() | REASONS}
    expanded = {name for name, x in others.items() if _schemas.has_body(x)}
    lines = ["| Op | Limits and notes |", "| --- | --- |"]
    for name in sorted(rows.keys() | expanded, key=lambda name: ("." in name, name.lower())):
        row = rows.get(name)
        # A partial function has the docstring of its class.
        note = getattr(row, "func", row).__doc__ if row else "Through its function body."
        lines.append(f"| {name} | {inspect.cleandoc(note or '').partition(chr(10))[0]} |")
    lines += ["", "| Refused because | Ops |", "| --- | --- |"]
    for reason in dict.fromkeys(REASONS.values()):
        lines.append(f"| {reason} | {_listed(op for op in REASONS if REASONS[op] == reason)} |")
    lines.append(f"| opweld does not have them | {_listed(others.keys() - expanded)} |")
    return "\n".join(lines).replace("|  |", "| |") + "\n"


if __name__ == "__main__":
    print(table(), end="")
