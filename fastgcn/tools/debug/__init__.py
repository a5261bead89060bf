"""Traces and the stepper."""
