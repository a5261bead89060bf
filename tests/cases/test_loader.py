"""What a case file may say, and what its mistakes are told."""

import pickle
import re

import numpy as np
import pytest

import fastgcn
from fastgcn.cases import loader
from fastgcn.cases.data import ORIGINS
from tests.cases.samples import SAXPY, with_keys, write_case

X = 'x = { range = [0, 100], type = "float" }'
Y = "y = { range = [1, 201, 2] }"


def buffer(folder, entry):
    return fastgcn.load_case(write_case(folder, SAXPY.replace(X, f"x = {entry}"))).inputs()["x"]


@pytest.mark.parametrize(
    ("entry", "expected"),
    [
        ('{ values = [[1, 2], [3, 0xff]], type = "uchar" }', np.uint8([[1, 2], [3, 255]])),
        ('{ values = [1, -inf, 2.5], type = "HALF" }', np.float16([1, -np.inf, 2.5])),
        ('{ fill = -0.0, type = "double", shape = [1, 2] }', np.float64([[-0.0, -0.0]])),
        ('{ range = [5, -4, -4], type = "int8" }', np.int8([5, 1, -3])),
        ('{ range = [252, 256], type = "uchar", shape = [2, 2] }', np.uint8([[252, 253], [254, 255]])),
        ('{ range = [0, 1, 0.25], type = "float" }', np.float32([0, 0.25, 0.5, 0.75])),
        ('{ fill = 18446744073709551615, type = "ulong", shape = 1 }', np.uint64([2**64 - 1])),
        ('"big-endian.NPY"', np.int32([[1, 2], [3, 4]])),
        ('"both.npz"', np.int16([7])),
        ('{ file = "both.npz", key = "other" }', np.int16([8])),
        ('{ file = "raw.bin", type = "ushort" }', np.uint16([0x0201, 0x0403])),
        ('"raw.bin"', np.uint8([1, 2, 3, 4])),
    ],
)
def test_each_origin_of_data(tmp_path, entry, expected):
    with (tmp_path / "big-endian.NPY").open("wb") as file:
        np.save(file, np.asfortranarray([[1, 2], [3, 4]], ">i4"))
    np.savez(tmp_path / "both.npz", x=np.int16([7]), other=np.int16([8]))
    (tmp_path / "raw.bin").write_bytes(bytes([1, 2, 3, 4]))
    array = buffer(tmp_path, entry)
    assert (array.dtype, array.shape, array.tobytes()) == (expected.dtype, expected.shape, expected.tobytes())
    assert array.flags.writeable and array.flags.c_contiguous


def test_random_data_follows_its_documented_recipe(tmp_path):
    raw = np.random.PCG64(7).random_raw(70_000).tolist()
    integers = buffer(tmp_path, '{ random = [-3, 4], seed = 7, type = "short", shape = 70_000 }')
    assert integers.tolist() == [-3 + each % 7 for each in raw]
    floats = buffer(tmp_path, '{ random = [1, 3], seed = 7, type = "double", shape = 70_000 }')
    assert floats.tolist() == [1 + 2 * (each >> 11) / 2**53 for each in raw]
    assert buffer(tmp_path, '{ random = [1, 1.002], seed = 7, type = "half", shape = 70_000 }').max() < 1.0015


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("version = 1", "", "version: is missing"),
        ("version = 1", "version = 2", "version: is 2, but this fastgcn reads version = 1"),
        ("128", "128 128", r"is not TOML.*line 4"),
        ("global_size", "Global_Sise", "Global_Sise: no such key; did you mean 'global_size'"),
        ("128", '"128"', "global_size: expected integer or array, got string"),
        ("128", "[1, 0]", r"global_size\[1\]: expected integer >= 1"),
        ("global_size", "grid", "grid: needs local_size"),
        ('"{target}.hsaco"', '"gfx90.hsaco"', "file: there is no file .*did you mean 'gfx900.hsaco'"),
        ("{target}.hsaco", "{target}.co", "file: '{target}.co' exists for no target"),
        ('"x", 2', '"xx", 2', r"arguments\[1\]: \[buffers\] has no 'xx'; did you mean 'x'"),
        ("2, 100]", '2, "uchar:300"]', r"arguments\[3\]: .*300"),
        ("2, 100]", "2, [1, 2]]", r"arguments\[3\]: a structure lists members with their types"),
        (
            "version = 1",
            'version = 1\ntargets = ["gfx9000"]',
            "targets: unknown target.*Did you mean 'gfx900'",
        ),
        (
            "version = 1",
            'version = 1\ndevice = { name = "fiji", gws_bas = 1 }',
            "device.gws_bas: .*'gws_base'",
        ),
        ("version = 1", 'version = 1\ndevice = "nothing"', "device: unknown device"),
        ("version = 1", 'version = 1\nexpect_error = "Dedlock"', "expect_error: .*did you mean 'Deadlock'"),
        ("version = 1", 'version = 1\nexpect_findings = ["races"]', "expect_findings: .*did you mean 'race'"),
        ("version = 1", 'version = 1\ncheck = "sync"\nexpect_findings = "race"', "check: leaves out 'race'"),
        ("version = 1", 'version = 1\nbindings = { device = "x" }', "bindings.device: is no resource"),
        (Y, f"{Y}\n[[launch]]\n[[launch]]\nrepeats = 2", r"launch\[1\].repeats: .*did you mean 'repeat'"),
        (Y, f"{Y}\ntimeout = 3", "expect.timeout: belongs above the first"),
        (Y, "z = [1]", r"expect.z: \[buffers\] has no 'z'"),
        (Y, "y = [1, 2]", "expect.y: has 2 elements, but the buffer has 100"),
        (Y, "y = { fill = 1, ulps = 2 }", "expect.y.ulps: no such key; did you mean 'ulp'"),
        (Y, "y = { fill = 1, relative = -1 }", "expect.y.relative: expected float >= 0"),
        (Y, 'y = { fill = 1, nan = "bit" }', "expect.y.nan: .*did you mean 'bits'"),
        (X, '"../x" = [1]', "buffers.../x: a buffer's name is letters"),
        (X, "x = 3", "buffers.x: takes a file name, or a table"),
        (X, "x = { fill = 1, shape = 2 }", "buffers.x.type: is missing"),
        (X, 'x = { fill = 1, type = "int" }', "buffers.x.shape: is missing"),
        (X, 'x = { fill = 1, values = [1], type = "int" }', "buffers.x: needs exactly one.*values and fill"),
        (X, 'x = { fill = 1, type = "flaot", shape = 1 }', "buffers.x.type: .*did you mean 'float'"),
        (X, 'x = { fill = 0.5, type = "int", shape = 1 }', "buffers.x.fill: int32 takes whole numbers"),
        (X, 'x = { fill = 1, type = "int", shape = [65536, 1000000] }', "buffers.x.shape: .*limit of 16 GiB"),
        (X, 'x = { range = [0, 257], type = "uchar" }', "buffers.x.range: .*256"),
        (X, 'x = { range = [0, 3, 0.5], type = "int" }', "buffers.x.range: int32 takes whole numbers"),
        (X, 'x = { range = [0, inf], type = "float" }', "buffers.x.range: .*limit"),
        (X, 'x = { range = [3, 0], type = "int" }', "buffers.x.range: steps of 1 do not lead from 3 to 0"),
        (X, 'x = { values = [[1], [2, 3]], type = "int" }', "buffers.x.values: .*equally long"),
        (X, 'x = { random = [0, 1], type = "float", shape = 1 }', "buffers.x.seed: random data needs a seed"),
        (X, 'x = { file = "three.bin", type = "int" }', "buffers.x.file: .*3 bytes are not a whole number"),
        (X, 'x = { file = "doubles.npy", type = "float" }', "buffers.x.type: is float, but .* holds float64"),
        (X, 'x = "three.npz"', "buffers.x.file: cannot read .*three.npz"),
    ],
)
def test_a_mistake_is_told_with_its_file_and_key(tmp_path, old, new, message):
    for name in ("three.bin", "three.npz"):
        (tmp_path / name).write_bytes(b"abc")
    np.save(tmp_path / "doubles.npy", np.ones(3))
    assert old in SAXPY
    with pytest.raises(fastgcn.LoadError, match=f"case.toml: {message}"):
        fastgcn.run_case(write_case(tmp_path, SAXPY.replace(old, new)))


ODD_VALUES = """2024-01-01 | -1 | 0 | 3 | 1e400 | nan | 0.5 | 1180591620717411303424 | true | "" | "\\u0000"
    | "x" | "." | "a:b" | [] | [[]] | [0, 0] | [-1, nan] | [0, 1180591620717411303424] | ["x"] | [{}] | {}
    | { name = 1 }"""


@pytest.mark.parametrize(
    "template",
    [
        *(
            f"KEY{key}"
            for key in loader._FileKeys.__struct_fields__
            if key not in ("repeat", "buffers", "expect")
        ),
        *(f"{X[:-1]}, {key} = ODD }}" for key in ("shape", "seed", "key")),
        *(
            f'x = {{ {key} = ODD, type = "{kind}", shape = 2 }}'
            for key in ORIGINS
            for kind in ("int", "half")
        ),
        *(f'x = {{ random = ODD, seed = 1, type = "{kind}", shape = 2 }}' for kind in ("int", "half")),
        *(f"{Y[:-1]}, {key} = ODD }}" for key in ("ulp", "absolute", "nan", "type", "unordered")),
    ],
)
def test_no_value_gives_another_exception(tmp_path, template, pytestconfig):
    refusals = 0
    for value in map(str.strip, ODD_VALUES.split("|")[:: 1 if pytestconfig.getoption("sweep") else 6]):
        if (key := template.removeprefix("KEY")) != template:
            text = with_keys(f"{key} = {value}", re.sub(rf"(?m)^{key} = .*", "", SAXPY))
        else:
            text = SAXPY.replace(X if template[0] == "x" else Y, template.replace("ODD", value))
        try:
            fastgcn.run_case(write_case(tmp_path, text), check=(), engine="interpreter")
        except fastgcn.Error:
            refusals += 1
    assert refusals


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


def test_nothing_is_unpickled(tmp_path):
    trap = Trap(tmp_path / "sprung")
    np.save(tmp_path / "objects.npy", np.array([trap]))
    np.savez(tmp_path / "objects.npz", x=np.array([trap]))
    (tmp_path / "pickle.npy").write_bytes(pickle.dumps(trap))
    for name in ("objects.npy", "objects.npz", "pickle.npy"):
        with pytest.raises(fastgcn.LoadError, match=f"cannot read .*{name}"):
            buffer(tmp_path, f'"{name}"')
    assert not trap.path.exists()


def test_a_bom_and_crlf_change_nothing(tmp_path):
    path = write_case(tmp_path)
    clean = fastgcn.load_case(path)
    path.write_text(f"\n\n{SAXPY}", "utf-8-sig", newline="\r\n")
    assert fastgcn.load_case(path) == clean


def test_targets_are_the_listed_ones_or_else_the_builds_that_exist(tmp_path):
    path = write_case(tmp_path, targets=("gfx900", "gfx600"))
    assert fastgcn.load_case(path).targets == ["gfx600", "gfx900"]
    assert list(map(fastgcn.load_case(path).suits, ["tahiti", "gfx803", "amdil"])) == [True, False, False]
    path.write_text(with_keys('source = "gfx900.hsaco"'))
    assert list(map(fastgcn.load_case(path).suits, ["tahiti", "gfx803", "amdil"])) == [True, True, False]
    path.write_text(with_keys('targets = "Tahiti"'))
    assert fastgcn.load_case(path).targets == ("gfx600",)
