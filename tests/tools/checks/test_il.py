from pathlib import Path

import numpy as np
import pytest

import fastgcn

EXAMPLES = Path(__file__).parents[3] / "kernels" / "shared_registers"
HEAD = """il_cs_2_0
dcl_num_thread_per_group 128
dcl_lds_id(0) 512
dcl_literal l0, 2, 256, 4, 0
ishl r0.x, vTidInGrpFlat.x, l0.x
"""
EXCHANGE = """lds_store_id(0) r0.x, r0.x
{}
ixor r0.y, r0.x, l0.y
lds_load_id(0) r1.x, r0.y
mov g[vAbsTidFlat.x], r1.x"""


def findings_of(body, check="all", **options):
    kernel = fastgcn.load(f"{HEAD}{body}\nend\n".encode())["main"]
    return kernel.run(g=np.zeros((128, 4), np.uint32), global_size=128, check=check, **options).findings


def test_a_fence_orders_an_exchange():
    assert findings_of(EXCHANGE.format("fence_threads_lds")) == []
    (finding,) = findings_of(EXCHANGE.format("fence_lds"), "race")
    assert [each.source for each in finding.locations] == ["<source>:6", "<source>:9"]


@pytest.mark.parametrize(
    ("body", "rule", "words"),
    [
        ("mov g[vAbsTidFlat.x], r7.y", "undefined-store", "r7.y, which was never written"),
        ("lds_load_id(0) r1.x, r0.x\nmov g[vAbsTidFlat.x], r1.x", "undefined-store", "LDS that holds no"),
        ("if_logicalnz r3.x\nmov g[0], l0\nendif", "undefined-branch", "r3.x"),
        ("mov g[0], r0.x", "lane-conflict", "tear"),
        ("iadd r0.x, r0.x, l0.z\nlds_store_id(0) r0.x, l0.x\nmov g[0], l0", "dropped-access", "512 bytes"),
        (
            "iadd r0.x, r0.x, l0.x\nlds_store_id(0) r0.x, l0.x\nmov g[0], l0",
            "realigned-access",
            "multiple of 4",
        ),
    ],
)
@pytest.mark.parametrize("engine", ["interpreter", "jit"])
def test_a_fault(body, rule, words, engine):
    findings = [each for each in findings_of(body, engine=engine) if each.rule != "data-race"]
    assert [each.rule for each in findings] == [rule]
    assert words in findings[0].message


def run(name, device, threads, check="all", **arrays):
    kernel = fastgcn.load(EXAMPLES / f"{name}.il")["main"]
    return kernel.run(global_size=-(-threads // 64) * 64, device=device, check=check, **arrays).findings


@pytest.mark.parametrize(
    ("name", "threads", "atomic", "lossy_wavefronts"),
    [
        ("count", 640, False, 0),
        ("count", 1297, False, 10),
        ("count", 1297, True, 0),
        ("count_by_parity", 2600, False, 0),
    ],
)
def test_lost_updates(name, threads, atomic, lossy_wavefronts):
    device = fastgcn.Device("rv770", atomic_shared_registers=atomic)
    assert run("clear", device, 640) == []
    findings = run(name, device, threads, cb0=np.uint32([threads, 0, 0, 0]))
    assert [(each.rule, each.count) for each in findings] == [("lost-update", 10)] * bool(lossy_wavefronts)
    assert run("fetch", device, 640, uav0=np.zeros(640, np.uint32)) == []


def test_shared_registers_start_undefined_and_any_launch_may_set_them():
    device, sums = fastgcn.Device("rv770"), np.zeros(640, np.uint32)
    (finding,) = run("fetch", device, 640, uav0=sums)
    assert "a shared register that holds no defined value" in finding.summary
    run("clear", device, 640, check=())
    assert run("fetch", device, 640, uav0=sums) == []
