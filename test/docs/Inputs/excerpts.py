"""Runs each `console` block of a page: a `$ command`, then lines of its output in order.

`…` stands for any text, and a line of only `…` for any lines. Spacing does not count.
"""

import re
import subprocess
import sys
from pathlib import Path


def squeeze(text):
    return [" ".join(line.split()) for line in text.splitlines() if line.strip()]


def first_mismatch(excerpt, output):
    pattern = ""
    for line in squeeze(excerpt):
        parts = map(re.escape, line.split("…"))
        pattern += r"(?:.*\n)*?" if line == "…" else ".*".join(parts) + r"\n"
        if not re.search(f"^{pattern}", "\n".join(squeeze(output)) + "\n", re.M):
            return line
    return None


def main(page):
    blocks = re.findall(r"^```console\n\$ (.*?[^\\])\n(.*?)^```", page.read_text(), re.M | re.S)
    if not blocks:
        sys.exit(f"{page} has no console block")
    for command, excerpt in blocks:
        command = command.replace("build/bin/", "")
        output = subprocess.check_output(["bash", "-o", "pipefail", "-c", command], text=True)
        if line := first_mismatch(excerpt, output):
            sys.exit(f"{page}: `{command}` does not print\n  {line}\nbut\n{output}")


main(Path(sys.argv[1]))
