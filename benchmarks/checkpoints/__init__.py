"""Inference and training of pretrained models through `torch.compile`."""
