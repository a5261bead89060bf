"""Emits the operations of the lane IR as LLVM vector code, for both engines."""
