import json
from pathlib import Path

import numpy as np
import pytest

from fastgcn.tools.checks.race import room
from tests.loaders.samples import needs_opencl

ROOT = Path(__file__).parents[2]
QUESTIONS = ROOT / "kernels" / "questions"
VECTOR = ("check", QUESTIONS / "stores" / "vector.il", "zeros:uint:4", "-g", 64)
SAXPY = ("check", ROOT / "kernels/saxpy/gfx900.hsaco", "zeros:float:64", "zeros:float:64", 2)


def test_a_correct_kernel_saves_only_on_request(cli):
    outcome = cli(*SAXPY, 64, "-g", 64)
    assert (outcome.status, outcome.out, list(Path().iterdir())) == (0, "no findings on gfx900\n", [])
    assert cli(*SAXPY, 64, "-g", 64, "-o", "out").status == 0
    assert np.load("out/y.npy").shape == (64,)


def test_json(cli):
    outcome = cli(*VECTOR, "--json")
    (finding,) = outcome.json["findings"]
    assert outcome.status == 1
    assert (finding["kind"], finding["count"], finding["lane"]) == ("race", 1, 1)
    assert finding["locations"][0]["source"].endswith("vector.il:6")
    assert finding["message"] in cli(*VECTOR).out


def test_a_failed_launch_is_still_one_json_object(cli):
    outcome = cli(*SAXPY, 128, "-g", 128, "--json", "--sarif", "log.sarif")
    assert (outcome.status, outcome.json["error"]["kind"], outcome.json["findings"]) == (1, "MemoryFault", [])
    assert not json.loads(Path("log.sarif").read_text())["runs"][0]["invocations"][0]["executionSuccessful"]


def test_suppression_and_sarif(cli):
    name = cli(*VECTOR, "--json").json["findings"][0]["id"]
    Path("known.txt").write_bytes(f"\ufeff# meant\r\n\r\n  {name.upper()}  # why\r\nstale-vccz\r\n".encode())
    outcome = cli(*VECTOR, "--suppressions", "known.txt", "--sarif", "log.sarif")
    assert (outcome.status, outcome.out) == (0, "no findings on amdil, 1 suppressed\n")
    assert "stale-vccz" in outcome.err
    assert cli(*VECTOR, "--suppress", "lane-conflict-00000000").status == 1
    assert cli(*VECTOR, "--suppress", "lane-conflict").status == 0

    (run,) = json.loads(Path("log.sarif").read_text())["runs"]
    (result,) = run["results"]
    place = result["locations"][0]["physicalLocation"]
    assert Path(place["artifactLocation"]["uri"]).resolve() == VECTOR[1]
    assert (place["region"], result["suppressions"]) == ({"startLine": 6}, [{"kind": "external"}])
    assert result["ruleId"] == run["tool"]["driver"]["rules"][0]["id"] == "lane-conflict"


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--check", "races"], "no check 'races'"),
        (["--check", ""], "names no check"),
        (["--suppress", "everything"], "neither a finding's id"),
        (["--suppressions", "absent.txt"], "absent.txt"),
        (["--sarif", "/dev/null/log.sarif"], "/dev/null/log.sarif"),
    ],
)
def test_bad_input(cli, words, cause):
    outcome = cli(*VECTOR, *words)
    assert outcome.status == 2
    assert cause in outcome.err


def test_a_case_with_a_wrong_output_fails(cli):
    Path("k.il").write_text("il_cs_2_0\ndcl_num_thread_per_group 1\nmov g[0].x, vTidInGrpFlat.x\nend\n")
    Path("case.toml").write_text(
        'version = 1\nfile = "k.il"\nglobal_size = 1\narguments = ["g"]\n'
        '[buffers]\ng = { fill = 1, type = "uint", shape = 4 }\n'
        '[expect]\ng = { fill = 1, type = "uint", shape = 4 }\n'
    )
    outcome = cli("check", "case.toml", "--json", "--check", "all,range")
    assert (outcome.status, outcome.json["findings"], len(outcome.json["problems"])) == (1, [], 1)


@needs_opencl
def test_a_history_that_was_too_small_is_a_warning(cli, monkeypatch):
    monkeypatch.setattr(room, "_SPILL_SHARE", 0)
    stores = "".join(f"a[4 * get_local_id(0) + {at}] = {at};" for at in range(4))
    Path("k.cl").write_text(f"kernel void k(global volatile char *a) {{ {stores} }}")
    outcome = cli("check", "k.cl", "zeros:char:256", "-g", 64, "--arch", "gfx900", "--json")
    (warning,) = outcome.json["warnings"]
    assert (outcome.status, outcome.err) == (0, f"fastgcn: warning: {warning}\n")
    assert "a race at `global_store_byte" in warning
