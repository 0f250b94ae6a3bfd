"""A lit suite that needs only `opweld`, `opweld-opt` and LLVM's FileCheck on the PATH."""

# lit supplies `config` and its own modules.
# ruff: noqa: F821
# mypy: ignore-errors
import lit.formats

config.name = "my-graphs"
config.test_format = lit.formats.ShTest()
config.suffixes = [".mlir", ".test"]
config.excludes = ["Inputs"]
config.environment["OPWELD_CACHE"] = "off"
