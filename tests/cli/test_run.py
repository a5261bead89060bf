import errno
from pathlib import Path

import numpy as np
import pytest

import kernels
from tests.device.test_limits import RECURSIVE
from tests.loaders.samples import needs_assembler, needs_opencl

SAXPY = kernels.workload("saxpy").code_object("gfx900")
X = np.arange(100, dtype=np.float32)


@pytest.fixture
def saxpy(cli):
    """y = 1 - 2 x, with more options or other ones."""
    np.save("x.npy", X)
    np.save("y.npy", np.ones_like(X))
    return lambda *options: cli("run", SAXPY, "y.npy", "x.npy", "-2", X.size, *options)


def files():
    return sorted(
        str(path) for path in Path().rglob("*") if path.name not in ("x.npy", "y.npy") or path.parent.name
    )


def test_changed_arrays_go_to_a_new_folder_each_time(saxpy):
    for folder in ("fastgcn-out", "fastgcn-out-2"):
        outcome = saxpy("-g", 128)
        assert (outcome.status, outcome.out) == (0, "")
        assert f"saved {folder}/y.npy" in outcome.err
        np.testing.assert_array_equal(np.load(f"{folder}/y.npy"), 1 - 2 * X, strict=True)
    assert files() == ["fastgcn-out", "fastgcn-out-2", "fastgcn-out-2/y.npy", "fastgcn-out/y.npy"]
    assert (np.load("y.npy") == 1).all()


def test_inputs_are_overwritten_only_on_request(saxpy):
    refused = saxpy("-g", 128, "-o", ".")
    assert refused.status == 2
    assert "--overwrite" in refused.err
    assert (np.load("y.npy") == 1).all()
    assert saxpy("-g", 128, "-o", ".", "--overwrite").status == 0
    np.testing.assert_array_equal(np.load("y.npy"), 1 - 2 * X)


def test_a_full_disk_leaves_the_old_file(saxpy, monkeypatch):
    def fail(file, array):
        file.write(b"half")
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(np, "save", fail)
    outcome = saxpy("-g", 128, "-o", ".", "--overwrite")
    assert (outcome.status, files()) == (2, [])
    assert "No space" in outcome.err
    assert (np.load("y.npy") == 1).all()


def test_json_grid_and_offset(saxpy):
    report = saxpy("--grid", 3, "--block", 16, "--global-offset", 10, "-o", "a/b", "--json").json
    assert (report["kernel"], report["target"], report["stats"]["wavefronts"]) == ("saxpy", "gfx900", 3)
    assert report["outputs"] == [{"argument": 0, "path": "a/b/y.npy"}]
    np.testing.assert_array_equal(np.load("a/b/y.npy"), np.where((X >= 10) & (X < 58), 1 - 2 * X, 1))


def test_a_fresh_buffer_is_saved_even_if_it_stays_zero(cli):
    assert cli("run", SAXPY, "zeros:float:2x3", "null", 1, 0, "-g", 64, "-o", "out").status == 0
    np.testing.assert_array_equal(np.load("out/y.npy"), np.zeros((2, 3), np.float32), strict=True)


def test_numpys_default_type_for_a_float_pointer_is_refused(saxpy):
    np.save("x.npy", X.astype(float))
    status, _, err = saxpy("-g", 128)
    assert status == 2
    assert "(float* x) of saxpy points to float32, but its array holds float64" in err


def test_local_memory_device_engine_and_threads(cli):
    np.save("keys.npy", np.arange(128, dtype=np.uint32)[::-1])
    code = kernels.workload("bitonic_sort").code_object("gfx600")
    options = "--device", "tahiti", "--engine", "interpreter", "--threads", 1
    assert cli("run", code, "keys.npy", "local:512", "-g", 64, "-l", 64, *options).status == 0
    np.testing.assert_array_equal(np.load("fastgcn-out/keys.npy"), np.arange(128))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ((), "--global-size"),
        (("-g", "12q"), "12q"),
        (("--grid", 2), "--block"),
        (("-g", 128, "--thread", 2), "no such option"),
        (("-g", 128, "--threads", "many"), "--threads"),
        (("-g", 128, "7"), "argument"),
        (("-g", 4096, "-l", 4096), "256"),
        (("-g", 128, "-k", "[/bold]"), "[/bold]"),
        (("-g", 128, "--arch", "gfx600"), "gfx900"),
        (("-g", 128, "--device", "tahitti"), "tahitti"),
        (("-g", 128, "--engine", "fast"), "fast"),
        (("-g", 128, "-o", "x.npy"), "is a file"),
    ],
)
def test_wrong_usage(saxpy, options, cause):
    outcome = saxpy(*options)
    assert (outcome.status, files()) == (2, [])
    assert cause in outcome.err


def test_a_fault_is_status_1_and_saves_nothing(cli):
    outcome = cli("run", SAXPY, "zeros:float:63", "zeros:float:64", 1, 64, "-g", 64, "--json")
    assert (outcome.status, outcome.json["error"]["kind"], files()) == (1, "MemoryFault", [])
    assert "lane 63" in outcome.err


@needs_opencl
def test_source_with_options_and_printf(cli):
    Path("two.cl").write_text("""
        kernel void quiet(void) {}
        kernel void greet(int n) { printf("[red]%d\\n", n * FACTOR); }
    """)
    command = "run", "two.cl", "7", "-g", 1, "--arch", "fiji", "--options", "-O1 -DFACTOR=6"
    undecided = cli(*command)
    assert undecided.status == 2
    assert "greet" in undecided.err
    assert cli(*command, "-k", "greet")[:2] == (0, "[red]42\n")


@needs_assembler
@pytest.mark.parametrize(("stack_bytes", "status"), [(1024, 1), (8192, 0)])
def test_the_stack_is_set_by_an_option_or_a_key(cli, stack_bytes, status):
    Path("k.ll").write_bytes(RECURSIVE)
    np.save("depth.npy", np.array([40], np.int32))
    Path("case.toml").write_text(
        f'version = 1\nfile = "k.ll"\nkernel = "descend"\ntargets = "gfx900"\nglobal_size = 1\n'
        f'stack_bytes = {stack_bytes}\narguments = ["depth"]\nbuffers.depth = "depth.npy"\n'
    )
    launch = ("k.ll", "depth.npy", "--arch", "gfx900", "-g", 1, "--stack-bytes", stack_bytes)
    for outcome in (cli("run", *launch), cli("run", "case.toml")):
        assert (outcome.status, "stack, which has 1,024 bytes" in outcome.err) == (status, bool(status))


@needs_opencl
def test_an_include_folder_may_be_a_word_of_its_own_in_options_for_a_case(cli):
    Path("headers").mkdir()
    Path("headers/value.h").write_text("#define VALUE 7\n")
    Path("k.cl").write_text('#include "value.h"\nkernel void k(global int *out) { *out = VALUE; }')
    Path("case.toml").write_text(
        'version = 1\nsource = "k.cl"\ntargets = "gfx900"\nglobal_size = 1\narguments = ["out"]\n'
        'buffers.out = { values = [0], type = "int" }\nexpect.out = [7]\n'
    )
    assert cli("run", "case.toml", "--options", "-I headers").status == 0
