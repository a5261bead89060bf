"""The host's side of ROCm's host calls, through which HIP's and Triton's printf and assert write.

A wavefront takes a packet from a free stack, fills in eight words for each active lane, pushes it on a
ready stack and rings a doorbell. That interrupts the launch, so it has its answer before it first polls.
"""

import itertools
import threading

import numpy as np

from fastgcn.device.printf_format import decoded, hip_text
from fastgcn.errors import UnsupportedInstruction
from fastgcn.machine.keys import HOST_EVENT
from fastgcn.machine.memory import HOST_CALLS
from fastgcn.machine.registers import LANES
from fastgcn.memory.arrays import host_address
from fastgcn.memory.table import Allocation

# Positions, in 64-bit words, of the buffer's own fields and of what this module puts after them.
_HEADERS, _PAYLOADS, _DOORBELL, _FREE_STACK, _READY_STACK, _INDEX_MASK = range(6)
_SIGNAL, _MAILBOX, _FIRST_HEADER = 8, 16, 24
_SIGNAL_MAILBOX, _SIGNAL_EVENT = _SIGNAL + 2, _SIGNAL + 3
_HEADER = np.dtype([("next", "<u8"), ("lanes", "<u8"), ("service", "<u4"), ("pending", "<u4")])
_LANE_WORDS = 8
_PRINTF = 2
# A lane's first word describes the others, which are a piece of a message.
_BEGINS, _ENDS, _LENGTH_SHIFT, _NUMBER_SHIFT = 1, 2, 5, 8


class HostCalls:
    """For one launch, of which at most `wavefronts` are resident at a time."""

    def __init__(self, wavefronts: int) -> None:
        packets = wavefronts + 1  # the first stands for none
        first_payload = _FIRST_HEADER + packets * _HEADER.itemsize // 8
        self._words = words = np.zeros(first_payload + packets * LANES * _LANE_WORDS, np.uint64)
        self._headers = words[_FIRST_HEADER:first_payload].view(_HEADER)
        self._payloads = words[first_payload:].reshape(packets, LANES, _LANE_WORDS)
        self._headers["next"][1:-1] = np.arange(2, packets)
        self._index_mask = (1 << packets.bit_length()) - 1
        pointers = {
            _HEADERS: _FIRST_HEADER,
            _PAYLOADS: first_payload,
            _DOORBELL: _SIGNAL,
            _SIGNAL_MAILBOX: _MAILBOX,
        }
        for field, word in pointers.items():
            words[field] = HOST_CALLS + 8 * word
        words[[_FREE_STACK, _INDEX_MASK, _SIGNAL_EVENT]] = 1, self._index_mask, HOST_EVENT
        self.mapping = Allocation.of(HOST_CALLS, words.nbytes, host_address(words), range(words.nbytes))
        self._answered = 0  # the top of the ready stack, when it was last looked at
        self._messages: dict[int, bytearray] = {}
        self._numbers = itertools.count(1)
        self._printed: list[str] = []
        self._lock = threading.Lock()

    @property
    def printed(self) -> str:
        return decoded("".join(self._printed))

    def answer(self) -> None:
        """Python cannot empty the stack atomically. It need not: links carry a count, so none comes twice."""
        with self._lock:
            top = link = int(self._words[_READY_STACK])
            ready: list[int] = []
            while link != self._answered:
                ready.append(link & self._index_mask)
                if max(ready[-1], len(ready)) >= len(self._headers):
                    raise UnsupportedInstruction("the kernel has overwritten the buffer of its host calls")
                link = int(self._headers["next"][ready[-1]])
            self._answered = top
            for packet in reversed(ready):
                self._answer(packet)

    def _answer(self, packet: int) -> None:
        _, lanes, service, _ = self._headers[packet].item()
        if service != _PRINTF:
            raise UnsupportedInstruction(
                f"the kernel asked the host for service {service}, as malloc does; only printf is emulated"
            )
        for lane in range(LANES):
            if lanes >> lane & 1:
                self._payloads[packet, lane, 0] = self._take(self._payloads[packet, lane])
        self._headers["pending"][packet] = 0

    def _take(self, words: np.ndarray) -> int:
        """Gives the description for the message's next piece or, after its last, printf's result."""
        description = int(words[0])
        number = next(self._numbers) if description & _BEGINS else description >> _NUMBER_SHIFT
        message = self._messages.setdefault(number, bytearray())
        message += words[1 : 1 + (description >> _LENGTH_SHIFT & 7)].tobytes()
        if not description & _ENDS:
            return number << _NUMBER_SHIFT
        text = hip_text(bytes(self._messages.pop(number)[8:]))  # the first word names the stream
        self._printed.append(text)
        return len(text)
