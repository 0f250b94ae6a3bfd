"""Finds GPU kernels that are far from what the hardware allows, by the simulator's counts."""
