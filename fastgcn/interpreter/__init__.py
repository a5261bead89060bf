"""Runs blocks as micro-ops."""
