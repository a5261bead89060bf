"""The calls of libamdhip64 that recording needs. They are the same from ROCm 5 to 7.

`hip_process.py` runs this file as a script, so it imports only from the standard library.
"""

import ctypes
import os
import re
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress
from ctypes import byref, c_int, c_size_t, c_uint, c_void_p
from multiprocessing.connection import Connection
from typing import Any

RELEASING = ("free", "unload")  # methods that have nothing left to do once the process has ended
_NAMES = ("libamdhip64.so", *(f"libamdhip64.so.{major}" for major in (7, 6, 5)))
_NOT_READY = 600
_POLL_SECONDS = 0.001
_NAME_BYTES = 256
_PROPERTIES_BYTES = 1 << 14  # a hipDeviceProp_t, which starts with the name, is laid out anew in each version
_COOPERATIVE_LAUNCH = "hipModuleLaunchCooperativeKernel"


def _library() -> ctypes.CDLL | None:
    """ROCM_PATH comes first, if it is set."""
    folders = [os.path.join(os.environ["ROCM_PATH"], "lib")] if os.environ.get("ROCM_PATH") else []
    for path in (os.path.join(folder, name) for folder in (*folders, "", "/opt/rocm/lib") for name in _NAMES):
        try:
            return ctypes.CDLL(path)
        except OSError as error:
            if os.path.exists(path):
                print(f"fastgcn: warning: cannot load HIP: {error}", file=sys.stderr)
    return None


class Runtime:
    """Addresses and handles are ints. A call that fails raises RuntimeError."""

    def __init__(self, line: Connection) -> None:
        self._line = line
        self._library: Any = _library()

    def serve(self) -> None:
        while True:
            method, arguments = self._line.recv()
            try:
                self._line.send((None, getattr(self, method)(*arguments)))
            except RuntimeError as error:
                self._line.send((str(error), None))

    def _check(self, name: str, status: int) -> None:
        if status:
            self._library.hipGetErrorName.restype = ctypes.c_char_p
            raise RuntimeError(f"{name} gave {self._library.hipGetErrorName(status).decode()}")

    def _call(self, name: str, *arguments: Any) -> None:
        self._check(name, getattr(self._library, name)(*arguments))

    def _ask(self, kind: Any, name: str, *arguments: Any) -> int:
        answer = kind()
        self._call(name, byref(answer), *arguments)
        return answer.value or 0

    def device_count(self) -> int:
        with suppress(RuntimeError):
            return self._ask(c_int, "hipGetDeviceCount") if self._library else 0
        return 0

    def launches_cooperatively(self) -> bool:
        return hasattr(self._library, _COOPERATIVE_LAUNCH)

    def version(self) -> str:
        major, rest = divmod(self._ask(c_int, "hipRuntimeGetVersion"), 10_000_000)
        return "{}.{}.{}".format(major, *divmod(rest, 100_000))

    def name_and_target(self, device: int) -> tuple[str, str]:
        properties = ctypes.create_string_buffer(_PROPERTIES_BYTES)
        is_new = hasattr(self._library, "hipGetDevicePropertiesR0600")
        self._call("hipGetDeviceProperties" + "R0600" * is_new, properties, device)
        found = re.search(rb"(gfx[0-9a-f]{3,}(?::\w+[+-])*)\0", properties.raw[_NAME_BYTES:])
        target = found[1].decode() if found else ""
        return properties.value.decode(errors="replace").strip() or target, target

    def use(self, device: int) -> None:
        self._call("hipSetDevice", device)

    def allocate(self, size: int) -> int:
        return self._ask(c_void_p, "hipMalloc", c_size_t(size))

    def free(self, address: int) -> None:
        self._library.hipFree(c_void_p(address))  # it fails only after an error that has been told

    def write(self, address: int, data: bytes) -> None:
        self._call("hipMemcpyHtoD", c_void_p(address), data, c_size_t(len(data)))

    def read(self, address: int, size: int) -> bytes:
        data = ctypes.create_string_buffer(size)
        self._call("hipMemcpyDtoH", data, c_void_p(address), c_size_t(size))
        return data.raw

    def load(self, code: bytes) -> int:
        return self._ask(c_void_p, "hipModuleLoadData", code)

    def unload(self, module: int) -> None:
        self._library.hipModuleUnload(c_void_p(module))

    def function(self, module: int, name: str) -> int:
        return self._ask(c_void_p, "hipModuleGetFunction", c_void_p(module), name.encode())

    def variable(self, module: int, name: str) -> range:
        size = c_size_t()
        address = self._ask(c_void_p, "hipModuleGetGlobal", byref(size), c_void_p(module), name.encode())
        return range(address, address + size.value)

    def set_stack_bytes(self, size: int) -> None:
        self._call("hipDeviceSetLimit", 0, c_size_t(size))  # hipLimitStackSize

    def launch(
        self, function: int, sizes: Sequence[int], arguments: Sequence[bytes], cooperative: bool
    ) -> None:
        """And wait. `sizes` are the grid's three, the block's three, and the bytes of dynamic LDS."""
        pointers = (ctypes.c_char_p * (len(arguments) + 1))(*arguments)
        name = _COOPERATIVE_LAUNCH if cooperative else "hipModuleLaunchKernel"
        extra = () if cooperative else (None,)
        self._call(name, c_void_p(function), *map(c_uint, sizes), None, pointers, *extra)
        while (status := self._library.hipStreamQuery(None)) == _NOT_READY:
            if self._line.poll(_POLL_SECONDS):
                raise EOFError
        self._check(name, status)


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    with suppress(EOFError, ConnectionError):
        Runtime(Connection(int(sys.argv[1]))).serve()
    os._exit(0)  # the runtime would wait for a kernel that hangs
