"""Occupancy in `info`, and `run` with a device, a GWS base and a seed."""

from pathlib import Path

import numpy as np
import pytest

import kernels
from tests.loaders.samples import needs_assembler

GEMM = kernels.workload("gemm_tiled").code_object("gfx803")
SAXPY = kernels.workload("saxpy").code_object("gfx600")


def occupancy(cli, *words):
    return cli("info", *words, "--json").json["kernels"][0]["occupancy"]


@pytest.mark.parametrize(
    ("options", "groups", "wavefronts", "limit"),
    [
        ((), 32 * 10, 1280, "wavefront slots"),
        (("-l", "64"), 32 * 40, 1280, "wavefront slots"),
        (("-l", "16x8"), 32 * 16, 1024, "barriers"),
        (("--lds-bytes", 20000), 32 * 3, 384, "LDS"),
        (("--lds-bytes", 32769), 0, 0, "LDS"),
    ],
)
def test_info_shows_occupancy_and_its_limit(cli, options, groups, wavefronts, limit):
    report = occupancy(cli, SAXPY, *options)
    assert (report["device"], report["groups"], report["wavefronts"]) == ("tahiti", groups, wavefronts)
    assert report["limit"] == limit
    text = cli("info", SAXPY, *options).out
    assert f"tahiti holds {groups:,} workgroups" in text
    assert f"limited by {limit}" in text


def test_occupancy_follows_the_device(cli):
    fiji, polaris = occupancy(cli, GEMM), occupancy(cli, GEMM, "--device", "polaris10")
    assert fiji["groups"] == 64 * fiji["groups_per_compute_unit"] > 0
    assert polaris["groups"] == 36 * fiji["groups_per_compute_unit"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--device", "tahiti"), "cannot run"),
        (("--device", "voodoo"), "unknown device"),
        (("-l", "64"), "requires a group size"),
        (("-l", "many"), "is not a size"),
        (("-l", "1,1,1,1"), "one to three"),
        (("--lds-bytes", "-1"), "--lds-bytes"),
    ],
)
def test_info_refuses_what_could_not_launch(cli, options, message):
    outcome = cli("info", GEMM, *options)
    assert outcome.status == 2
    assert message in outcome.err


@needs_assembler
@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        ((), 1, "on GWS resource 3,"),
        (("--gws-base", 10), 1, "on GWS resource 13 "),
        (("--gws-base", 63, "--device", "tahiti"), 1, "on GWS resource 2 "),
        (("--gws-base", 64), 2, "from 0 to 63"),
    ],
)
def test_a_deadlock_names_the_resource_after_the_base(cli, options, status, message):
    Path("wait.s").write_text("s_mov_b32 m0, 0\nds_gws_sema_p offset:3 gds\ns_endpgm\n")
    outcome = cli("run", "wait.s", "--arch", "gfx600", "-g", 64, *options)
    assert outcome.status == status
    assert message in outcome.err


def test_a_seed_changes_an_order_that_is_luck_and_replays_it(cli):
    compaction = kernels.workload("compaction").code_object("gfx600")
    np.save("values.npy", np.arange(1, 1025, dtype=np.uint32))

    def kept(*options):
        arguments = "zeros:uint:1024", "zeros:uint:1", "values.npy", 1024, 0
        assert (
            cli("run", compaction, *arguments, "-g", 1024, "-o", "out", "--overwrite", *options).status == 0
        )
        return list(np.load("out/kept.npy"))

    assert kept("--threads", 1) == sorted(kept("--seed", 0)) == list(range(1, 1025))
    assert kept("--seed", 0) == kept("--seed", 0) != kept("--seed", 1)
