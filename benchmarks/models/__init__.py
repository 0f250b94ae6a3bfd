"""Inference of whole models, beside PyTorch, Inductor, ONNX Runtime and OpenVINO."""
