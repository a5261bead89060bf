"""Choosing which of a test's parameters wait for `--sweep`."""

import pytest


def swept_if(condition, *values):
    return pytest.param(*values, marks=[pytest.mark.sweep] * condition)
