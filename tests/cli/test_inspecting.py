"""`info`, `disasm` and `cache`."""

import ast
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import kernels
from tests import external

GEMM = kernels.workload("gemm_tiled").code_object("gfx803")


def test_info_agrees_with_the_source(cli):
    report = cli("info", GEMM, "--json").json
    (kernel,) = report["kernels"]
    assert (report["targets"], kernel["name"]) == (["gfx803"], "gemm_tiled")
    assert (kernel["lds_bytes"], kernel["required_group_size"]) == (2 * 16 * 16 * 4, [16, 16, 1])
    parameters = [(each["name"], each["type"], each["offset"]) for each in kernel["parameters"]]
    assert parameters == [("c", "float*", 0), ("a", "float*", 8), ("b", "float*", 16), ("n", "int", 24)]

    text = cli("info", GEMM).out
    for fact in ("gfx803", "gemm_tiled", "2,048 bytes of LDS", "16x16x1", "float*"):
        assert fact in text


def test_info_lists_the_targets_of_a_fat_binary(cli):
    outcome = cli("info", external.rocrand())
    assert outcome.status == 0
    assert "gfx803" in outcome.out
    assert "gfx90a" in outcome.out


def test_disasm_stages(cli):
    machine_code = cli("disasm", GEMM).out
    assert machine_code.count("s_barrier") == 2
    assert machine_code.splitlines()[-2].split()[0] == "s_endpgm"

    python = cli("disasm", GEMM, "--python").out
    assert any(isinstance(node, ast.FunctionDef) for node in ast.parse(python).body)
    assert "s_barrier" in python

    (listing,) = cli("disasm", GEMM, "--ir", "--json").json["kernels"]
    assert listing["text"] in cli("disasm", GEMM, "--ir").out
    assert "fma" in listing["text"] or "mul" in listing["text"]
    assert cli("disasm", GEMM, "--ir", "--python").status == 2
    assert "bounds_guard" in cli("disasm", GEMM, "--after", "all").out
    assert "bounds_guard" not in cli("disasm", GEMM, "--after", "liveness").out
    assert "the passes are" in cli("disasm", GEMM, "--after", "inlining").err


def test_disasm_shows_a_launch_that_it_is_given(cli):
    saxpy = GEMM.parent.with_name("saxpy")
    launch = (saxpy / "gfx900.hsaco", "zeros:float:128", "zeros:float:128", -2)
    assert "No guard failed" in cli("disasm", *launch, 128, "-g", 128, "--guards").out
    assert "v_cmp_gt_u64" in cli("disasm", *launch, 100, "-g", 128, "--guards").out
    assert "region:" in cli("disasm", saxpy / "case.toml", "--arch", "gfx900", "--host").out
    assert "needs a launch" in cli("disasm", launch[0], "--guards").err


@pytest.mark.parametrize("command", [["info"], ["disasm"], ["run", "-g", "1"]])
@pytest.mark.parametrize("content", [None, b"", b"\x89PNG\0\0", GEMM.read_bytes()[:700]], ids=lambda _: "")
def test_unreadable_files(cli, command, content):
    if content is not None:
        Path("[bad].hsaco").write_bytes(content)
    outcome = cli(*command, "[bad].hsaco")
    assert outcome.status == 2
    assert "[bad].hsaco" in outcome.err


def test_cache_info_and_clear(tmp_path):
    def fastgcn(*words, **settings):
        command = [sys.executable, "-m", "fastgcn", *map(str, words)]
        return subprocess.check_output(command, cwd=tmp_path, env={**os.environ, **settings})

    saxpy = kernels.workload("saxpy").code_object("gfx900")
    fastgcn("run", saxpy, "null", "null", 0, 0, "-g", 1)
    copy = str(shutil.copytree(os.environ["FASTGCN_CACHE_DIR"], tmp_path / "cache"))
    Path(copy, "notes.txt").write_text("not the cache's")

    full = json.loads(fastgcn("cache", "info", "--json", FASTGCN_CACHE_DIR=copy))
    assert full["folder"].startswith(copy)
    assert 0 < full["entries"] < full["bytes"] <= full["limit"]
    assert b" 0 entries" in fastgcn("cache", "clear", FASTGCN_CACHE_DIR=copy)
    assert Path(copy, "notes.txt").exists()
