"""Training a model on a folder of photos."""

DEFAULT_TEACHER = "facebook/dinov2-small"  # defined here, so that the command line need not import torch to read it
