"""Checks that each file includes only from its own folder and from those before it.

The order is that of the `foreach(folder ...)` in CMakeLists.txt. The linker checks it for symbols,
but cannot see a use of a header alone. Run it in the repository's root.

Usage: python scripts/check_includes.py FILE...
"""

import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

PUBLIC = Path("include")
# These stand on the two C libraries alone.
FRONT_DOORS = (Path("tools/opweld"), Path("python"))
UNORDERED = ("benchmarks", "examples", "test")
# TableGen writes it without the #.
INCLUDE = re.compile(r'\s*#?\s*include\s*["<]([^">]+)[">]')


def read_order() -> list[Path]:
    (words,) = re.findall(r"foreach\(folder ([^)]*)\)", Path("CMakeLists.txt").read_text())
    return [PUBLIC, *map(Path, words.split())]


def folder_of(file: Path, order: list[Path]) -> Path | None:
    return next((folder for folder in file.parents if folder in order), None)


def included_path(file: Path, name: str) -> Path | None:
    """None for another project's header. A generated one is known by its first folder."""
    if (file.parent / name).exists():
        return Path(os.path.normpath(file.parent / name))
    path = Path(os.path.normpath(name))
    return path if Path(path.parts[0]).is_dir() else None


def violations(file: Path, order: list[Path]) -> Iterator[str]:
    own = folder_of(file, order)
    if own is None:
        yield f"{file}: it is in none of the folders that CMakeLists.txt lists"
        return
    if own in FRONT_DOORS:
        allowed, rule = [PUBLIC, own], "include/opweld"
    else:
        allowed, rule = order[: order.index(own) + 1], "the folders before it in CMakeLists.txt"
    for number, line in enumerate(file.read_text().splitlines(), 1):
        match = INCLUDE.match(line)
        path = included_path(file, match[1]) if match else None
        if path and folder_of(path, order) not in allowed:
            yield f"{file}:{number}: includes {path}, but {own} may use only {rule}"


def main() -> str | None:
    order = read_order()
    files = [file for file in map(Path, sys.argv[1:]) if file.parts[0] not in UNORDERED]
    return "\n".join(message for file in files for message in violations(file, order)) or None


if __name__ == "__main__":
    sys.exit(main())
