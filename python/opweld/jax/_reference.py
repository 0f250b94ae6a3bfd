"""Writes the table of ops at the end of the reference page that it is given."""

from __future__ import annotations

import sys
from pathlib import Path

from opweld.jax._ops import ROWS

_HEADER = "| Ops | Notes |\n| --- | --- |\n"


def table() -> str:
    """Ops of one family with the same note share a line."""
    lines: dict[tuple[str, str], list[str]] = {}
    for name, row in ROWS.items():
        family = "custom calls" if "@" in name else name.partition(".")[0]
        shown = name.partition(" ")[2] or name.removeprefix("stablehlo.")
        lines.setdefault((row.note, family), []).append(f"`{shown}`")
    rows = [(", ".join(sorted(names)), note) for (note, _), names in lines.items()]
    rows.sort(key=lambda row: (bool(row[1]), row[0]))
    return _HEADER + "".join(f"| {names} | {note} |\n".replace("  |", " |") for names, note in rows)


if __name__ == "__main__":
    page = Path(sys.argv[1])
    page.write_text(page.read_text().partition(_HEADER)[0] + table())
