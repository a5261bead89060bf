"""Modules, kernels and devices: from a user's arguments to a finished launch."""
