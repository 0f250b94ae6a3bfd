"""Products, convolutions and chains of them, beside PyTorch's libraries."""
