"""Gets native code for the host: numba's compiler, an LLVM builder and the disk cache."""
