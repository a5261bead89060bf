"""Timings of fastgcn beside native OpenCL runtimes. Run them with `pytest benchmarks`."""
