"""Random kernels in the optimiser's idioms, with launches that keep and break its predictions.

Their arguments are those of `comparing.py`. v[2:9] hold values, and end up mixed into the output.
"""

import random
import sys

import numpy as np

from tests.jit.comparing import pointer
from tests.jit.test_differential import dwords
from tests.semantics.harness import load

# Sizes of a grid and of its groups. There are at most two groups each way, of at most 256 work-items.
GRIDS = [
    ((128, 1), (64, 1)),
    ((512, 1), (256, 1)),
    ((32, 32), (16, 16)),
    ((64, 16), (32, 8)),
    ((16, 16), (8, 8)),
    ((96, 8), (48, 4)),
    ((13, 20), (7, 11)),
    ((300, 1), (256, 1)),
    ((50, 13), (32, 8)),
    ((32, 21), (16, 16)),
]
_WORDS = (0, 0, 1, 4, 16, 40, 64, 100, 1000, 1 << 16, 1 << 28, 1 << 30, 2**31 - 20, 2**31, -1, -20, -64, -300)
_BINARY = ("add_u32", "xor_b32", "mul_lo_u32", "add_f32", "mul_f32")
_RELATIONS = [f"{relation}_{kind}32" for relation in ("lt", "le", "gt", "ge", "eq", "ne") for kind in "ui"]
# s11 is the group's width. v20 is the work-item's number, and v21 and v22 are its place in the grid.
_PROLOGUE = """
    s_load_dwordx8 s[4:11], s[0:1], 0
    s_waitcnt lgkmcnt(0)
    s_lshl1_add_u32 s12, s3, s2
    s_lshl_b32 s12, s12, 8
    v_mul_lo_u32 v20, v1, s11
    v_add3_u32 v20, v20, v0, s12
    s_mul_i32 s12, s2, s11
    v_add_u32 v21, s12, v0
    v_lshl_add_u32 v22, s3, 4, v1
    s_mov_b64 s[30:31], exec
"""
_EPILOGUE = """
    s_mov_b64 exec, s[30:31]
    s_waitcnt 0
    v_lshlrev_b32 v20, 4, v20
    v_xad_u32 v2, v2, v6, s12
    v_xad_u32 v3, v3, v7, s13
    v_xor_b32 v4, v4, v8
    v_xor_b32 v5, v5, v9
    global_store_dwordx4 v20, v[2:5], s[4:5]
    s_endpgm
"""
_LOADED = """
    v_lshlrev_b32 v10, 4, v20
    global_load_dwordx4 v[2:5], v10, s[6:7]
    s_waitcnt 0
"""


class Idiom:
    def __init__(self, seed):
        self.random, self._labels, self.functions = random.Random(seed), 100, []
        self.choice = self.random.choice
        self.text = "\n".join([_PROLOGUE, self.body(), _EPILOGUE, *self.functions])

    def kernel(self):
        return load(self.text, "gfx900", vgprs=24, lds_bytes=2048)

    def launches(self, count):
        """The input, the words, the grid and the group. The optimiser predicts from the first."""
        usual = self.choice(GRIDS[:4])
        for number in range(count):
            grid, group = self.choice(GRIDS) if number % 2 else usual
            yield self.source(), [*self.words(), group[0]], grid, group

    def source(self):
        size = self.choice((4096, 4096, 4096, 4095, 1024, 1023, 512, 128))
        return dwords(np.random.default_rng(self.random.getrandbits(32)), size)

    def words(self):
        return [self.choice(_WORDS) for _ in range(3)]

    def label(self):
        self._labels += 1
        return self._labels

    def v(self):
        return f"v{self.random.randrange(2, 10)}"

    def lines(self, make, least, most):
        return "\n".join(make() for _ in range(self.random.randint(least, most)))

    def guarded(self, comparison, inside, saved):
        end = self.label()
        return f"""{comparison}
            s_and_saveexec_b64 s[{saved}:{saved + 1}], vcc
            s_cbranch_execz {end}f
            {inside}
            {end}: s_or_b64 exec, exec, s[{saved}:{saved + 1}]"""

    def arithmetic(self):
        v = self.v
        return self.choice(
            (
                f"v_{self.choice(_BINARY)} {v()}, {v()}, {v()}",
                f"v_alignbit_b32 {v()}, {v()}, {v()}, 7",
                f"v_fma_f32 {v()}, {v()}, {v()}, {v()}",
                f"v_add_u32 {v()}, s9, {v()}",
                f"v_mov_b32 {v()}, {self.choice((v(), 's9', 'v0', '3'))}",
                f"v_cmp_{self.choice(_RELATIONS)} vcc, {v()}, {v()}\nv_cndmask_b32 {v()}, {v()}, {v()}, vcc",
                f"v_add_co_u32 {v()}, vcc, {v()}, {v()}\nv_addc_co_u32 {v()}, vcc, {v()}, {v()}, vcc",
            )
        )


class Affine(Idiom):
    """Sums and multiples of ids, used as values, bounds and addresses."""

    def body(self):
        starts = (f"v_add_u32 v{n}, {self._s()}, {self._id()}" for n in range(2, 10))
        return "\n".join([*starts, self.lines(lambda: self._statement(0), 5, 10)])

    def _id(self):
        return self.choice(("v0", "v1", "v21", "v21", "v22", "v20"))

    def _s(self):
        return self.choice(("s8", "s9", "s10", "s2", "s11", "0", "1", "16", "-16"))

    def _operand(self):
        return self.choice((self.v(), self._id()))

    def _value(self):
        choice, to, a, b, s = self.choice, self.v(), self._operand(), self._operand(), self._s()
        mask = choice((15, 31, 0xFF, 0xFFFFFF, -4, -16, -64, 1 << 20, "s8"))
        return choice(
            (
                f"v_add_u32 {to}, {choice((s, b))}, {a}",
                f"v_{choice(('sub', 'subrev'))}_u32 {to}, {choice((s, b))}, {a}",
                f"v_lshl_add_u32 {to}, {a}, {choice((1, 2, 4, 10, 16, 27, 31))}, {b}",
                f"v_mul_{choice(('lo', 'lo', 'hi'))}_u32 {to}, {a}, {choice((s, 3, 12))}",
                f"v_mad_u32_u24 {to}, {a}, {s}, {b}",
                f"v_{choice(('lshr', 'lshl'))}rev_b32 {to}, {choice((2, 4, 5, 6, 8, 16, 31, 's9'))}, {a}",
                f"v_ashrrev_i32 {to}, {choice((4, 6, 20, 31))}, {a}",
                f"v_{choice(('and', 'or'))}_b32 {to}, {mask}, {a}",
                f"v_cmp_{choice(_RELATIONS)} vcc, {s}, {a}\nv_cndmask_b32 {to}, {b}, {self.v()}, vcc",
                f"v_add_co_u32 {to}, vcc, {choice((s, b))}, {a}\nv_addc_co_u32 {self.v()}, vcc, 0, {b}, vcc",
                f"v_mad_u64_u32 v[2:3], vcc, {a}, {s}, v[4:5]",
            )
        )

    def _access(self):
        choice, index = self.choice, self.choice((self._id(), self._id(), self._id(), self.v()))
        shift, data = choice(((0, "ubyte v4"), (2, "dword v5"), (2, "dword v2"), (4, "dwordx4 v[2:5]")))
        place = f"v_add_u32 v10, {choice((0, 0, 1, 's8'))}, {index}\nv_lshlrev_b32 v11, {shift}, v10"
        address = pointer(6, shift, choice((True, False)))
        return f"{place}\n" + choice(
            (
                f"global_load_{data}, v11, s[6:7] offset:{choice((0, 0, 0, 4, -4))}",
                f"v_mov_b32 v6, v10\n{address}global_load_{data}, v[8:9], off",
                f"global_store_dword v11, {self.v()}, s[6:7]",
                f"ds_write_b32 v11, {self.v()} offset:{choice((0, 1024))}",
                f"ds_read_b32 {self.v()}, v11",
                f"ds_add_u32 v11, {self.v()}\nds_{choice(('add', 'max'))}_u32 v10, {self.v()}",
                f"s_load_dword s13, s[{choice(('0:1', '6:7'))}], {choice((16, 28))}",
            )
        )

    def _statement(self, depth):
        kind, label = self.random.random(), self.label()
        if kind < 0.7 or depth == 2:
            return self._access() if kind < 0.2 else self.lines(self._value, 1, 3)
        if kind < 0.78:
            return f"s_branch {label}f\n{label}:" if depth else "s_barrier"
        inside, count = self.lines(lambda: self._statement(depth + 1), 1, 3), f"s{14 + depth}"
        if kind < 0.94:
            bound = f"v_cmp_{self.choice(('gt_i32', 'gt_u32', 'le_u32'))} vcc, s10, {self._operand()}"
            return self.guarded(bound, inside, 20 + 2 * depth)
        return f"""s_mov_b32 {count}, 0
            {label}: {inside}
            s_add_u32 {count}, {count}, 1
            s_cmp_lt_u32 {count}, 3
            s_cbranch_scc1 {label}b"""


class Walk(Idiom):
    """Each lane reads along the input from a place of its own, for as long as its inputs and s8 say."""

    def body(self):
        choice = self.choice
        size, data = choice(((1, "ubyte v12"), (2, "sshort v12"), (4, "dword v12"), (8, "dwordx2 v[12:13]")))
        pace = choice((size, size, -size, 1))
        by_pointer = f"""global_load_{data}, v[16:17], off
            v_add_co_u32 v16, vcc, {pace}, v16
            v_addc_co_u32 v17, vcc, {-(pace < 0)}, v17, vcc"""
        reading = choice((by_pointer, f"global_load_{data}, v10, s[6:7]\nv_add_u32 v10, {pace}, v10"))
        use = choice(
            (
                "v_add_u32 v6, v6, v12",
                "v_add_f32 v4, v4, v12",
                "v_fma_f32 v4, v12, v13, v4",
                "v_xad_u32 v6, v6, v12, s12\ns_add_u32 s12, s12, 3",
                "v_mov_b32 v7, v6\nv_mov_b32 v6, v12",
                "v_max_i32 v6, v6, v12\ns_mov_b32 s13, s9",
                "v_cmp_lt_u32 vcc, v12, v5\nv_cndmask_b32 v6, v6, v12, vcc",
                "v_and_b32 v12, 0x1fc, v12\nglobal_load_dword v7, v12, s[6:7]\nv_add_u32 v6, v6, v7",
            )
        )
        test = choice(
            (
                "v_add_u32 v11, -1, v11\nv_cmp_gt_i32 vcc, 1, v11",
                "s_add_u32 s14, s14, 1\nv_cmp_ge_u32 vcc, s14, v11",
                "v_add_u32 v8, 1, v8\nv_cmp_ge_u32 vcc, v8, v11",
            )
        )
        leaving = choice(
            (
                "s_or_b64 s[24:25], vcc, s[24:25]\ns_andn2_b64 exec, exec, s[24:25]",
                "s_andn2_b64 exec, exec, vcc",
            )
        )
        loop = f"""v_and_b32 v10, 0x3ff, v2
            v_add_u32 v10, s10, v10
            v_and_b32 v11, s8, v3
            v_mov_b32 v17, s7
            v_add_co_u32 v16, vcc, s6, v10
            s_mov_b64 s[24:25], {choice((0, 0, 0, 4))}
            1: {reading}
            s_waitcnt 0
            {use}
            {test}
            {leaving}
            s_cbranch_execnz 1b
            {choice(("", "s_xor_b32 s13, s14, s24"))}"""
        return _LOADED + self.guarded("v_cmp_le_u32 vcc, s9, v5", loop, 20)

    def source(self):
        return np.resize(super().source(), self.choice((4096, 4096, 40_000)))

    def words(self):
        starts = (0, 1024, 1024, 8192, 15_300, 80_000)
        return [self.choice(each) for each in ((0, 3, 31, 0x1FFF), (0, 0, 2**31, -50), starts)]


class Counted(Idiom):
    """A loop of s8 passes over indices and pointers that advance, and that start s9 bytes apart."""

    def body(self):
        choice = self.choice
        self._step = choice((4, 4, 4, 8, -4, 1, 256, "s10"))
        start = choice(("v_mul_lo_u32 v10, v0, s9", "v_lshlrev_b32 v10, 2, v21", "v_lshlrev_b32 v10, 5, v0"))
        upper = -1 if self._step == -4 else choice((0, 0, "v18"))
        loop = f"""{start}
            v_add_u32 v10, {choice((0, 0, 512))}, v10
            v_lshrrev_b32 v11, 2, v10
            v_mov_b32 v18, 0
            v_mov_b32 v17, s7
            v_add_co_u32 v16, vcc, s6, v10
            v_lshlrev_b32 v19, 2, v20
            s_mov_b64 s[26:27], s[6:7]
            s_mov_b32 s14, 0
            1: {self.lines(self._statement, 2, 5)}
            v_add_u32 v10, {self._step}, v10
            v_add_u32 v11, {choice((1, 1, -1, "s10"))}, v11
            v_add_co_u32 v16, vcc, {self._step}, v16
            v_addc_co_u32 v17, vcc, {upper}, v17, vcc
            s_add_u32 s26, s26, 4
            s_addc_u32 s27, s27, 0
            s_add_u32 s14, s14, 1
            s_cmp_lt_u32 s14, s8
            s_cbranch_scc1 1b
            {choice(("", "v_xad_u32 v7, v10, v11, v7", "v_subrev_u32 v8, s7, v17"))}"""
        return _LOADED + choice(
            (loop, self.guarded(f"v_cmp_le_u32 vcc, 9, {choice(('v0', 'v5'))}", loop, 20))
        )

    def _statement(self):
        choice = self.choice
        index = "v_mov_b32 v6, v11\n" + pointer(6, 2, choice((True, False))).replace("v10", "v15")
        load = choice(
            (
                "global_load_dword v12, v[16:17], off",
                "global_load_dwordx2 v[12:13], v[16:17], off offset:4",
                "global_load_dword v12, v10, s[6:7]",
                "global_load_dword v12, v19, s[26:27]",
                f"{index}global_load_dword v12, v[8:9], off",
                "ds_read_b32 v12, v10",
            )
        )
        use = choice(("v_add_f32 v4, v4, v12", "v_fma_f32 v3, v12, v13, v3", "v_xad_u32 v2, v2, v12, s14"))
        store = choice(
            (
                f"global_store_dword v19, {choice(('v2', 'v4'))}, s[6:7] offset:{choice((0, 4000))}",
                "global_store_dword v10, v2, s[6:7]",
                "ds_write_b32 v10, v2",
            )
        )
        return choice((f"{load}\ns_waitcnt 0\n{use}",) * 4 + (store, self.arithmetic()))

    def source(self):
        return np.resize(super().source(), self.choice((4096, 4096, 40_000)))

    def words(self):
        return [
            self.choice(each) for each in ((1, 5, 40, 40, 2000), (0, 4, 36, 60, 64), (0, 4, 4, 12, -8, 2**31))
        ]


class Scattered(Counted):
    """A loop of s8 passes, in which the lanes whose hash is below s9 gather and scatter."""

    def body(self):
        hashing = "v_mul_lo_u32 v14, v14, v14\nv_xad_u32 v14, v14, v20, s14\nv_bfe_u32 v10, v14, 3, 6\n"
        inside = self.guarded("v_cmp_gt_u32 vcc, s9, v10", self.lines(self._access, 1, 3), 20)
        return f"""{_LOADED}v_mov_b32 v14, v2
            v_lshlrev_b32 v19, 2, v20
            1: {hashing}{inside}
            s_add_u32 s14, s14, 1
            s_cmp_lt_u32 s14, s8
            s_cbranch_scc1 1b"""

    def _access(self):
        choice = self.choice
        data = choice(
            ("byte v4", "short v5", "dword v6", "dwordx2 v[2:3]", "dwordx3 v[6:8]", "dwordx4 v[2:5]")
        )
        place = choice(("v11", "v11", "v19"))
        access = choice(
            (
                f"global_load_{'u' * (data[0] != 'd')}{data}, {place}, s[6:7]",
                f"global_store_{data.replace(' ', f' {place}, ')}, s[6:7]",
                f"ds_read_b32 {self.v()}, {place}",
                f"ds_write_b{choice((8, 32))} {place}, {self.v()}",
                f"ds_write_b64 {place}, v[2:3]",
            )
        )
        return f"v_and_b32 v11, s10, {self.v()}\n{access}\ns_waitcnt 0\n{self.lines(self.arithmetic, 0, 3)}"

    def words(self):
        return [self.choice(each) for each in ((1, 3, 6), (1, 4, 12, 30, 64), (0x3C, 0x7FC, 0xFFF, 0x3FFC))]


class Sparse(Idiom):
    """A long block in the lanes whose input is below s8."""

    def body(self):
        def line():
            odd = (f"v_cmp_lt_u32 s[12:13], {self.v()}, {self.v()}", f"v_readlane_b32 s13, {self.v()}, 9")
            return self.choice(odd) if self.random.random() < 0.015 else self.arithmetic()

        inside = self.lines(line, 60, 150)
        scrambling = "v_mul_lo_u32 v10, v2, v3\nv_xad_u32 v10, v10, v4, v5\nv_bfe_u32 v10, v10, 3, 6\n"
        return _LOADED + scrambling + self.guarded("v_cmp_gt_u32 vcc, s8, v10", inside, 20)

    def source(self):
        return np.resize(super().source(), 4096)

    def words(self):
        return [self.random.randrange(66), *super().words()[1:]]


class Calls(Sparse):
    """Functions that call each other, each with a return address of its own."""

    def body(self):
        self._entries = []
        for depth in range(3):
            entry = self.label()
            inside = self.lines(self._statement, 2, 5)
            self.functions.insert(0, f"{entry}: {inside}\ns_setpc_b64 s[{40 + 2 * depth}:{41 + 2 * depth}]")
            self._entries.append(entry)
        return f"{_LOADED}{self.lines(self._statement, 4, 8)}\n{self._call()}"

    def _call(self):
        depth, here = self.random.randrange(len(self._entries)), self.label()
        link, entry = f"s[{40 + 2 * depth}:{41 + 2 * depth}]", self._entries[depth]
        by_address = f"""s_getpc_b64 s[38:39]
            {here}: s_add_u32 s38, s38, {entry}f - {here}b
            s_addc_u32 s39, s39, 0
            s_swappc_b64 {link}, s[38:39]"""
        return self.choice((by_address, f"s_call_b64 {link}, {entry}f"))

    def _statement(self):
        kind, saved = self.random.random(), 20 + 2 * len(self._entries)
        if kind < 0.15:
            return f"s_add_u32 {self.choice(('s12', 's13', 's50'))}, {self.choice(('s12', 's50'))}, s9"
        if kind < 0.55 or not self._entries:
            return self.arithmetic()
        comparison = f"v_cmp_lt_u32 vcc, {self.v()}, {self.v()}"
        return self._call() if kind < 0.8 else self.guarded(comparison, self._call(), saved)


KINDS = {kind.__name__.lower(): kind for kind in (Affine, Walk, Counted, Scattered, Sparse, Calls)}

if __name__ == "__main__":
    print(KINDS[sys.argv[1]](int(sys.argv[2])).text)
