"""`check=` and what it gives, on committed code, so that these need no compiler."""

import pickle
import struct
import sys

import numpy as np
import pytest

import fastgcn
import kernels
from kernels.emulate import run

NO_WAIT = struct.pack("<I", 0xBF8CCF7F)


def saxpy(faulty=True):
    """With `faulty`, it does not wait for its loads."""
    file = kernels.workload("saxpy").code_object("gfx900").read_bytes()
    wait = struct.pack("<I", 0xBF8C0F70)  # s_waitcnt vmcnt(0)
    assert file.count(wait) == 1
    return fastgcn.load(file.replace(wait, NO_WAIT) if faulty else file)["saxpy"]


def launch(kernel, size=1024, count=None, **options):
    y, x = np.ones(size, np.float32), np.ones(size, np.float32)
    return kernel.run(y, x, 2.0, count or size, global_size=count or size, local_size=256, **options)


def test_a_finding():
    kernel = saxpy()
    (finding,) = launch(kernel, check="all").findings
    instructions = {each.address: str(each) for each in kernel.instructions()}
    assert (finding.kind, finding.count, finding.workgroup, finding.wavefront) == (
        "waitcnt",
        16,
        (0, 0, 0),
        0,
    )
    assert instructions[finding.address].startswith(("v_fma", "v_mac"))
    assert all(instructions[each.address] in finding.message for each in finding.locations)
    assert "`s_waitcnt vmcnt(0)`" in finding.message
    assert pickle.loads(pickle.dumps(finding)) == finding
    assert launch(saxpy(), size=256, check="waitcnt").findings[0].id == finding.id


@pytest.mark.parametrize(
    ("check", "count"),
    [((), 0), ("", 0), (None, 0), ("race", 0), (["race", "waitcnt"], 1), ("Race, WAITCNT", 1), ({"all"}, 1)],
)
def test_only_the_named_checks_report(check, count):
    assert len(launch(saxpy(), check=check).findings) == count


@pytest.mark.parametrize("check", ["races", ["all", 3], True, b"all"])
def test_an_unknown_check_is_refused(check):
    with pytest.raises(fastgcn.ArgumentError, match="waitcnt, race, uninit"):
        launch(saxpy(), check=check)


@pytest.mark.parametrize("options", [{"engine": "jit"}, {"threads": 3}, {"seed": 5}])
@pytest.mark.parametrize("name", ["histogram", "grid_sum"])
def test_checking_changes_neither_results_nor_later_launches(name, options):
    workload = kernels.workload(name)
    kernel, counts = fastgcn.load(workload.code_object("gfx700"))[name], set()
    for check in ("all", (), "all"):
        launched = workload.launch(workload.test_size)
        expected = workload.expected(launched)
        result = run(kernel, launched, check=check, **options if check else {"engine": "interpreter"})
        workload.check(launched, expected)
        assert result.findings == []
        if check and options.get("engine") == "jit":
            unchecked = run(kernel, workload.launch(workload.test_size), **options)
            assert result.stats.interpreted_instructions <= unchecked.stats.interpreted_instructions
        counts.add(result.stats.wave_instructions)
    assert len(counts) == 1 or name == "grid_sum"  # which polls


def test_a_failed_launch_keeps_its_findings():
    with pytest.raises(fastgcn.MemoryFault) as caught:
        launch(saxpy(), count=2048, check="all")
    (finding,) = caught.value.findings
    assert finding.message in caught.value.__notes__


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_shadow_memory_follows_the_memory_touched():
    """Two arrays of 1 GiB, of which 4 KiB are used. `progress` is last called while the shadows exist."""

    def resident_bytes():
        with open("/proc/self/statm") as file:
            return int(file.read().split()[1]) * 4096

    kernel, during = saxpy(faulty=False), []
    launch(kernel, check="all")
    y, x, before = np.zeros(1 << 28, np.float32), np.zeros(1 << 28, np.float32), resident_bytes()
    kernel[4, 256](y, x, 2.0, 1024, check="all", progress=lambda *_: during.append(resident_bytes()))
    assert max(during) - before < 8 << 20
