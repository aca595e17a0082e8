"""Kernels that score windows of the maps."""
