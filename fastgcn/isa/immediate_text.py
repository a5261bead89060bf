"""Immediates that LLVM writes by name."""

from fastgcn.isa.instruction import Instruction
from fastgcn.isa.operands import largest_counts

# Each name with its number and the targets that have it.
_HARDWARE_REGISTERS = {
    1: ("MODE", "gfx6-9"),
    2: ("STATUS", "gfx6-9"),
    3: ("TRAPSTS", "gfx6-9"),
    4: ("HW_ID", "gfx6-9"),
    5: ("GPR_ALLOC", "gfx6-9"),
    6: ("LDS_ALLOC", "gfx6-9"),
    7: ("IB_STS", "gfx6-9"),
    15: ("SH_MEM_BASES", "gfx9"),
    16: ("TBA_LO", "gfx9"),
    17: ("TBA_HI", "gfx9"),
    18: ("TMA_LO", "gfx9"),
    19: ("TMA_HI", "gfx9"),
    20: ("XCC_ID", "cdna3"),
    21: ("SQ_PERF_SNAPSHOT_DATA", "cdna3"),
    22: ("SQ_PERF_SNAPSHOT_DATA1", "cdna3"),
    23: ("SQ_PERF_SNAPSHOT_PC_LO", "cdna3"),
    24: ("SQ_PERF_SNAPSHOT_PC_HI", "cdna3"),
}
_MESSAGES = {
    1: ("INTERRUPT", "gfx6-9"),
    2: ("GS", "gfx6-9"),
    3: ("GS_DONE", "gfx6-9"),
    4: ("SAVEWAVE", "gfx8-9"),
    5: ("STALL_WAVE_GEN", "gfx9"),
    6: ("HALT_WAVES", "gfx9"),
    7: ("ORDERED_PS_DONE", "gfx9"),
    8: ("EARLY_PRIM_DEALLOC", "gfx9"),
    9: ("GS_ALLOC_REQ", "gfx9"),
    10: ("GET_DOORBELL", "gfx9"),
    15: ("SYSMSG", "gfx6-9"),
}
_GEOMETRY_OPERATIONS = {1: "GS_OP_CUT", 2: "GS_OP_EMIT", 3: "GS_OP_EMIT_CUT"}
_SYSTEM_OPERATIONS = {1: "ECC_ERR_INTERRUPT", 2: "REG_RD", 3: "HOST_TRAP_ACK", 4: "TTRACE_PC"}


def _name(names: dict[int, tuple[str, str]], number: int, instruction: Instruction) -> str | None:
    name, which = names.get(number, ("", ""))
    return name if name and instruction.target.matches(which) else None


def number_text(value: int) -> str:
    return str(value) if value <= 64 else hex(value)


def hwreg_text(instruction: Instruction) -> str:
    fields = instruction.fields
    name = _name(_HARDWARE_REGISTERS, fields["hwreg"], instruction)
    register = f"HW_REG_{name}" if name else fields["hwreg"]
    if (fields["bit_offset"], fields["bit_count"]) == (0, 32):
        return f"hwreg({register})"
    return f"hwreg({register}, {fields['bit_offset']}, {fields['bit_count']})"


def waitcnt_text(instruction: Instruction) -> str:
    fields = instruction.fields
    no_wait = largest_counts(instruction.target)
    shown = [counter for counter, most in no_wait.items() if fields[counter] != most] or no_wait
    return " ".join(f"{counter}({fields[counter]})" for counter in shown)


def sendmsg_text(instruction: Instruction) -> str:
    immediate = instruction.fields["simm16"]
    number, operation, stream = immediate & 15, immediate >> 4 & 7, immediate >> 8 & 3
    name = _name(_MESSAGES, number, instruction)
    if name in ("GS", "GS_DONE"):
        if operation in _GEOMETRY_OPERATIONS:
            return f"sendmsg(MSG_{name}, {_GEOMETRY_OPERATIONS[operation]}, {stream})"
        if (name, operation, stream) == ("GS_DONE", 0, 0):
            return "sendmsg(MSG_GS_DONE, GS_OP_NOP)"
    elif name == "SYSMSG":
        is_gone = operation == 3 and instruction.target.generation == 9
        if operation in _SYSTEM_OPERATIONS and not stream and not is_gone:
            return f"sendmsg(MSG_SYSMSG, SYSMSG_OP_{_SYSTEM_OPERATIONS[operation]})"
    elif name and not operation and not stream:
        return f"sendmsg(MSG_{name})"
    return str(immediate) if immediate & ~0x37F else f"sendmsg({number}, {operation}, {stream})"


def gpr_idx_text(instruction: Instruction) -> str:
    mode = instruction.fields.get("simm16", instruction.fields.get("src1", 0))
    if mode > 15:
        return hex(mode)
    names = (name for place, name in enumerate(("SRC0", "SRC1", "SRC2", "DST")) if mode >> place & 1)
    return f"gpr_idx({','.join(names)})"


def quad_lanes(pattern: int) -> str:
    return ",".join(str(pattern >> shift & 3) for shift in (0, 2, 4, 6))


def swizzle_text(pattern: int) -> str:
    if pattern >> 8 == 0x80:
        return f"swizzle(QUAD_PERM,{quad_lanes(pattern)})"
    if pattern >> 15:
        return str(pattern)
    keep, force, invert = pattern & 31, pattern >> 5 & 31, pattern >> 10 & 31
    if keep == 31 and not force:
        if invert.bit_count() == 1:
            return f"swizzle(SWAP,{invert})"
        if invert and (invert + 1).bit_count() == 1:
            return f"swizzle(REVERSE,{invert + 1})"
    group = 32 - keep
    if group > 1 and group.bit_count() == 1 and force < group and not invert:
        return f"swizzle(BROADCAST,{group},{force})"
    from_zero, from_one = force ^ invert, (keep | force) ^ invert
    letters = ("0pi1"[(from_zero >> bit & 1) * 2 + (from_one >> bit & 1)] for bit in reversed(range(5)))
    return f'swizzle(BITMASK_PERM,"{"".join(letters)}")'
