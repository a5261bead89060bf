"""Shows that a mutant is harmless, from its disassembly alone and over all paths.

It shares no code with the checks. Flat accesses count as global, as OpenCL C 1.2 has no generic pointers.
"""

from fastgcn.isa.instruction import Format, OperandKind

_REGISTERS = (OperandKind.SGPR, OperandKind.VGPR, OperandKind.AGPR)
_VECTOR_MEMORY = (Format.MUBUF, Format.MTBUF, Format.FLAT, Format.GLOBAL, Format.SCRATCH)
_SCALAR_MEMORY = (Format.SMRD, Format.SMEM)
_COUNTERS = {"vector": "vmcnt", "lds": "lgkmcnt", "gds": "lgkmcnt", "scalar": "lgkmcnt", "data": "expcnt"}
_VCC = {(OperandKind.SGPR, 106), (OperandKind.SGPR, 107)}
_LONGEST_HAZARD = 5


def largest_counts(target):
    return {"vmcnt": 63 if target.generation == 9 else 15, "expcnt": 7, "lgkmcnt": 15}


def _registers(instruction, *roles):
    operands = [operand for role, operand in instruction.operands.items() if role in roles or not roles]
    return {
        (each.kind, each.index + at)
        for each in operands
        if each.kind in _REGISTERS
        for at in range(each.count)
    }


def _class_of(instruction):
    opcode = instruction.opcode
    if opcode.format is Format.DS:
        return "gds" if instruction.fields["gds"] else "lds"
    if opcode.format in _VECTOR_MEMORY:
        return "vector" if instruction.operands else None
    return "scalar" if opcode.format in _SCALAR_MEMORY else None


def _uses(instruction):
    """The registers that it reads, and those that it writes."""
    name, outputs = instruction.opcode.operation, ["vdst", "sdst"]
    if "_load_" in name:
        outputs += ["vdata", "sdata"]
    read = _registers(instruction, *(instruction.operands.keys() - outputs), "none")
    if name.startswith("buffer_atomic") and instruction.fields["glc"]:
        outputs.append("vdata")
    return read | (_VCC if "vcc" in name or "div_fmas" in name else set()), _registers(instruction, *outputs)


class Flights:
    """The state maps (what is at stake, class) to the fewest later operations of that class on any path."""

    def __init__(self, instructions, group_waves):
        self._instructions = {each.address: each for each in instructions}
        self._uses = {each.address: _uses(each) for each in instructions}
        self._group_waves, self._largest = group_waves, largest_counts(instructions[0].target)
        self._doubts = self._all_doubts({})

    def unharmed_by(self, address, counter, count):
        return self._all_doubts({(address, counter): count}) <= self._doubts

    def _all_doubts(self, changes):
        first = min(self._instructions)
        states, pending, doubts = {first: {}}, {first}, set()
        while pending:
            pending.remove(address := min(pending))
            instruction = self._instructions[address]
            doubts |= {(address, stake) for stake in self._doubtful(instruction, states[address])}
            after = self._after(instruction, states[address], changes)
            ways = [instruction.branch_target] if instruction.branch_target is not None else []
            ways += [address + instruction.size] * (instruction.opcode.flow.name in ("NEXT", "BRANCH"))
            for way in ways:
                known = states.get(way)
                joined = (
                    after
                    if known is None
                    else known | {key: min(n, known.get(key, n)) for key, n in after.items()}
                )
                if joined != known:
                    states[way] = joined
                    pending.add(way)
        return doubts

    def _doubtful(self, instruction, state):
        name, own = instruction.opcode.operation, _class_of(instruction)
        read, written = self._uses[instruction.address]
        for stake, kind in state:
            if kind == "data":
                doubtful = stake in written
            elif stake == "lds access":
                doubtful = name == "s_barrier" and self._group_waves > 1
            elif stake == "store":  # a flag or a signal may be about to publish it
                is_flag = own == "vector" and (
                    "atomic" in name or ("store" in name and instruction.fields["glc"])
                )
                doubtful = is_flag or name.startswith("ds_gws")
            elif stake == "gws":
                doubtful = name != "s_waitcnt"
            else:
                stale_vccz = kind == "scalar" and "cbranch_vcc" in name and instruction.target.generation < 8
                doubtful = (
                    stale_vccz or stake in read or (stake in written and (kind != own or own == "scalar"))
                )
            if doubtful:
                yield stake, kind

    def _after(self, instruction, state, changes):
        name, own = instruction.opcode.operation, _class_of(instruction)
        if name == "s_waitcnt":
            counts = {
                each: changes.get((instruction.address, each), instruction.fields[each])
                for each in self._largest
            }
            stores_done = not any(kind == "vector" and n < counts["vmcnt"] for (_, kind), n in state.items())
            return {
                (stake, kind): later
                for (stake, kind), later in state.items()
                if later < counts[_COUNTERS[kind]]
                and not (kind == "data" and stores_done and not any(each == "gds" for _, each in state))
            }
        if not own:
            return state
        read, written = self._uses[instruction.address]
        stores = own == "vector" and "_load_" not in name
        stakes = {(register, own) for register in written}
        stakes |= {
            (stake, own) for stake, holds in (("lds access", own == "lds"), ("store", stores)) if holds
        }
        if own == "gds":
            stakes |= {("gws" if "gws" in name else "gds access", own)}
            stakes |= {(register, "data") for register in read}
        elif stores and instruction.target.generation == 6:
            stakes |= {(register, "data") for register in _registers(instruction, "vdata")}
        issued = {own, *(kind for _, kind in stakes)} - {"scalar"}
        moved = {key: later + (key[1] in issued) for key, later in state.items()}
        kept = {key: later for key, later in moved.items() if later < self._largest[_COUNTERS[key[1]]]}
        return kept | dict.fromkeys(stakes, 0)


def barrier_is_idle(name, number, group_waves):
    """Whether a workload's barrier, counted from 0 in its unrolled code, has one wavefront on both sides.

    A level of prefix_sum's tree with stride s has 256 / s work-items. Barrier n comes before level n.
    """
    strides = [1 << level for level in (*range(9), *range(8, -1, -1))]
    is_narrow = (
        name == "prefix_sum" and 0 < number < len(strides) and min(strides[number - 1 : number + 1]) >= 4
    )
    return group_waves == 1 or is_narrow


def nop_is_idle(instructions, position):
    """Whether no wait state is at stake.

    Compilers put `s_nop 0` between two memory instructions so that a page fault can replay them, which
    needs XNACK, and the modelled devices have that off. The examples put one after every write of M0.
    On CDNA 3, LLVM also pads a carry-in, for which the manual's table asks no wait.
    """
    nop, earlier = instructions[position], instructions[max(0, position - _LONGEST_HAZARD) : position]
    before, after = earlier[-1], instructions[position + 1]
    if nop.target.has("cdna3") and after.opcode.operation.startswith(("v_addc", "v_subb")):
        carries = _registers(after, "src2")
        return all(
            _registers(each, "sdst") <= carries for each in earlier[-2:] if each.opcode.operation[0] == "v"
        )
    if nop.fields["simm16"]:
        return False
    if "m0" in str(before).partition(",")[0]:
        return nop.target.generation < 8 or not (after.fields.get("gds") or "lds" in str(after))
    writes_sgpr = any(each.opcode.operation.startswith("v_") and "sdst" in each.operands for each in earlier)
    return _class_of(before) == _class_of(after) in ("vector", "scalar") and not writes_sgpr


def is_release_wait(instructions, position):
    """Whether it alone, by addresses, waits for a store or a write-back before a store or an atomic."""

    def neighbour(others):
        events = (each for each in others if each.opcode.format in _VECTOR_MEMORY or _drains(each))
        return next((each.opcode.operation for each in events), "")

    before, after = neighbour(reversed(instructions[:position])), neighbour(instructions[position + 1 :])
    is_publishing = "_store" in after or "_atomic" in after
    return _drains(instructions[position]) and ("_store" in before or "wbl2" in before) and is_publishing


def _drains(instruction):
    return instruction.opcode.operation == "s_waitcnt" and instruction.fields["vmcnt"] == 0


def bit_is_idle(instruction):
    """Before CDNA 3, the L1 cache writes through whatever a store says."""
    return "_store" in instruction.opcode.operation and not instruction.target.has("cdna3")
