"""A suite on real Dask workers, over loopback."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import fastgcn
from fastgcn.cases.suite import cluster
from tests.cases.samples import ENDLESS, SAXPY, WRONG, with_keys, write_case
from tests.loaders.samples import needs_assembler

distributed = pytest.importorskip("distributed")


@pytest.fixture
def scheduler(tmp_path):
    """Gives its address, and the processes of its two workers by name."""
    options = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "scheduler_kwargs": {"dashboard": False},
    }
    environment = {**os.environ, "PYTHONPATH": str(Path(fastgcn.__file__).parent.parent)}
    with distributed.LocalCluster(n_workers=0, **options) as local:
        command = [sys.executable, "-m", "distributed.cli.dask_worker", local.scheduler_address]
        command += [
            "--no-nanny",
            "--no-dashboard",
            "--nthreads",
            "1",
            "--host",
            "127.0.0.1",
            "--local-directory",
            ".",
            "--name",
        ]
        workers = {
            name: subprocess.Popen([*command, name], cwd=tmp_path, env=environment, stderr=subprocess.DEVNULL)
            for name in ("first", "second")
        }
        try:
            local.wait_for_workers(2, timeout=120)
            yield local, workers
        finally:
            for worker in workers.values():
                worker.kill()
                worker.wait()


@needs_assembler
def test_workers_need_none_of_our_files_and_one_may_die(tmp_path, scheduler, monkeypatch):
    local, workers = scheduler
    suite = tmp_path / "suite"
    slow = with_keys('timeout = 0.2\nexpect_error = "Timeout"', ENDLESS)
    for number in range(8):
        write_case(suite / f"slow{number}", slow, "mandelbrot")
    np.save(suite / "x.npy", np.arange(100, dtype=np.float32))
    from_file = SAXPY.replace('{ range = [0, 100], type = "float" }', '"{}"')
    write_case(suite / "above", from_file.replace("{}", "../x.npy"), targets=("gfx600", "gfx900"))
    write_case(suite / "absolute", from_file.replace("{}", str(suite / "x.npy")))
    write_case(suite / "include", 'version = 1\nfile = "k.s"\ntargets = "gfx803"\nglobal_size = 1')
    (suite / "include/k.s").write_text('#include "../end.h"')
    (suite / "end.h").write_text("s_endpgm")
    write_case(suite / "mistake", "version = 1")
    write_case(suite / "wrong", WRONG)

    # The workers do share this disk, so take every file away before they get a job.
    parcels = {}
    pack = cluster._parcel

    def packed_beforehand(jobs, settings, address, run=cluster.outcomes):
        parcels.update({job: pack(job, settings) for job in jobs if "mistake" not in job.name})
        for path in set(suite.iterdir()) - {suite / "mistake"}:
            shutil.rmtree(path) if path.is_dir() else path.unlink()
        return run(jobs, settings, address)

    monkeypatch.setattr(cluster, "outcomes", packed_beforehand)
    monkeypatch.setattr(cluster, "_parcel", lambda job, settings: parcels.get(job) or pack(job, settings))
    killed = []

    def kill_a_busy_worker(done, total):
        busy = [worker.name for worker in list(local.scheduler.workers.values()) if worker.processing]
        if done >= 3 and busy and not killed:
            workers[busy[0]].kill()
            killed.append(busy[0])

    outcomes = fastgcn.run_suite(suite, scheduler=local.scheduler_address, progress=kill_a_busy_worker)
    assert killed and len(local.scheduler.workers) == 1 and len(outcomes) == 14
    assert {Path(each.case).name: each.status for each in outcomes if each.status != "passed"} == {
        "mistake": "invalid",
        "wrong": "failed",
    }


def test_a_bad_address_is_told(tmp_path):
    with pytest.raises(fastgcn.ArgumentError, match="cannot reach a Dask scheduler at nonsense://"):
        fastgcn.run_suite(write_case(tmp_path), scheduler="nonsense://")
