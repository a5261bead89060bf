"""Finds accesses that nothing orders."""
