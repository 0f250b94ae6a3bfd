"""Compiles ONNX models. `opweld.compile` takes their files."""
