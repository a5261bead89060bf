"""Stands in for ROCm's `libhsa-runtime64`, so that whole programs run on emulated GPUs.

`client/` is a small C library that is preloaded into the program. Each process that calls `hsa_init` gets a
`Session`: a process of fastgcn's own, which answers its calls and runs its queues. They share one range of
addresses, the window, in which all device memory lies.
"""
