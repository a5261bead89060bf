"""Random memory accesses that cannot fault. `random_programs.py` lists the registers."""

from fastgcn.machine.memory import Aperture
from tests.jit.random_arithmetic import registers

BUFFER_BYTES = 4096
LDS_BYTES = 3072  # less than the offsets reach, so that some accesses are out of range
SCRATCH_BYTES = 64
MAX_GROUP = 160
_LOADS = {1: ("ubyte", "sbyte"), 2: ("ushort", "sshort"), 4: ("dword",), 8: ("dwordx2",), 16: ("dwordx4",)}
_STORES = {1: "byte", 2: "short", 4: "dword", 8: "dwordx2", 12: "dwordx3", 16: "dwordx4"}
_ATOMICS = ("add", "add", "sub", "smin", "umax", "xor", "swap", "inc", "cmpswap")
_LDS_ATOMICS = ("add_u32", "add_rtn_u32", "max_rtn_i32", "min_u32", "xor_b32", "wrxchg_rtn_b32", "or_rtn_b64")


class Accesses:
    def __init__(self, arithmetic):
        self.alu, self.random = arithmetic, arithmetic.random
        self.generation = arithmetic.target.generation

    def burst(self):
        """An address, new or left from earlier, and a few accesses through it."""
        choice = self.random.choice
        size = choice((1, 2, 4, 4, 4, 4, 8, 16))
        space = choice((*[self._global, self._lds] * 3, self._buffer, self._scratch, self._scalar))
        lines = [self._offsets(size)] if self.random.random() < 0.8 else []
        for line in space(size):
            lines += [line, self.alu.instruction()] if self.random.random() < 0.3 else [line]
        return "\n".join([*lines, "s_waitcnt 0"])

    def _offsets(self, size):
        """Leaves in v17 a byte offset, at least 256 short of a buffer's end."""
        choice, (v, s) = self.random.choice, (self.alu.v(), self.alu.s())
        start = choice((f"s_and_b32 s36, {s}, 0x1f0", f"s_and_b32 s36, {s}, 0x1ff", "s_mov_b32 s36, 0"))
        shift = size.bit_length() - 1
        add = "v_add_u32 v17, s36, v17" if self.generation >= 9 else "v_add_co_u32 v17, vcc, s36, v17"
        contiguous = f"v_lshlrev_b32 v17, {shift}, v16"
        pattern = choice(
            (
                *[contiguous] * 4,
                "v_mov_b32 v17, 0",
                f"v_mul_u32_u24 v17, {choice((1, 3, 8, 12, 20))}, v16",
                f"v_xor_b32 v17, {choice((1, 15, 16, 31))}, v16\nv_lshlrev_b32 v17, {shift}, v17",
                f"v_and_b32 v17, {choice((3, 7, 15, 31))}, v16\nv_lshlrev_b32 v17, {shift}, v17",
                f"v_lshrrev_b32 v17, {choice((1, 3, 4))}, v16\nv_lshlrev_b32 v17, {shift}, v17",
                "v_and_b32 v17, 0xf0, v16\nv_mul_u32_u24 v17, 12, v17\nv_mad_u32_u24 v17, v16, 4, v17",
                f"v_and_b32 v17, {choice((0x7FC, 0x7FC, 0x7FF, 0x3C, 0xC))}, {v}",
            )
        )
        return f"{start}\n{pattern}\n{add}"

    def _pointers(self):
        """Leaves in v[18:19] a buffer's address plus v17, in one of the ways that compilers add them."""
        choice, s = self.random.choice, self.random.choice((8, 10))
        bias = choice((0x10, 0x800, 0x7FFF0000))

        def added(base):
            return (
                f"v_mov_b32 v20, s{base + 1}\nv_add_co_u32 v18, vcc, s{base}, v18\n"
                "v_addc_co_u32 v19, vcc, v20, v19, vcc"
            )

        ways = [
            f"v_mov_b32 v19, s{s + 1}\nv_add_co_u32 v18, vcc, s{s}, v17\nv_addc_co_u32 v19, vcc, 0, v19, vcc",
            f"v_lshrrev_b32 v18, 2, v17\nv_mov_b32 v19, 0\n{self.alu.shift_left(18, 18, 2)}\n{added(s)}",
            # A negative index from a base further on, and a base so far back that the sum carries.
            f"s_add_u32 s36, s{s}, {bias}\ns_addc_u32 s37, s{s + 1}, 0\n"
            f"v_subrev_co_u32 v18, vcc, {bias}, v17\nv_ashrrev_i32 v18, 2, v18\nv_ashrrev_i32 v19, 31, v18\n"
            f"{self.alu.shift_left(18, 18, 2)}\n{added(36)}",
            f"s_sub_u32 s36, s{s}, {bias}\ns_subb_u32 s37, s{s + 1}, 0\nv_add_co_u32 v18, vcc, {bias}, v17\n"
            f"v_mov_b32 v19, 0\n{added(36)}",
            # Each lane picks a buffer. Both start at a multiple of 2**32.
            f"{self.alu.comparison()}\nv_mov_b32 v19, s9\nv_mov_b32 v20, s11\n"
            "v_cndmask_b32 v19, v19, v20, vcc\nv_mov_b32 v18, v17",
        ]
        if self.generation >= 7:
            ways.append(f"v_lshrrev_b32 v18, 2, v17\nv_mad_u64_u32 v[18:19], vcc, v18, 4, s[{s}:{s + 1}]")
        return choice(ways)

    def through_pointer(self, operation, data, offset=0, result=None):
        """An access at v[18:19], as this generation makes it."""
        glc = " glc" * bool(result)
        if self.generation < 8:
            return f"buffer_{operation} {data}, v[18:19], s[40:43], 0 addr64 offset:{offset}{glc}"
        operands = [data, "v[18:19]"] if "load" in operation else [*filter(None, [result]), "v[18:19]", data]
        if self.generation == 8:
            return f"flat_{operation} {', '.join(operands)}{glc}"
        return f"global_{operation} {', '.join(operands)}, off offset:{offset}{glc}"

    def _transfers(self, size, reach=128):
        """Operations, their data and their offsets. Often they overlap, or follow one another."""
        choice = self.random.choice
        for _ in range(choice((1, 1, 2, 3))):
            data, offset = self.alu.v(-(-size // 4)), choice((0, 0, size, choice(range(0, reach, size))))
            if size == 16 and self.generation > 6 and self.random.random() < 0.3:
                yield f"{choice(('load', 'store'))}_dwordx3", self.alu.v(3), offset
            else:
                yield choice((f"load_{choice(_LOADS[size])}", f"store_{_STORES[size]}")), data, offset

    def _atomic(self):
        name, dwords = self.random.choice(_ATOMICS), self.random.choice((1, 1, 2))
        data = self.alu.v(dwords * (2 if name == "cmpswap" else 1))
        return f"atomic_{name}{'_x2' * (dwords == 2)}", data, self.random.choice((None, self.alu.v(dwords)))

    def _global(self, size):
        chance = self.random.random()
        if self.generation >= 9 and chance < 0.3:
            for operation, data, offset in self._transfers(size):
                operands = f"{data}, v17" if "load" in operation else f"v17, {data}"
                yield f"global_{operation} {operands}, s[8:9] offset:{offset}"
        elif self.generation >= 7 and chance > 0.85:
            # Each lane picks global memory or LDS.
            aperture = (
                "s_mov_b64 s[36:37], src_shared_base"
                if self.generation >= 9
                else f"s_mov_b32 s37, {Aperture.LDS:#x}"
            )
            yield f"{aperture}\n{self.alu.comparison()}\nv_mov_b32 v21, s9\nv_mov_b32 v20, s37\n" + (
                "v_cndmask_b32 v21, v21, v20, vcc\nv_and_b32 v20, 0x7fc, v17"
            )
            for operation, data, _ in self._transfers(size):
                yield f"flat_{operation} " + (
                    f"{data}, v[20:21]" if "load" in operation else f"v[20:21], {data}"
                )
        else:
            if self.random.random() < 0.8:
                yield self._pointers()
            for transfer in self._transfers(size):
                yield self.through_pointer(*transfer)
            if self.random.random() < 0.3:
                operation, data, result = self._atomic()
                yield f"v_and_b32 v18, -8, v18\n{self.through_pointer(operation, data, 8, result)}"

    def _buffer(self, size):
        for operation, data, offset in self._transfers(size, reach=4000):
            yield f"buffer_{operation} {data}, v17, s[4:7], 0 offen offset:{offset // 16 * 16}"

    def _lds(self, size):
        choice, v = self.random.choice, self.alu.v
        size = min(size, 8) if self.generation == 6 else size
        for _ in range(choice((1, 2, 4))):
            offset, bits, data = choice((0, size, 64, 1024)), 8 * size, v(-(-size // 4))
            pair = f"offset0:{choice((0, 1, 16))} offset1:{choice((1, 2, 17))}"
            atomic = choice(_LDS_ATOMICS)
            dwords = 2 if atomic.endswith("64") else 1
            yield choice(
                (
                    *[f"ds_read_{choice('ui') if size < 4 else 'b'}{bits} {data}, v17 offset:{offset}"] * 3,
                    *[f"ds_write_b{bits} v17, {data} offset:{offset}"] * 3,
                    f"ds_read2{choice(('', 'st64'))}_b32 {v(2)}, v17 {pair}",
                    f"ds_write2_b32 v17, {v()}, {v()} {pair}",
                    f"ds_{atomic} {f'{v(dwords)}, ' * ('rtn' in atomic)}v17, {v(dwords)} offset:{offset}",
                )
            )

    def _scratch(self, size):
        choice = self.random.choice
        yield f"v_and_b32 v20, {choice((0x1C, 0x1C, 0x1F, 0))}, {choice(('v17', self.alu.v()))}"
        for operation, data, offset in self._transfers(size, reach=16):
            if self.generation >= 9 and self.random.random() < 0.5:
                operands = f"{data}, v20" if "load" in operation else f"v20, {data}"
                yield f"scratch_{operation} {operands}, off offset:{offset}"
            else:
                address = choice(("v20, s[0:3], s17 offen", "off, s[0:3], s17"))
                yield f"buffer_{operation} {data}, {address} offset:{offset}"

    def _scalar(self, size):
        dwords = -(-size // 4)
        destination = registers("s", self.random.choice((20, 24, 28)), dwords)
        yield f"s_and_b32 s36, {self.alu.s()}, 0x1fc\ns_load_{_STORES[4 * dwords]} {destination}, s[8:9], s36"
