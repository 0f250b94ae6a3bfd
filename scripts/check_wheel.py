"""Installs a wheel into an empty environment outside the checkout, and uses it there.

Usage: python scripts/check_wheel.py WHEEL
"""

import os
import re
import subprocess
import sys
import tempfile
import venv
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
MAX_BYTES = 40_000_000
# What the manylinux policy lets a wheel expect, as far as opweld uses it.
SYSTEM_LIBRARY = re.compile(r"(lib(c|m|dl|rt|pthread|z|stdc\+\+|gcc_s)|ld-linux-x86-64)\.so\.\d+")
LINKED_IN = {"llvm", "fmt", "json", "zstd", "nanobind", "robin-map"}


def missing_notices(wheel: Path) -> set[str]:
    with zipfile.ZipFile(wheel) as archive:
        files = [x for x in archive.infolist() if ".dist-info/licenses/" in x.filename]
        return LINKED_IN - {Path(x.filename).stem for x in files if b"opyright" in archive.read(x)}


def foreign_libraries(package: Path) -> set[str]:
    own = {library.name for library in package.glob("lib/*")}
    needed = set()
    for binary in [*package.glob("*.so"), *package.glob("lib/*"), *package.glob("bin/*")]:
        section = subprocess.check_output(["readelf", "--dynamic", binary], text=True)
        needed |= set(re.findall(r"\(NEEDED\).*\[(.*)\]", section))
    return {name for name in needed - own if not SYSTEM_LIBRARY.fullmatch(name)}


def main(wheel: Path) -> str | None:
    if wheel.stat().st_size >= MAX_BYTES:
        return f"{wheel} has {wheel.stat().st_size} bytes, but must stay under {MAX_BYTES}"
    if missing := missing_notices(wheel):
        return f"{wheel} lacks the licence notices of {', '.join(sorted(missing))}"
    environment = {k: v for k, v in os.environ.items() if k != "PYTHONPATH"}
    environment["OPWELD_CACHE"] = "off"
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        venv.create(folder)

        def run(*command: str | Path) -> None:
            subprocess.run(command, cwd=folder, env=environment, check=True)

        python = folder / "bin/python"
        pip = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
        run(*pip, "--python", python, "install", "--no-compile", wheel)
        if foreign := foreign_libraries(next(folder.glob("lib/*/site-packages/opweld"))):
            return f"{wheel} needs {', '.join(sorted(foreign))}, which not every Linux has"
        run(python, ROOT / "examples/layernorm_graph.py")
        run(folder / "bin/opweld", "explain", ROOT / "examples/add_layernorm.json")
    return None


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]).resolve()) if len(sys.argv) == 2 else __doc__)
