"""The routine that stamps the elements that an access is about to store."""

from fastgcn.machine.layouts import Wave, Worker
from fastgcn.machine.memory import SIZE_SHIFT, Space
from fastgcn.machine.registers import LANES, Register
from fastgcn.memory.slow_path import in_buffer, lane_address
from fastgcn.native.compiler import native
from fastgcn.native.primitives import larger, lowest_bit, smaller
from fastgcn.native.references import Elements, viewer
from fastgcn.tools.profile.layouts import Stamp, StampState

as_stamps = viewer(Elements(Stamp))


@native
def stamp_stores(
    worker: Worker, wave: Wave, state: StampState, code: int, base: int, mask: int, at: int
) -> None:
    space, size = code & 0xFF, code >> SIZE_SHIFT & 0xFF
    first_lane = wave.scalars[Register.WAVE_IN_LAUNCH] * LANES
    while mask:
        lane = lowest_bit(mask)
        mask &= mask - 1
        pointer = lane_address(worker, space, base, lane)
        if space != Space.GDS:
            pointer = in_buffer(worker, pointer, size, 1)
        elif pointer + size > worker.high[lane]:
            continue
        index = 0
        while pointer >= 0 and index < state.array_count:
            array = state.arrays[index]
            index += 1
            if pointer < array.end and pointer + size > array.start:
                element = larger(pointer - array.start, 0) // array.element_bytes
                while array.start + element * array.element_bytes < smaller(pointer + size, array.end):
                    stamp = as_stamps(array.stamps)[element]
                    stamp.place, stamp.lane = state.launch << 32 | at, first_lane + lane
                    element += 1
