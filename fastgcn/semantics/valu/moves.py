"""Moves between registers and between lanes."""

from fastgcn.ir.values import U32, Bit, Value, lane_id, read_lane, select
from fastgcn.isa.instruction import Format
from fastgcn.semantics.registry import meaning
from fastgcn.semantics.step import Step, Unsupported
from fastgcn.semantics.valu.frame import valu
from fastgcn.semantics.valu.sources import read_pair


@meaning("v_nop", "v_clrexcp")
def nothing(step: Step) -> None:
    """Float exceptions are not modelled, so there are none to clear."""


@valu("v_mov_b32", "v_mov_b64", "v_accvgpr_read_b32", "v_accvgpr_write_b32", "v_accvgpr_mov_b32")
def move(a: Value) -> Value:
    return a


@valu()
def v_cndmask_b32(if_clear: U32, if_set: U32, condition: Bit) -> U32:
    return select(condition, if_set, if_clear)


@meaning()
def v_pk_mov_b32(step: Step) -> None:
    """Each source gives one dword, which `op_sel` picks."""
    picks = step.fields["op_sel"]
    step.write_dwords("vdst", [read_pair(step, f"src{at}")[picks >> at & 1] for at in (0, 1)])


@meaning()
def v_swap_b32(step: Step) -> None:
    source, destination = step.read("src0"), step.read("vdst")
    step.write("vdst", source)
    step.write("src0", destination)


def _move_relative(step: Step, source_index: U32 | None, destination_index: U32 | None) -> None:
    if step.instruction.encoding in (Format.SDWA, Format.DPP):
        raise Unsupported("relative moves with SDWA or DPP are not emulated")
    step.write("vdst", step.read("src0", index=source_index), index=destination_index)


@meaning()
def v_movreld_b32(step: Step) -> None:
    _move_relative(step, None, step.m0)


@meaning()
def v_movrels_b32(step: Step) -> None:
    _move_relative(step, step.m0, None)


@meaning()
def v_movrelsd_b32(step: Step) -> None:
    _move_relative(step, step.m0, step.m0)


@meaning()
def v_readlane_b32(step: Step) -> None:
    step.write("sdst", read_lane(step.read("src0", all_lanes=True), step.read("src1")))


@meaning()
def v_readfirstlane_b32(step: Step) -> None:
    """With no lane active the count is 64, which names lane 0."""
    step.write("sdst", read_lane(step.read("src0", all_lanes=True), step.exec_mask.trailing_zeros()))


@meaning()
def v_writelane_b32(step: Step) -> None:
    step.write("vdst", step.read("src0", all_lanes=True), lane_id() == step.read("src1") & 63)
