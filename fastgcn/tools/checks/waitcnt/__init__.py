"""Finds uses of what is still in flight."""
