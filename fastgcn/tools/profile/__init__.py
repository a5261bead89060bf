"""Counts what a launch does, and who stored what."""
