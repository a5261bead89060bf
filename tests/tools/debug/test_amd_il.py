from pathlib import Path

import numpy as np

import fastgcn
import kernels

# Threads below 10 add 5 three times, and the others multiply by 5.
SHADER = b"""il_cs_2_0
dcl_num_thread_per_group 64
dcl_literal l0, 10, 5, 3, 1
mov r0, vAbsTidFlat.x
ult r1.x, r0.x, l0.x
if_logicalnz r1.x
  mov r2.x, l0.z
  whileloop
    break_logicalz r2.x
    iadd r0.y, r0.y, l0.y
    iadd r2.x, r2.x, l0_neg(xyzw).w
  endloop
else
  imul r0.y, r0.y, l0.y
endif
mov r3.z, l0.z
mov g[vAbsTidFlat.x], r0
end
"""
IDS = np.arange(128)
RESULTS = np.where(IDS < 10, IDS + 15, IDS * 5)


def test_profile():
    g = np.zeros((128, 4), np.uint32)
    profile = fastgcn.profile(fastgcn.load(SHADER)["main"], g=g, global_size=128)
    rows = {row.text: row for row in profile.rows}
    assert (g[:, 1] == RESULTS).all()
    counts = [
        (rows[text].executions, rows[text].lanes)
        for text in ("iadd r0.y, r0.y, l0.y", "imul r0.y, r0.y, l0.y")
    ]
    assert counts == [(3, 30), (2, 118)]
    store = rows["mov g[vAbsTidFlat.x], r0"]
    assert (store.lanes, store.bytes, store.coalescing) == (128, g.nbytes, 1)
    assert store.source.endswith(":17")
    assert profile.total.executions == profile.result.stats.wave_instructions


def test_a_trace_names_temporaries_even_if_nothing_reads_them():
    g = np.zeros((128, 4), np.uint32)
    steps = list(fastgcn.trace(fastgcn.load(SHADER)["main"], g=g, global_size=128))
    assert (g[:, 1] == RESULTS).all()
    changes = {str(step.instruction): step.changes for step in steps}
    assert list(changes["mov r0, vAbsTidFlat.x"]) == ["r0.x", "r0.y", "r0.z", "r0.w"]
    assert changes["if_logicalnz r1.x"] == {"exec": 0x3FF}
    assert (changes["imul r0.y, r0.y, l0.y"]["r0.y"] == RESULTS[:64]).all()
    assert (changes["mov r3.z, l0.z"]["r3.z"] == 3).all()
    assert [step.number for step in steps] == list(range(len(steps)))


def test_stepper():
    g = np.zeros((128, 4), np.uint32)
    with fastgcn.Stepper(fastgcn.load(SHADER)["main"], g=g, global_size=128, group=1) as stepper:
        stepper.break_at("imul")
        stepper.run()
        stepper.vectors["r0.y"][0] = 1
        stepper.finish()
    assert g[64:66, 1].tolist() == [5, 325]


def test_a_traced_pair_still_loses_its_update():
    count = fastgcn.load(Path(kernels.__file__).parent / "shared_registers" / "count.il")["main"]
    fetch = fastgcn.load(Path(kernels.__file__).parent / "shared_registers" / "fetch.il")["main"]
    device, counts = fastgcn.Device("rv770"), np.zeros(640, np.uint32)
    steps = list(fastgcn.trace(count, cb0=1280, global_size=1280, device=device, group=13))
    assert [str(step.instruction).split()[0] for step in steps] == ["uge", "ret_logicalnz", "iadd", "end"]
    fetch.run(uav0=counts, global_size=640, device=device)
    assert (counts == 1).all()
