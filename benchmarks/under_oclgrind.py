"""`oclgrind … python -m benchmarks.under_oclgrind NAME SIZE` prints the seconds that one launch takes."""

import sys
import time

import pyopencl as cl

import kernels
from benchmarks.native import NativeRun

if __name__ == "__main__":
    workload, size = kernels.workload(sys.argv[1]), int(sys.argv[2])
    (platform,) = (each for each in cl.get_platforms() if each.name == "Oclgrind")
    launch = workload.launch(size)
    run = NativeRun(cl.Context(platform.get_devices()), workload.source.read_text(), workload.name, launch)
    start, cpu_start = time.perf_counter(), time.process_time()
    run()
    print(time.perf_counter() - start, time.process_time() - cpu_start)
    workload.check(run.finished(), workload.expected(launch))
