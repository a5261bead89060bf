"""AMD's HIP runtime, on the stand-in."""

import json
import re

from tests.hsa.running import PROGRAMS, hip_program, line_of, run


def test_every_feature_works(tmp_path):
    source = PROGRAMS / "features.hip"
    done = run("--device", "mi250", "--json", hip_program(source, tmp_path, "gfx90a"))
    features = re.findall(r"^FEATURE\((\w+)\)", source.read_text(), re.MULTILINE)
    assert re.findall(r"^ok (\w+)$", done.stderr, re.MULTILINE) == features, done.stderr
    assert done.stderr.count("lane 0 says hello 1.5\nlane 1 says hello 1.5\n") == 2
    report = json.loads(done.stdout)
    assert (done.returncode, report["warnings"], report["errors"], report["failed_calls"]) == (0, [], [], [])
    kernels = {each["name"]: each for each in report["kernels"]}
    assert kernels["_Z8count_upPii"]["launches"] == 4
    assert kernels["_Z5saxpyPfPKffi"]["wavefronts"] == 2**20 // 64
    assert kernels["_Z3addPii"]["launches"] == 20000 + 2 + 6 + 2 + 300 + 1
    assert kernels["__amd_rocclr_fillBufferAligned"]["wave_instructions"] == 0


def test_kernels_call_functions_of_other_code_objects(tmp_path):
    source = PROGRAMS / "callbacks.hip"
    program, load = hip_program(source, tmp_path), line_of(source, "// the load")
    for options in (["--engine", "jit"], ["--check", "all"]):
        done = run("--device", "gfx900", "--json", *options, program)
        assert "ok both_ways\nok overrun\n" in done.stderr
        report = json.loads(done.stdout)
        (overrun,), (fault,) = report["warnings"] + report["findings"], report["errors"]
        assert overrun["rule"] == "page-overrun" and load in str(overrun)
        assert re.search(f"of another code object, .*{load}", fault["message"])
