"""The recording's file, and when it no longer belongs to a case."""

import io
import json
import zipfile

import numpy as np
import pytest

import fastgcn
from fastgcn.cases.recording import About, Recording, code_hash, describe
from tests.cases.samples import SAXPY, with_keys, write_case

INPUTS = {"same": np.arange(4, dtype=np.int8), "changed": np.zeros((2, 2), np.float32)}
OUTPUTS = INPUTS | {"changed": np.float32([[1, -0.0], [np.nan, 4]])}
RECORDING = Recording(About(device="Ünnamed"), INPUTS, OUTPUTS, {"changed": np.arange(4) == 2})


def test_it_comes_back_as_it_was_saved_and_numpy_reads_it(tmp_path):
    RECORDING.save(tmp_path / "r.npz")
    loaded = fastgcn.load_recording(tmp_path / "r.npz")
    assert loaded.about == RECORDING.about
    for group in ("inputs", "outputs", "unstable"):
        assert repr(getattr(loaded, group)) == repr(getattr(RECORDING, group))
    with np.load(tmp_path / "r.npz") as plain:
        assert json.loads(plain["recording.json"])["version"] == 1
        assert plain["outputs/changed"].tobytes() == OUTPUTS["changed"].tobytes()
        assert "outputs/same" not in plain


def test_a_failed_save_leaves_the_earlier_file(tmp_path):
    RECORDING.save(tmp_path / "r.npz")
    earlier = (tmp_path / "r.npz").read_bytes()
    with pytest.raises(ValueError, match="Object arrays"):
        Recording(RECORDING.about, INPUTS, {"late": np.array([None])}).save(tmp_path / "r.npz")
    assert [(path.name, path.read_bytes()) for path in tmp_path.iterdir()] == [("r.npz", earlier)]


def test_a_recording_replaces_no_other_archive(tmp_path):
    np.savez(tmp_path / "data.recording.npz", x=[1, 2])
    with pytest.raises(fastgcn.ArgumentError, match="something other than a recording"):
        RECORDING.save(tmp_path / "data.recording.npz")
    assert np.load(tmp_path / "data.recording.npz")["x"].tolist() == [1, 2]


def test_damage_is_refused_or_harmless(tmp_path):
    path = tmp_path / "r.npz"
    RECORDING.save(path)
    whole, refused = path.read_bytes(), 0
    for place in range(0, len(whole), 3):
        for damaged in (whole[:place], whole[:place] + bytes([whole[place] ^ 0x55]) + whole[place + 1 :]):
            path.write_bytes(damaged)
            try:
                assert repr(fastgcn.load_recording(path).outputs) == repr(OUTPUTS)
            except fastgcn.LoadError:
                refused += 1
    assert refused > len(whole) // 3


def test_other_files_are_told_apart(tmp_path):
    np.savez(tmp_path / "plain.npz", x=np.ones(1))
    with pytest.raises(fastgcn.LoadError, match=r"not a recording.*no recording\.json"):
        fastgcn.load_recording(tmp_path / "plain.npz")
    with zipfile.ZipFile(newer := io.BytesIO(), "w") as archive:
        archive.writestr("recording.json", '{"version": 2}')
    (tmp_path / "newer.npz").write_bytes(newer.getvalue())
    with pytest.raises(fastgcn.LoadError, match="version 2; this fastgcn reads 1"):
        fastgcn.load_recording(tmp_path / "newer.npz")


def test_it_knows_its_kernel_launches_and_inputs(tmp_path):
    text = with_keys('source = "k.cl"')
    (tmp_path / "k.cl").write_text('#include "k.h"\n')
    (tmp_path / "k.h").write_text("one\n")
    case = fastgcn.load_case(write_case(tmp_path, text))
    (launch,) = case.launches
    about = About(device="", code=[code_hash(case, launch, tmp_path / "k.cl")], launches=[describe(launch)])
    recording = Recording(about, case.inputs(), {})

    def mismatches(text):
        return " ".join(recording.mismatches(fastgcn.load_case(write_case(tmp_path, text))))

    (tmp_path / "k.cl").write_text('#include "k.h"\n', "utf-8-sig", newline="\r\n")
    assert mismatches(text) == ""
    assert mismatches(text.replace("fill = 1", "fill = 2")).endswith("other inputs: y")
    assert "other launches" in mismatches(text.replace('"x", 2', '"x", 3'))
    assert "another kernel" in mismatches(SAXPY)
    (tmp_path / "k.h").write_text("two\n")
    assert "another kernel" in mismatches(text)
