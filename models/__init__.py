"""The shipped weights. README.md is their card."""
