"""A process of the program, as its session reaches it."""

import os
import socket
import threading
from contextlib import suppress

from fastgcn.hsa.calls import Refusal
from fastgcn.hsa.protocol import Command, Order

_TEXT_BYTES = 1 << 12  # the longest that is read


class Process:
    def __init__(self, pid: int, memory_file: int, orders: socket.socket) -> None:
        """The process has opened its own memory, which takes no right to trace it."""
        self.pid, self.memory_file, self._orders = pid, memory_file, orders
        self._ordering = threading.Lock()

    def read(self, address: int, size: int) -> bytes:
        """A bad pointer fails the call that passed it."""
        with suppress(OSError, OverflowError, MemoryError):
            if len(data := os.pread(self.memory_file, size, address)) == size:
                return data
        raise Refusal

    def read_text(self, address: int) -> str:
        try:
            return os.fsdecode(os.pread(self.memory_file, _TEXT_BYTES, address).partition(b"\0")[0])
        except (OSError, OverflowError):
            raise Refusal from None

    def write(self, address: int, data: bytes) -> None:
        with suppress(OSError, OverflowError):
            if os.pwrite(self.memory_file, data, address) == len(data):
                return
        raise Refusal

    def has_memory_at(self, address: int) -> bool:
        with suppress(Refusal):
            return bool(self.read(address, 1))
        return False

    def has_loaded(self, library: str) -> bool:
        with suppress(OSError), open(f"/proc/{self.pid}/maps", "rb") as maps:
            return os.fsencode(f"/{library}") in maps.read()
        return False

    def shares_standard_error(self) -> bool:
        """Whether that is fastgcn's own, or the process is gone."""
        with suppress(OSError):
            return os.path.samestat(os.stat(f"/proc/{self.pid}/fd/2"), os.fstat(2))
        return True

    def order(self, command: Command, *words: int) -> int:
        """Gives the answer, or 0 if the process ends first."""
        with self._ordering, suppress(ConnectionError):
            self._orders.send(bytes(Order(command, words)))
            return int.from_bytes(self._orders.recv(8), "little")
        return 0
