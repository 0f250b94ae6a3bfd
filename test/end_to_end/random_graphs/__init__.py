"""Seeded random graphs, their properties and a shrinker. See docs/internals/testing.md."""

import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
OPS = Path(__file__).with_name("ops.mlir")
# Last, so that an installed package or PYTHONPATH comes first.
sys.path.append(str(ROOT / "build/python"))
