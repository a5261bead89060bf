"""What a Radeon HD 4870 X2 returned, as an AMD forum thread printed it, and the mechanism behind that."""

from functools import cache
from pathlib import Path

import numpy as np
import pytest

import fastgcn

FOLDER = Path(__file__).parents[2] / "kernels" / "shared_registers"
SLOTS = 640  # ten SIMDs of 64 lanes


@cache
def example(name):
    return fastgcn.load(FOLDER / f"{name}.il")["main"]


def counted(name, count, device=None, **options):
    device, counts = device or fastgcn.Device("rv770"), np.zeros(SLOTS, np.uint32)
    example("clear").run(global_size=SLOTS, device=device, **options)
    example(name).run(cb0=count, global_size=-(-count // 64) * 64, device=device, **options)
    example("fetch").run(uav0=counts, global_size=SLOTS, device=device, **options)
    return counts.tolist()


def traced(count, device, **options):
    quadruples = np.zeros((SLOTS, 4), np.uint32)
    example("trace_clear").run(global_size=SLOTS, device=device, **options)
    example("trace_count").run(cb0=count, global_size=count, device=device, **options)
    example("trace_fetch").run(g=quadruples, global_size=SLOTS, device=device, **options)
    return quadruples.tolist()


def shader(body, group=64, registers=1):
    text = f"il_cs_2_0\ndcl_num_thread_per_group {group}\ndcl_shared_temp sr{registers}\n{body}\nend"
    return fastgcn.load(text.encode())["main"]


def test_17_threads_show_in_the_last_block():
    assert counted("count", 17) == [0] * 576 + [1] * 17 + [0] * 47


@pytest.mark.parametrize("count", [640, 641, 657, 1000, 1279, 1280])
def test_a_second_wavefront_on_a_simd_is_lost(count):
    assert counted("count", count) == [1] * SLOTS


@pytest.mark.parametrize("options", [{"threads": 1}, {"threads": 4}, {"engine": "jit"}, {"seed": 5}], ids=str)
def test_a_third_counts(options):
    assert counted("count", 1297, **options) == [1] * 576 + [2] * 17 + [1] * 47


def test_up_to_640_threads_count_exactly():
    assert all(sum(counted("count", count)) == count for count in range(1, 641, 13))


@pytest.mark.parametrize("threads", [1, 3])
def test_trace_of_657_threads(threads):
    expected = [[1, 64 + fetcher, 64 + fetcher, fetcher] for fetcher in range(576)]
    expected += [[1, lane, 640 + lane if lane < 17 else lane, 576 + lane] for lane in range(64)]
    assert traced(657, fastgcn.Device("rv770"), threads=threads) == expected


@pytest.mark.parametrize("count", [17, 657, 1297, 5000, 100_001])
def test_a_register_for_each_parity_counts_exactly(count):
    assert sum(counted("count_by_parity", count)) == count


def test_atomic_registers_give_what_the_poster_expected():
    device = fastgcn.Device("rv770", atomic_shared_registers=True)
    assert counted("count", 1297, device) == [2] * 576 + [3] * 17 + [2] * 47


def test_atomic_registers_still_lose_an_update_of_several_instructions():
    device = fastgcn.Device("rv770", atomic_shared_registers=True)
    assert {count for count, *_ in traced(657, device)} == {1}


@pytest.mark.parametrize(("waves", "groups"), [(2, 10), (2, 30), (3, 10), (3, 20), (3, 30), (16, 20)])
def test_consecutive_wavefronts_pair_up_whatever_the_group_size(waves, groups):
    device, on_each = fastgcn.Device("rv770"), waves * groups // 10
    body = "iadd sr0.x, sr0.x, 1\nfence_threads\niadd sr0.y, sr0.y, 1\nmov sr0.z, vAbsTidFlat"
    shader(body, 64 * waves).run(global_size=64 * waves * groups, device=device)
    assert (device.shared_registers[:, 0, :, :2] == (on_each + 1) // 2).all()
    last_wavefronts = (groups - 10 + np.arange(10)[:, None]) * waves + waves - 1
    assert (device.shared_registers[:, 0, :, 2] == 64 * last_wavefronts + np.arange(64)).all()


def test_a_pair_out_of_step_loses_nothing():
    device = fastgcn.Device("rv770")
    body = "ult r0.x, vTidInGrpFlat, 64\nif_logicalnz r0.x\nnop\nnop\nendif\niadd sr0, sr0, 1"
    shader(body, 128).run(global_size=128, device=device)
    assert (device.shared_registers[0, 0] == 2).all()


def test_long_loops_stay_in_step():
    device = fastgcn.Device("rv770")
    body = "def i0, 20000, 0, 0\nloop i0\niadd sr0.x, sr0.x, 1\nendloop"
    shader(body, 256).run(global_size=256, device=device)
    assert (device.shared_registers[0, 0, :, 0] == 2 * 20000).all()


def test_a_wavefront_can_wait_for_one_in_a_later_pair():
    device = fastgcn.Device("rv770")
    body = """ult r0.x, vTidInGrpFlat, 192
        if_logicalnz r0.x
            whileloop
                break_logicalnz sr0.x
            endloop
            mov sr0.y, sr0.x
        else
            mov sr0.x, 7
        endif"""
    shader(body, 256).run(global_size=256, device=device, timeout=60)
    assert (device.shared_registers[0, 0] == [7, 7, 0, 0]).all()


def test_every_launch_moves_the_pointer_on():
    device = fastgcn.Device("rv770")
    fastgcn.load(b"il_cs\ndcl_num_thread_per_group 64\nend")["main"].run(global_size=13 * 64, device=device)
    shader("mov sr0, 5").run(global_size=64, device=device)
    assert device.shared_registers[:, 0, 0, 0].tolist() == [0, 0, 0, 5, 0, 0, 0, 0, 0, 0]


def test_a_launch_without_a_device_starts_clean():
    kernel, out = shader("iadd sr0, sr0, 1\nmov g[vaTid.x], sr0"), np.zeros((64, 4), np.uint32)
    for _ in range(2):
        kernel.run(g=out, global_size=64)
    assert (out == 1).all()


def test_a_timeout_names_the_place_and_leaves_the_device_usable():
    device = fastgcn.Device("rv770")
    with pytest.raises(fastgcn.Timeout, match=r"running at `.*<source>:[4-6]"):
        shader("whileloop\nbreak_logicalnz sr0.x\nendloop").run(global_size=64, device=device, timeout=0.05)
    assert sum(counted("count", 17, device)) == 17


def test_only_the_rv770_has_them():
    with pytest.raises(fastgcn.ArgumentError, match="which rv770 has and tahiti has not"):
        example("clear").run(global_size=64, device=fastgcn.Device("tahiti"))
    with pytest.raises(fastgcn.ArgumentError, match="only rv770"):
        fastgcn.Device("tahiti", atomic_shared_registers=True)
