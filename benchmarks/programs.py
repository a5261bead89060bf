"""Random gfx900 programs of a chosen length that execute every one of their instructions.

A program works in place on `data[lane, register]`. Each step adds, subtracts or xors something
into one register, so no compiler can drop it, and has a NumPy twin that gives the expected result.
"""

import random
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fastgcn.loaders import toolchain
from kernels.workload import Launch

ARCH = "gfx900"
NAME = "program"
LANES = 64
FIRST_REGISTER = 2  # v0 is the lane's offset in `data`, and v1 is a temporary
STEPS_PER_BRANCH = 6


class Operation(NamedTuple):
    """A new value for `d`, from `d`, another register `a` and an odd constant `k`."""

    assembly: str  # instructions are separated by "|"
    opencl: str
    numpy: Callable[[np.ndarray, np.ndarray, np.uint32, np.ndarray], np.ndarray]


OPERATIONS = (
    Operation("v_add_u32 {d}, {d}, {a}", "{d} + {a}", lambda d, a, k, table: d + a),
    Operation("v_sub_u32 {d}, {d}, {a}", "{d} - {a}", lambda d, a, k, table: d - a),
    Operation("v_xor_b32 {d}, {d}, {a}", "{d} ^ {a}", lambda d, a, k, table: d ^ a),
    Operation("v_add_u32 {d}, {k}, {d}", "{d} + {k}u", lambda d, a, k, table: d + k),
    Operation("v_lshl_add_u32 {d}, {a}, 5, {d}", "{d} + ({a} << 5)", lambda d, a, k, table: d + (a << 5)),
    Operation("v_alignbit_b32 {d}, {d}, {d}, 7", "rotate({d}, 25u)", lambda d, a, k, table: d >> 7 | d << 25),
    Operation("s_mov_b32 s6, {k} | v_mul_lo_u32 {d}, {d}, s6", "{d} * {k}u", lambda d, a, k, table: d * k),
    Operation(
        "v_cvt_f32_u32 v1, {a} | v_mul_f32 v1, 0.75, v1 | v_cvt_u32_f32 v1, v1 | v_xor_b32 {d}, {d}, v1",
        "{d} ^ (uint)(0.75f * {a})",
        lambda d, a, k, table: d ^ (0.75 * a.astype(np.float32)).astype(np.uint32),
    ),
    Operation(
        "v_and_b32 v1, 0x3fc, {a} | global_load_dword v1, v1, s[2:3] | s_waitcnt vmcnt(0)"
        " | v_add_u32 {d}, {d}, v1",
        "{d} + table[({a} & 0x3fc) / 4]",
        lambda d, a, k, table: d + table[(a & 0x3FC) // 4],
    ),
)
WEIGHTS = (4, 4, 4, 4, 4, 4, 2, 2, 1)


class Step(NamedTuple):
    operation: Operation
    d: int
    a: int
    k: int

    def fill(self, template: str) -> str:
        return template.format(d=vgpr(self.d), a=vgpr(self.a), k=hex(self.k))


class Block(NamedTuple):
    """Steps that run in the lanes where one register is below another, or without a guard in all."""

    guard: tuple[int, int] | None
    steps: list[Step]


def vgpr(register: int) -> str:
    return f"v{FIRST_REGISTER + register}"


@dataclass(frozen=True)
class Program:
    registers: int
    blocks: list[Block]

    @classmethod
    def generate(cls, instructions: int, *, registers: int, branchy: bool, seed: int) -> "Program":
        rng, blocks = random.Random(seed), []
        length = len(cls(registers, []).instructions())
        while length < instructions:
            steps = [
                Step(operation, *rng.sample(range(registers), 2), rng.getrandbits(32) | 1)
                for operation in rng.choices(OPERATIONS, WEIGHTS, k=STEPS_PER_BRANCH if branchy else 1)
            ]
            guard = tuple(rng.sample(range(registers), 2)) if branchy else None
            blocks.append(Block(guard, steps))
            length += len(_block_instructions(blocks[-1], 0))
        return cls(registers, blocks)

    @classmethod
    def small(cls, seed: int) -> "Program":
        return cls.generate(100, registers=8, branchy=False, seed=seed)

    def instructions(self) -> list[str]:
        places = [(vgpr(register), f"s[0:1] offset:{4 * register}") for register in range(self.registers)]
        return [
            "s_load_dwordx4 s[0:3], s[0:1], 0",
            f"v_mul_u32_u24 v0, {4 * self.registers}, v0",
            "s_waitcnt lgkmcnt(0)",
            *(f"global_load_dword {name}, v0, {place}" for name, place in places),
            "s_waitcnt vmcnt(0)",
            *(
                line
                for number, block in enumerate(self.blocks)
                for line in _block_instructions(block, number)
            ),
            *(f"global_store_dword v0, {name}, {place}" for name, place in places),
            "s_endpgm",
        ]

    def assembly(self) -> str:
        lines = [
            f".text\n.globl {NAME}\n.p2align 8\n.type {NAME},@function\n{NAME}:",
            *self.instructions(),
            f".size {NAME}, . - {NAME}",
            f".rodata\n.p2align 6\n.amdhsa_kernel {NAME}",
            ".amdhsa_user_sgpr_kernarg_segment_ptr 1",
            ".amdhsa_kernarg_size 16",
            f".amdhsa_next_free_vgpr {FIRST_REGISTER + self.registers}",
            ".amdhsa_next_free_sgpr 8",
            ".end_amdhsa_kernel\n",
        ]
        return "\n".join(lines)

    def code_object(self) -> bytes:
        text = self.assembly()
        job = toolchain.Job(toolchain.Source(text.encode(), None), ARCH, ["-g0"])
        return toolchain.assemble(job, text).file.blob.read()

    def opencl(self) -> str:
        places = [
            (vgpr(r), f"data[get_global_id(0) * {self.registers} + {r}]") for r in range(self.registers)
        ]
        lines = [f"kernel void {NAME}(global uint *data, global const uint *table) {{"]
        lines += [f"uint {name} = {place};" for name, place in places]
        for guard, steps in self.blocks:
            lines.append(f"if ({vgpr(guard[0])} < {vgpr(guard[1])}) {{" if guard else "{")
            lines += [step.fill(f"{{d}} = {step.operation.opencl};") for step in steps]
            lines.append("}")
        lines += [f"{place} = {name};" for name, place in places]
        return "\n".join([*lines, "}"])

    def launch(self) -> Launch:
        rng = np.random.default_rng(0)
        data, table = (rng.integers(0, 1 << 32, shape, np.uint32) for shape in ((LANES, self.registers), 256))
        return Launch({"data": data, "table": table}, (LANES,), (LANES,))

    def expected(self) -> np.ndarray:
        data, table = self.launch().arguments.values()
        values = data.T
        for guard, steps in self.blocks:
            active = values[guard[0]] < values[guard[1]] if guard else True
            for operation, d, a, k in steps:
                np.copyto(values[d], operation.numpy(values[d], values[a], np.uint32(k), table), where=active)
        return data


def _block_instructions(block: Block, number: int) -> list[str]:
    body = [line.strip() for step in block.steps for line in step.fill(step.operation.assembly).split("|")]
    if block.guard is None:
        return body
    return [
        f"v_cmp_lt_u32 vcc, {vgpr(block.guard[0])}, {vgpr(block.guard[1])}",
        "s_and_saveexec_b64 s[4:5], vcc",
        f"s_cbranch_execz .Ljoin{number}",
        *body,
        f".Ljoin{number}: s_or_b64 exec, exec, s[4:5]",
    ]
