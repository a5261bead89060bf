"""Runs the OpenCL program tests of piglit, whose expected values are its own."""
