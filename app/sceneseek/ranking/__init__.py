"""Exact distances between codes, and the short vectors that approximate them."""
