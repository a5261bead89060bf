from pathlib import Path

import numpy as np
import pytest

import kernels
from tests.cases.samples import SAXPY, write_case
from tests.cli.pages import texts_of
from tests.loaders.samples import needs_opencl

KERNELS = Path(kernels.__file__).parent
Y = np.arange(1, 201, 2, dtype=np.float32)


@pytest.fixture(autouse=True)
def _files(cli):
    write_case(Path())
    Path("out").mkdir()
    np.save("out/y.npy", Y)
    np.save("wide.npy", Y.astype(">f8"))
    np.savez("all.npz", y=Y, other=Y)
    Y.tofile("dump.bin")
    Y.tofile("dump")
    Path("a=b.txt").write_text("\r\n".join(map(str, Y)), encoding="utf-8-sig")
    Path("short.txt").write_text("1 3 5.00001")
    Path("damaged.npy").write_bytes(b"\x93NUMPY\x01")
    Path("damaged.npz").write_bytes(b"PK\x03\x04")
    Path("long.txt").write_text(" " * (2 << 20))


@pytest.mark.parametrize(
    "words",
    [
        "out",
        "out/y.npy",
        "wide.npy",
        "all.npz",
        "dump.bin",
        "y=dump --format RAW",
        "a=b.txt",
        "y=a=b.txt",
        "",
    ],
)
def test_outputs_dumped_by_other_means(cli, words):
    status, out, _ = cli("compare", "case.toml", *words.split())
    assert (status, out.splitlines()[-1]) == (0, "PASSED: the same, bit for bit")
    assert "y (float32 100): all 100 elements are the same" in out


def test_a_reference_without_the_output_does_not_pass(cli):
    Path("out/y.npy").rename("out/result.npy")
    np.save("out/x.npy", np.arange(100, dtype=np.float32))
    status, _, err = cli("compare", "case.toml", "out")
    assert status == 2 and "out lacks y" in err
    assert cli("compare", "case.toml", "out", "--partial").status == 0


def test_a_difference_in_the_terminal_and_as_json(cli):
    status, out, _ = cli("compare", "case.toml", "short.txt", "--partial")
    assert status == 1
    assert "1 of 3 elements differ, by up to 21 ULP" in out
    assert "the last 97 are not in the reference" in out
    assert "y[2] is 5.0 (0x40a00000), not 5.00001 (0x40a00015): 21 ULP apart" in out
    assert "workgroup (0, 0, 0), wavefront 0, lane 2" in out
    assert "warning: the text for y has at most 6 digits" in out

    outcome = cli("compare", "case.toml", "short.txt", "--partial", "--ulp", 21, "--json")
    (y,) = outcome.json["buffers"]
    assert (outcome.status, y["differing"], y["wrong"], y["histogram"]) == (0, 1, 0, {"17-256": 1})
    assert y["first"][0]["reference"] == {"decimal": "5.00001", "hex": "0x40a00015"}
    assert y["first"][0]["store"]["lane"] == 2


def test_a_real_recording(cli):
    folder = KERNELS / "nbody"
    status, out, _ = cli("compare", folder / "case.toml", folder / "nvidia-h200.recording.npz")
    assert (status, "against NVIDIA H200" in out, "v_rsq_f32" in out, "warning" in out) == (
        0,
        True,
        True,
        False,
    )


@needs_opencl
def test_two_builds_of_one_source(cli):
    words = ("--arch", "gfx900", "--other-options", "-O2 -ffp-contract=off", "--exact", "--json")
    report = cli("compare", KERNELS / "saxpy" / "case.toml", *words).json
    assert report["reference"] == "saxpy.cl -O2 -ffp-contract=off on gfx900"
    assert (report["passed"], report["buffers"][0]["largest_distance"]) == (False, 1)


def test_users_names_stay_text_in_the_page(cli):
    case, dump = "<script>alert(1)<script>.toml", '"><img src=x onerror=alert(2)>.txt'
    Path(case).write_text(SAXPY)
    Path(dump).write_text("0 " * 100)
    assert cli("compare", case, dump, "--html", "page.html").status == 1
    texts = texts_of(Path("page.html"))
    assert {f"Comparison of {case}", dump, "[99]: 1 differ, 1 beyond the tolerance"} <= set(texts)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("missing.recording.npz", "cannot read missing.recording.npz"),
        ("y=missing.bin", "cannot read missing.bin"),
        ("y=out", "cannot read out"),
        ("damaged.npy", "cannot read damaged.npy"),
        ("damaged.npz", "damaged"),
        ("dump", "is not UTF-8 text"),
        ("short.txt", "pass --partial"),
        ("short.txt --format raw", "y has 400 bytes of float32, but short.txt has 11"),
        ("long.txt", "longer than"),
        ("z=dump.bin", "no buffer 'z'"),
        ("y=dump.bin wide.npy", "both dump.bin and wide.npy"),
        ("dump.bin --other-arch gfx600", "not with both"),
        ("--other-arch gfx600", "gfx600.hsaco"),
        ("--other-options '", "compiler options"),
        ("dump.bin --html dump.bin", "would replace"),
    ],
)
def test_bad_input(cli, words, message):
    status, _, err = cli("compare", "case.toml", *words.split())
    assert status == 2
    assert message in err
