"""Runs the RUN lines of every .mlir and .test file. Folders named Inputs hold no tests."""

# ruff: noqa: F821  (lit supplies `config`)
import os
from pathlib import Path

import lit.formats

here = Path(__file__).parent

config.name = "opweld"
config.test_format = lit.formats.ShTest()
config.suffixes = [".mlir", ".test"]
config.excludes = ["Inputs"]
config.test_source_root = str(here)
config.environment["PATH"] = os.pathsep.join([*config.tool_folders, os.environ["PATH"]])
config.environment["OPWELD_CACHE"] = "off"
config.substitutions.append(("%root", str(here.parent)))
