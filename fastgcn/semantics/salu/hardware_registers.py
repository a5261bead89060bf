"""MODE and the other registers that `s_getreg_b32` reads, and the instructions that change them."""

from collections.abc import Callable

from fastgcn.ir import state
from fastgcn.ir.values import U32
from fastgcn.machine.memory import Aperture
from fastgcn.machine.registers import Register
from fastgcn.semantics.context import LiftContext, Unsupported
from fastgcn.semantics.mode import FP16_OVFL, GPR_IDX_EN, STATIC_BITS, VSKIP, mode_key
from fastgcn.semantics.registry import meaning

_MODE, _TRAP_STATUS = 1, 3
_VALID = 1 << 16


def _status(ctx: LiftContext) -> U32:
    flags = U32(ctx.scc) | U32(ctx.exec_mask == 0) << 9 | U32(ctx.vcc == 0) << 10
    return flags | state.get(Register.PRIORITY) << 3 | _VALID


def _hardware_id(ctx: LiftContext) -> U32:
    """As if wavefronts were dealt in launch order to the four SIMDs of 16 compute units."""
    number = state.get(Register.WAVE_IN_LAUNCH)
    return number.field(6, 3) | number.field(0, 2) << 4 | number.field(2, 4) << 8


def _memory_bases(ctx: LiftContext) -> U32:
    """Bits 63:48 of the private aperture, then of the shared one."""
    return U32(Aperture.PRIVATE >> 16 | Aperture.LDS)


_READERS: dict[int, Callable[[LiftContext], U32]] = {
    _MODE: lambda ctx: state.get(Register.MODE),
    2: _status,
    _TRAP_STATUS: lambda ctx: state.get(Register.TRAP_STATUS),
    4: _hardware_id,
    5: lambda ctx: U32(max(ctx.shape.vgprs - 1, 0) // 4 % 64 << 8 | 12 << 24),  # with 104 SGPRs
    6: lambda ctx: (state.get(Register.LDS_BYTES) + 255) >> 8 << 12,
    7: lambda ctx: U32(0),  # no access is ever in flight
    15: _memory_bases,
    **dict.fromkeys(range(16, 20), lambda ctx: U32(0)),  # there is no trap handler
    20: lambda ctx: U32(0),  # CDNA3's chiplet, of which there is one
}


def _field_mask(ctx: LiftContext) -> int:
    return ((1 << ctx.fields["bit_count"]) - 1) << ctx.fields["bit_offset"] & 0xFFFFFFFF


def _set_mode(ctx: LiftContext, mask: int, bits: U32) -> None:
    if ctx.target.generation in (6, 7, 8):
        mask &= ~(1 << FP16_OVFL)
    if ctx.target.generation in (6, 7):
        mask &= ~(1 << GPR_IDX_EN)
    state.put(Register.MODE, state.get(Register.MODE) & ~mask | bits & mask)
    static = (bits & (mask & STATIC_BITS)).constant
    if static is None:
        ctx.mode_is_known = False
    else:
        ctx.change_mode(mode_key(ctx.mode.bits & ~mask | static))


@meaning()
def s_getreg_b32(ctx: LiftContext) -> None:
    number, mask = ctx.fields["hwreg"], _field_mask(ctx)
    if number not in _READERS:
        raise Unsupported(f"hardware register {number} is not emulated")
    is_static = number == _MODE and not mask & ~STATIC_BITS
    whole = U32(ctx.mode.bits) if is_static else _READERS[number](ctx)
    ctx.write("sdst", (whole & mask) >> ctx.fields["bit_offset"])


@meaning("s_setreg_b32", "s_setreg_imm32_b32")
def _set_register(ctx: LiftContext) -> None:
    """All but two are read-only."""
    mask, bits = _field_mask(ctx), ctx.read("src0") << ctx.fields["bit_offset"]
    if ctx.fields["hwreg"] == _MODE:
        _set_mode(ctx, mask, bits)
    elif ctx.fields["hwreg"] == _TRAP_STATUS:
        state.put(Register.TRAP_STATUS, state.get(Register.TRAP_STATUS) & ~mask | bits & mask)


@meaning()
def s_setprio(ctx: LiftContext) -> None:
    state.put(Register.PRIORITY, U32(ctx.fields["simm16"] & 3))


@meaning()
def s_setvskip(ctx: LiftContext) -> None:
    _set_mode(ctx, 1 << VSKIP, ctx.read("src0") >> ctx.read("src1") << VSKIP)


def _set_index_modes(ctx: LiftContext, modes: int) -> None:
    ctx.index_modes = modes & 15
    state.put(Register.M0, ctx.m0 & ~0xF000 | ctx.index_modes << 12)


@meaning()
def s_set_gpr_idx_idx(ctx: LiftContext) -> None:
    state.put(Register.M0, ctx.m0 & ~0xFF | ctx.read("src0") & 0xFF)


@meaning()
def s_set_gpr_idx_mode(ctx: LiftContext) -> None:
    _set_index_modes(ctx, ctx.fields["simm16"])


@meaning()
def s_set_gpr_idx_on(ctx: LiftContext) -> None:
    s_set_gpr_idx_idx(ctx)
    _set_index_modes(ctx, ctx.fields["src1"])
    _set_mode(ctx, 1 << GPR_IDX_EN, U32(-1))


@meaning()
def s_set_gpr_idx_off(ctx: LiftContext) -> None:
    _set_mode(ctx, 1 << GPR_IDX_EN, U32(0))
