"""Loads and stores without conversion.

A `locate(lane, at)` function says where byte `at` of a lane's access lies: a bytearray and an index into
it, or None if that dword is out of range. Lanes go in ascending order, so the highest one's store remains.
"""

from typing import NamedTuple

from tests.semantics.integers import signed
from tests.semantics.memory.wave import number, packed


class Transfer(NamedTuple):
    stores: bool
    size: int
    signed: bool = False
    half: int | None = None
    """Which 16 bits of the register take part, if not all."""

    @property
    def is_plain(self):
        return self.half is None and not self.signed


def _loads(byte, signed_byte, short, signed_short):
    plain = {byte: (1, False), signed_byte: (1, True), short: (2, False), signed_short: (2, True)}
    return {name: Transfer(False, *how) for name, how in plain.items()}


def _with_halves(transfers, names):
    return {
        f"{new}_d16{suffix}": transfers[old]._replace(half=half)
        for old, new in names.items()
        for half, suffix in enumerate(("", "_hi"))
        if half or not transfers[old].stores
    }


DWORDS = {"dword": 4, "dwordx2": 8, "dwordx3": 12, "dwordx4": 16}

# By what follows "buffer_", "flat_", "global_" or "scratch_".
TRANSFERS = {
    **_loads("load_ubyte", "load_sbyte", "load_ushort", "load_sshort"),
    **{f"load_{name}": Transfer(False, size) for name, size in DWORDS.items()},
    **{f"store_{name}": Transfer(True, size) for name, size in {"byte": 1, "short": 2, **DWORDS}.items()},
}
TRANSFERS |= _with_halves(
    TRANSFERS,
    {name: name for name in ("load_ubyte", "load_sbyte", "store_byte", "store_short")}
    | {"load_ushort": "load_short"},
)

DS_TRANSFERS = {
    **_loads("ds_read_u8", "ds_read_i8", "ds_read_u16", "ds_read_i16"),
    **{f"ds_read_b{bits}": Transfer(False, bits // 8) for bits in (32, 64, 96, 128)},
    **{f"ds_write_b{bits}": Transfer(True, bits // 8) for bits in (8, 16, 32, 64, 96, 128)},
}
DS_TRANSFERS |= _with_halves(
    DS_TRANSFERS,
    {name: name for name in ("ds_read_u8", "ds_read_i8", "ds_read_u16", "ds_write_b8", "ds_write_b16")},
)


def registers(first, size, file="v"):
    return f"{file}{first}" if size <= 4 else f"{file}[{first}:{first + (size + 3) // 4 - 1}]"


def read(locate, lane, size):
    data = b""
    for at in range(0, size, 4):
        length, place = min(4, size - at), locate(lane, at)
        data += place[0][place[1] : place[1] + length] if place else bytes(length)
    assert len(data) == size, "the trial reads outside its memory"
    return number(data)


def write(locate, lane, size, value):
    data = packed(value, size)
    for at in range(0, size, 4):
        if place := locate(lane, at):
            (store, start), piece = place, data[at : at + 4]
            assert 0 <= start <= len(store) - len(piece), "the trial writes outside its memory"
            store[start : start + len(piece)] = piece


def move(wave, transfer, register, locate):
    size, shift = transfer.size, 16 * (transfer.half or 0)
    for lane in wave.active:
        if transfer.stores:
            write(locate, lane, size, wave.get(register, lane, max(size, 4)) >> shift)
            continue
        value = read(locate, lane, size)
        if transfer.signed:
            value = signed(value, 8 * size)
        if transfer.half is not None:
            kept = 0 if wave.has_ecc else wave.get(register, lane)
            value = kept & ~(0xFFFF << shift) | (value & 0xFFFF) << shift
        wave.put(register, lane, value, max(size, 4))


def lds_by_lane(wave, offset, stride=4):
    """For transfers between memory and LDS: the instruction's offset applies to both addresses."""
    start = (wave.m0 & (0x3FFFF if wave.bench.target.has("cdna4") else 0xFFFF)) + offset
    return lambda lane, at: (
        (wave.lds, index) if (index := start + stride * lane + at) < len(wave.lds) else None
    )


def load_into_lds(wave, transfer, locate, offset):
    for lane in wave.active:
        value = read(locate, lane, transfer.size)
        value = signed(value, 8 * transfer.size) if transfer.signed else value
        write(lds_by_lane(wave, offset, 16 if transfer.size > 4 else 4), lane, max(transfer.size, 4), value)
