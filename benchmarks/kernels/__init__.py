"""Layers and optimizer steps, beside PyTorch, Inductor, XLA and ONNX Runtime."""
