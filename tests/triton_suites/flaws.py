"""Failures that are Triton's, PyTorch's or the test's own, with the evidence."""

from tests.suites.flaws import Flaw

FLAWS: list[Flaw] = []
