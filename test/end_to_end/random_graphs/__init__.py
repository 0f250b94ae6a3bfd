"""Seeded random graphs, their properties and a shrinker. See docs/internals/testing.md."""

import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
# Last, so that an installed package or PYTHONPATH comes first.
sys.path.append(str(ROOT / "build/python"))
