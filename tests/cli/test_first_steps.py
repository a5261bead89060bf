"""What a newcomer is likely to type."""

import importlib.metadata
from pathlib import Path

import pytest

SAXPY = Path(__file__).parents[2] / "kernels" / "saxpy"


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["run", SAXPY], "is a folder"),
        (["info", SAXPY], "is a folder"),
        (["info", SAXPY / "case.toml"], "is a case file"),
        (["info", SAXPY / "case.toml"], "is a case file"),
        (["check", SAXPY / "case.toml", "--target", "gfx900"], "'--target': no such option"),
        (["run", SAXPY / "case.toml", "-2"], "leave out arguments"),
        (["compare", SAXPY / "gfx900.hsaco"], "as a case file must be"),
    ],
)
def test_a_mistake_is_named(cli, words, message):
    outcome = cli(*words)
    assert outcome.status == 2 and message in outcome.err


def test_version(cli, monkeypatch):
    monkeypatch.setattr(importlib.metadata, "version", {"fastgcn": "1.2.3"}.get)
    assert cli("--version")[:2] == (0, "fastgcn 1.2.3\n")
