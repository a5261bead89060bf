"""`fastgcn trace` and `fastgcn profile`."""

from pathlib import Path

import numpy as np
import pytest

import kernels
from tests.cli.pages import texts_of
from tests.loaders.samples import needs_assembler

SAXPY = (kernels.workload("saxpy").code_object("gfx900"), "zeros:float:1000", "x.npy", -2.5, 1000)
SIZES = ("-g", 1024, "-l", 256)
NAME = "<img src=x onerror=alert(1)>.s"
STRIDED = "v_lshlrev_b32 v1, 7, v0\nds_read_b32 v2, v1\ns_endpgm\n"


@pytest.fixture(autouse=True)
def _input(cli):
    np.save("x.npy", np.arange(1000, dtype=np.float32))


def test_trace(cli):
    status, out, _ = cli("trace", *SAXPY, *SIZES, "--group", 3, "--wave", 3, "--lanes", "0,38-39")
    assert status == 0
    assert "exec = 0x000000ffffffffff" in out
    assert "= 0:-2400.0 38:-2495.0 39:-2497.5" in out
    assert out.rstrip().endswith("s_endpgm")


def test_trace_as_json_from_a_place_and_with_a_limit(cli):
    (step,) = cli("trace", *SAXPY, *SIZES, "--from", "v_fma", "--limit", 1, "--json").json["steps"]
    (values,) = step["changes"].values()
    assert np.array(values, np.uint32).view(np.float32).tolist() == [-2.5 * n for n in range(64)]
    assert cli("trace", *SAXPY, *SIZES, "--from", hex(step["address"]), "--json").json["steps"][0] == step


def test_a_failed_trace_keeps_its_steps(cli):
    outcome = cli("trace", *SAXPY[:-1], 1024, *SIZES, "--group", 3, "--wave", 3, "--json")
    assert (outcome.status, outcome.json["error"]["kind"]) == (1, "MemoryFault")
    assert outcome.json["steps"][-1]["text"] in outcome.err


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["trace", "--lanes", "64"], "--lanes takes"),
        (["trace", "--lanes", "5-2"], "--lanes takes"),
        (["trace", "--group", "a"], "--group takes"),
        (["trace", "--group", "4"], "no workgroup"),
        (["trace", "--wave", "-1"], "no wavefront"),
        (["trace", "--from", "k.cl:1"], "no instruction"),
        (["profile", "--html", "."], "is a folder"),
        (["profile", "--html", "x.npy"], "would replace x.npy"),
    ],
)
def test_bad_options(cli, words, message):
    status, _, err = cli(words[0], *SAXPY, *SIZES, *words[1:])
    assert (status, message in err) == (2, True)


def test_profile_as_json(cli):
    report = cli("profile", *SAXPY, *SIZES, "--json").json
    (store,) = [row for row in report["instructions"] if "store" in row["text"]]
    assert [store[key] for key in ("executions", "lanes", "bytes", "lines")] == [16, 1000, 4000, 63]
    assert report["total"]["executions"] == report["stats"]["wave_instructions"]


@needs_assembler
def test_a_trace_from_a_source_line(cli):
    Path("k.s").write_text(STRIDED)
    out = cli("trace", "k.s", "-g", 64, "--arch", "gfx900", "--from", "K.S:2").out
    assert [line.split()[:4] for line in out.splitlines()] == [
        [";", "k.s"],
        ["1", "0x0004", ":2", "ds_read_b32"],
        ["2", "0x000c", ":3", "s_endpgm"],
    ]


@needs_assembler
def test_profile_as_text_and_as_a_page(cli):
    Path(NAME).write_text(STRIDED)
    status, out, _ = cli("profile", NAME, "-g", 128, "--arch", "gfx900", "--html", "page.html")
    assert status == 0
    assert f"2   64.0  32.0x  0x0004  {'ds_read_b32 v2, v1':<52}  ; {NAME}:2" in out
    assert "124 of 128 LDS cycles lost" in out
    assert {f"{NAME}:2", "32.0x"} <= set(texts_of(Path("page.html")))
