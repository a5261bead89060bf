"""Where the check, with `strict`, differs from LLVM's hazard pass. docs/hazards.md has the evidence."""

from fastgcn.isa.instruction import Format, Special


def _is_packed(each):
    return each.instruction.encoding is Format.VOP3P and not each.is_matrix and "accvgpr" not in each.name


def _is_partial(each):
    return each.fields.get("dst_sel", 6) != 6 or each.fields.get("op_sel", 0) > 3


def _ours_is_more(first, last, version):
    if first.name == "s_setvskip" or first.fields.get("bit_offset") == 28:
        return "VSKIP"
    if last.names(Special.VCCZ):
        return "VCCZ as a source"
    if (last.fields.get("gds") or last.copies_with_lds) and last.shape.target.name == "gfx908":
        return "M0 users after an AGPR move"
    if first.stored.bit_count() > 2 and first.registers("soffset") and last.shape.target.has("cdna3"):
        return "Wide store with an SGPR offset"
    if version < 20 and last.shape.target.has("cdna3") and _is_partial(first):
        return "Partial writes"
    if first.is_matrix and last.is_matrix and first.name != last.name and last.shape.target.has("cdna4"):
        return first.writes == last.registers("vdst" if "sparse" in last.traits else "src2") and "Mixed MFMAs"
    return None


def _ours_is_less(first, last):
    if _is_packed(first) and last.shape.target.has("cdna3"):
        return "Packed results"
    if last.copies_with_lds and last.shape.target.has("cdna3"):
        return "Loads into LDS"
    return None


def explanation(verdict, version):
    """The name of the difference, if it is a known one."""
    first, last = verdict.run[0], verdict.run[-1]
    if verdict.ours > verdict.llvm:
        return _ours_is_more(first, last, version)
    return verdict.llvm == 1 and _ours_is_less(first, last)
