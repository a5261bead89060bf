"""A fast emulator for AMD GCN GPU kernels."""
