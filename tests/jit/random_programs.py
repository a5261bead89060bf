"""Random programs that always end and never fault. `python -m tests.jit.random_programs 7` shows one.

A kernel takes two buffers and a record for each wavefront, from which its registers start and where they end.

| Registers | Hold |
|---|---|
| v0-v11, s20-s31, VCC | anything |
| v12 | a running checksum |
| v16, v17, v[18:19], v[20:21], s[36:37] | the work-item's id, an offset, a pointer, temporaries |
| s[0:3], s17; s[4:7] | descriptors of scratch, with its offset, and of the first buffer |
| s[8:9], s[10:11], s[12:13] | the buffers and the records |
| s[40:43] | a descriptor for `addr64` |
| v24 and s48 onwards | counters and saved masks, by depth |
"""

import re
import sys
from itertools import count
from random import Random

from fastgcn.isa import opcodes, target_named
from tests.jit.random_accesses import LDS_BYTES, MAX_GROUP, SCRATCH_BYTES, Accesses
from tests.jit.random_arithmetic import SGPRS, Arithmetic

TARGETS = ("gfx900", "gfx600", "gfx906", "gfx803", "gfx900", "gfx700")
WAVES_PER_GROUP = -(-MAX_GROUP // 64)
RECORD = (*(f"v{number}" for number in range(13)), "scalars", "a hash of LDS", "a hash of scratch")
SCALARS = (*(f"s{number}" for number in SGPRS), "vcc_lo", "vcc_hi", "s36", "s37", "s38")  # EXEC and SCC last
_MODES = (0x3F0, 0x3F0, 0x3C0, 0x3C0, 0x000, 0x1F5, 0x2DA, 0x36F)
_MASKS = (0, 1, 2**64 - 1, 2**63, 2**32 - 1, 0xFFFF << 16, 0xFF00FF00FF00FF00, 2**64 - 2, 2**47 - 1)
_MAX_DEPTH = 3
FIRST_OF_LOOPS = 1000  # among the seeds


class Program:
    def __init__(self, seed, statements=60):
        self.random = random = Random(seed)
        self.target = target_named(TARGETS[seed % len(TARGETS)])
        self.setup = {
            "user_sgprs": ["scratch_descriptor", "descriptor:0", "arguments:6", "flat_scratch_init"],
            "group_ids": 1,
            "work_item_ids": 1,
            "vgprs": 28,
            "lds_bytes": LDS_BYTES,
            "scratch_bytes": SCRATCH_BYTES,
            "mode": random.choice(_MODES),
        }
        self._alu = Arithmetic(self.target, random)
        self._memory = Accesses(self._alu)
        self._labels = (f".L{number}" for number in count())
        self._left, self._functions, body = statements, [], []
        while self._left > 0:
            body.append(self._statement(0))
        text = "\n".join([self._prologue(), *body, self._epilogue(), *self._functions])
        spellings = {each.operation: each.mnemonic for each in opcodes(self.target)}
        lines = (line.strip() for line in text.splitlines() if line.strip())
        self.text = "".join(
            re.sub(r"^\w+_co_u32", lambda name: spellings[name[0]], line) + "\n" for line in lines
        )

    def _statement(self, depth):
        self._left -= 1
        alu, chance = self._alu, self.random.random()
        if chance < 0.14 and depth < _MAX_DEPTH:
            shapes = (
                self._divergent,
                self._divergent,
                self._masked,
                self._branch,
                self._loop,
                self._lane_loop,
            )
            return self.random.choice((*shapes, self._call))(depth)
        if chance < 0.58:
            return "\n".join(alu.instruction() for _ in range(self.random.randint(1, 3)))
        if chance < 0.74:
            return alu.idiom()
        if chance < 0.88:
            return self._memory.burst()
        if chance < 0.96:
            checked = self.random.choice((alu.v(), alu.s()))
            return f"v_alignbit_b32 v12, v12, v12, 7\nv_xor_b32 v12, {checked}, v12"
        if chance < 0.99:
            return "s_barrier"
        return f"s_setreg_imm32_b32 hwreg(HW_REG_MODE, 0, 8), {self.random.choice(_MODES) & 0xFF}"

    def _body(self, depth):
        return "\n".join(self._statement(depth + 1) for _ in range(self.random.randint(1, 5)))

    def _own(self, depth):
        """A pair of SGPRs, a single one and a VGPR that nothing deeper changes."""
        first = 48 + 4 * depth
        return f"s[{first}:{first + 1}]", f"s{first + 2}", f"v{24 + depth}"

    def _skippable(self, depth):
        end = next(self._labels)
        return self.random.choice(("{}", f"s_cbranch_execz {end}\n{{}}\n{end}:")).format(self._body(depth))

    def _divergent(self, depth):
        saved, _, _ = self._own(depth)
        if self.random.random() < 0.2:
            lines = [
                f"s_mov_b64 {saved}, exec",
                self._alu.comparison(prefix="v_cmpx"),
                self._skippable(depth),
            ]
        else:
            lines = [self._alu.comparison(), f"s_and_saveexec_b64 {saved}, vcc", self._skippable(depth)]
        if self.random.random() < 0.4:
            lines += [f"s_xor_b64 exec, exec, {saved}", self._skippable(depth)]
        return "\n".join([*lines, f"s_or_b64 exec, exec, {saved}"])

    def _masked(self, depth):
        saved, mask = self._own(depth)[0], self.random.choice(_MASKS)
        known = f"s_mov_b32 exec_lo, {mask % 2**32:#x}\ns_mov_b32 exec_hi, {mask >> 32:#x}"
        change = self.random.choice((known, known, f"s_mov_b64 exec, {self._alu.mask()}"))
        return f"s_mov_b64 {saved}, exec\n{change}\n{self._body(depth)}\ns_mov_b64 exec, {saved}"

    def _branch(self, depth):
        otherwise, end, alu = next(self._labels), next(self._labels), self._alu
        test = self.random.choice(
            (
                f"s_cmp_lt_i32 {alu.s()}, {alu.s()}\ns_cbranch_scc1",
                f"{alu.comparison()}\ns_and_b64 vcc, exec, vcc\ns_cbranch_vccz",
                "s_cbranch_scc0",
            )
        )
        first, second = self._body(depth), self._body(depth)
        return f"{test} {otherwise}\n{first}\ns_branch {end}\n{otherwise}:\n{second}\n{end}:"

    def _loop(self, depth):
        """The longest outlast a wavefront's turn."""
        head, counter = next(self._labels), self._own(depth)[1]
        turns = self.random.choice((1, 2, 3, 5, 5, 3 if depth else 1500))
        return (
            f"s_mov_b32 {counter}, {turns}\n{head}:\n{self._body(depth)}\n"
            f"s_add_i32 {counter}, {counter}, -1\ns_cmp_lg_u32 {counter}, 0\ns_cbranch_scc1 {head}"
        )

    def _lane_loop(self, depth):
        head, (saved, _, counter) = next(self._labels), self._own(depth)
        return (
            f"v_and_b32 {counter}, 3, {self._alu.v()}\ns_mov_b64 {saved}, exec\n"
            f"{head}:\n{self._body(depth)}\nv_subrev_co_u32 {counter}, vcc, 1, {counter}\n"
            f"s_andn2_b64 exec, exec, vcc\ns_cbranch_execnz {head}\ns_mov_b64 exec, {saved}"
        )

    def _call(self, depth):
        here, function, link = next(self._labels), next(self._labels), self._own(depth)[0]
        position = len(self._functions)  # before those that it calls, so that every offset is positive
        self._functions.insert(position, f"{function}:\n{self._body(depth)}\ns_setpc_b64 {link}")
        return (
            f"s_getpc_b64 s[36:37]\n{here}:\ns_add_u32 s36, s36, {function} - {here}\n"
            f"s_addc_u32 s37, s37, 0\ns_swappc_b64 {link}, s[36:37]"
        )

    def _record(self, operation):
        """Each lane has 16 dwords."""
        lines = [
            "v_mbcnt_lo_u32_b32 v18, -1, 0\nv_mbcnt_hi_u32_b32 v18, -1, v18\nv_lshlrev_b32 v18, 6, v18",
            "v_or_b32 v18, s12, v18\nv_mov_b32 v19, s13",
        ]
        for first in range(0, len(RECORD), 4):
            lines.append(self._memory.through_pointer(f"{operation}_dwordx4", f"v[{first}:{first + 3}]"))
            lines.append("v_add_co_u32 v18, s[36:37], 16, v18")
        return "\n".join([*lines, "s_waitcnt 0"])

    def _prologue(self):
        return f"""
            {"s_mov_b64 flat_scratch, s[14:15]" if self.target.generation >= 9 else ""}
            s_mov_b32 m0, -1
            s_mov_b32 s43, s7
            v_mov_b32 v16, v0
            v_readfirstlane_b32 s36, v0
            s_lshr_b32 s36, s36, 6
            s_mul_i32 s37, s16, {WAVES_PER_GROUP}
            s_add_u32 s36, s36, s37
            s_mul_i32 s36, s36, {64 * 4 * len(RECORD)}
            s_add_u32 s12, s12, s36
            s_load_dwordx16 s[20:35], s[12:13], 0
            s_or_saveexec_b64 s[48:49], -1
            {self._record("load")}
            v_mov_b32 v18, s8
            v_mov_b32 v19, s9
            s_mov_b64 exec, s[48:49]
        """

    def _epilogue(self):
        saving = "\n".join(f"v_writelane_b32 v13, {name}, {lane}" for lane, name in enumerate(SCALARS))
        return f"""
            s_cselect_b32 s38, 1, 0
            s_or_saveexec_b64 s[36:37], -1
            {saving}
            s_barrier
            v_mov_b32 v20, 0
            v_mbcnt_lo_u32_b32 v17, -1, 0
            v_mbcnt_hi_u32_b32 v17, -1, v17
            v_lshlrev_b32 v17, 6, v17
        .Lhash:
            ds_read_b32 v18, v17
            buffer_load_dword v19, v20, s[0:3], s17 offen
            s_waitcnt 0
            v_alignbit_b32 v14, v14, v14, 7
            v_alignbit_b32 v15, v15, v15, 7
            v_add_co_u32 v14, vcc, v14, v18
            v_add_co_u32 v15, vcc, v15, v19
            v_add_co_u32 v17, vcc, 4, v17
            v_add_co_u32 v20, vcc, 4, v20
            v_cmp_gt_u32 vcc, {SCRATCH_BYTES}, v20
            s_cbranch_vccnz .Lhash
            {self._record("store")}
            s_endpgm
        """


class Loops(Program):
    """Two short loops under masks, mostly of one block: the JIT hoists from those, and skips idle lanes."""

    def __init__(self, seed):
        super().__init__(seed, statements=2)

    def _statement(self, depth):
        self._left -= 1
        return self.random.choice((self._divergent, self._masked, self._body))(0)

    def _body(self, depth):
        if depth == 0:
            return self.random.choice((self._loop, self._loop, self._lane_loop))(1)
        if depth == 1 and self.random.random() < 0.3:
            return self._divergent(2)
        kinds = (*[self._alu.instruction, self._memory.burst] * 2, self._alu.idiom, self._step)
        return "\n".join(self.random.choice(kinds)() for _ in range(self.random.randint(2, 7)))

    def _step(self):
        choice, low = self.random.choice, self._alu.number(2)
        carrying = f"v_addc_co_u32 v{low + 1}, vcc, {choice((0, -1))}, v{low + 1}, vcc"
        return (
            f"v_add_co_u32 v{low}, vcc, {choice((1, 4, -4, self._alu.s()))}, v{low}\n{choice(('', carrying))}"
        )


def program_of(seed):
    return Program(seed) if seed < FIRST_OF_LOOPS else Loops(seed)


if __name__ == "__main__":
    program = program_of(int(sys.argv[1]))
    print(f"// {program.target}, {program.setup}\n{program.text}")
