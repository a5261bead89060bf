"""The device cannot be taken out of PyTorch again, so its tests run in a process of their own."""

import importlib.util
import os
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.skipif(
    not all(map(importlib.util.find_spec, ["torch", "triton"])), reason="needs PyTorch and Triton"
)
def test_idioms(monkeypatch):
    monkeypatch.setenv("TORCHINDUCTOR_CACHE_DIR", f"{os.environ['FASTGCN_CACHE_DIR']}-inductor")
    idioms = Path(__file__).with_name("idioms.py")
    command = [sys.executable, "-m", "pytest", "-q", "--noconftest", "-p", "no:cacheprovider", idioms]
    command.append("--fastgcn-device=mi210")
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


def test_importing_leaves_pytorch_alone():
    subprocess.run(
        [sys.executable, "-c", "import sys, fastgcn.torch; assert 'torch' not in sys.modules"], check=True
    )
