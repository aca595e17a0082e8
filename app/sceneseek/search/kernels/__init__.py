"""CPU kernels that scan the index's rows."""
