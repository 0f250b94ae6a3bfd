"""Reads a Markdown page, and runs its examples in order, in the current folder.

- A `console` block has `$ commands`, continued after `> `, each followed by lines of its output.
- A block with `title="NAME"` is saved under that name.
- In a guide, `python` blocks form one program, and a `text` block shows what the last one printed.

In an output, `…` stands for any text, and a line of only `…` for any lines. Spacing does not count.
"""

import contextlib
import io
import re
import subprocess
from pathlib import Path

BLOCK = re.compile(r'^```(\w*)(?: title="(.*?)")?\n(.*?)^```$', re.M | re.S)
COMMAND = re.compile(r"^\$ (.*\n(?:> .*\n)*)((?:(?!\$ ).*\n)*)", re.M)


def squeeze(text):
    return [" ".join(line.split()) for line in text.splitlines() if line.strip()]


def expect_excerpt(excerpt, output):
    lines, pattern = "\n".join(squeeze(output)) + "\n", "^"
    for line in squeeze(excerpt):
        parts = map(re.escape, line.split("…"))
        pattern += r"(?:.*\n)*?" if line == "…" else ".*".join(parts) + r"\n"
        assert re.search(pattern, lines, re.M), f"expected\n  {line}\nin\n{output}"


def run_examples(page):
    """Returns how many blocks ran."""
    is_guide = page.parent.name == "guide"
    variables, printed, count = {}, "", 0
    for language, title, text in BLOCK.findall(page.read_text()):
        if title:
            Path(title).write_text(text)
        elif language == "console":
            for command, excerpt in COMMAND.findall(text):
                shell = ["bash", "-o", "pipefail", "-c", command.replace("\n> ", "\n")]
                expect_excerpt(excerpt, subprocess.check_output(shell, text=True))
            count += 1
        elif language == "python" and is_guide:
            with contextlib.redirect_stdout(io.StringIO()) as output:
                exec(text, variables)
            printed = output.getvalue()
            count += 1
        elif language == "text" and is_guide:
            expect_excerpt(text, printed)
    return count


def prose(page):
    return BLOCK.sub("", page.read_text())


def links(page):
    """The relative ones, each as a path and an anchor. Either may be empty."""
    targets = re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose(page)))
    return [target.partition("#")[::2] for target in targets if "://" not in target]


def anchors(page):
    """The names that GitHub gives to the headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", x.lower()).replace(" ", "-") for x in headings}
