"""Finds missing wait states."""
