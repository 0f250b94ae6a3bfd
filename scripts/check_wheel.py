"""Installs a wheel into an empty environment outside the checkout, and uses it there.

Usage: python scripts/check_wheel.py WHEEL
"""

import json
import os
import subprocess
import sys
import tempfile
import venv
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
MAX_BYTES = 40_000_000
LINKED_IN = {"llvm", "fmt", "json", "zstd", "nanobind", "robin-map"}
WRITE_ONNX = """
import numpy as np, onnx.parser
model = onnx.parser.parse_model('''
  <ir_version: 8, opset_import: ["": 17]>
  layer (float[rows, 4] x) => (float[rows, 8] y) { z = MatMul(x, w)  y = Relu(z) }''')
x, w = np.arange(-6, 6, dtype="f4").reshape(3, 4), np.arange(32, dtype="f4").reshape(4, 8)
model.graph.initializer.append(onnx.numpy_helper.from_array(w, "w"))
onnx.save(model, "model.onnx", save_as_external_data=True, size_threshold=0)
np.save("x.npy", x)
np.save("y.npy", np.maximum(x @ w, 0))
"""
CHECK_RESULT = """
import sys, numpy as np
np.testing.assert_array_equal(np.load(sys.argv[1]), np.load("y.npy"), strict=True)
"""


def missing_notices(wheel: Path) -> set[str]:
    with zipfile.ZipFile(wheel) as archive:
        files = [x for x in archive.infolist() if ".dist-info/licenses/" in x.filename]
        return LINKED_IN - {Path(x.filename).stem for x in files if b"opyright" in archive.read(x)}


def audited_tag(wheel: Path) -> str:
    """The platform tag that the wheel's libraries and symbol versions allow."""
    report = subprocess.check_output([sys.executable, "-m", "auditwheel", "show", "--json", wheel])
    return str(json.loads(report)["overall_tag"])


def main(wheel: Path) -> str | None:
    if wheel.stat().st_size >= MAX_BYTES:
        return f"{wheel} has {wheel.stat().st_size} bytes, but must stay under {MAX_BYTES}"
    if missing := missing_notices(wheel):
        return f"{wheel} lacks the licence notices of {', '.join(sorted(missing))}"
    tag = audited_tag(wheel)
    if not tag.startswith("manylinux") or tag not in wheel.stem.rpartition("-")[2].split("."):
        return f"{wheel} must have the manylinux tag that auditwheel finds, but that finds {tag}"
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
        run(python, ROOT / "examples/layernorm_graph.py")
        command = folder / "bin/opweld"
        run(command, "explain", ROOT / "examples/add_layernorm.json")
        run(*pip, "--python", python, "install", "--no-compile", f"{wheel}[onnx]")
        run(python, "-c", WRITE_ONNX)
        run(command, "compile", "model.onnx", "-o", "model.weld")
        for graph in "model.onnx", "model.weld":
            run(command, "run", graph, "x.npy", "-o", f"{graph}.out")
            run(python, "-c", CHECK_RESULT, f"{graph}.out/output_0.npy")
    return None


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]).resolve()) if len(sys.argv) == 2 else __doc__)
