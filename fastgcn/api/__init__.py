"""Modules, kernels and their arguments, as users see them."""
