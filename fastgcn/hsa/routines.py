"""Loads the code in `native/`."""

import ctypes

from fastgcn.native import cache, code_loader
from fastgcn.native.code_loader import Delays


def _compiled() -> bytes:
    from fastgcn.hsa.native.locked import access_locked
    from fastgcn.hsa.native.packets import process_packets
    from fastgcn.hsa.native.waiting import wake_sleepers
    from fastgcn.native.compiler import compile_object
    from fastgcn.native.host import host_target

    return compile_object([process_packets, wake_sleepers, access_locked], host_target(), thorough=True)


class Routines:
    """Calls release the GIL."""

    def __init__(self) -> None:
        digest = cache.digest_of_folders("hsa").hex()
        code, word = code_loader.routines(f"hsa {digest}", _compiled, Delays()), ctypes.c_int64
        self.process_packets = ctypes.CFUNCTYPE(word, word)(code.address_of("process_packets"))
        self.wake_sleepers = ctypes.CFUNCTYPE(word, word, word)(code.address_of("wake_sleepers"))
        self.access_locked = code.address_of("access_locked")
