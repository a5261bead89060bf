"""One way of writing an instruction: its encoding, operands and modifiers, and the assembly text for that."""

from dataclasses import dataclass
from typing import NamedTuple

from fastgcn.isa import Format
from tests.semantics.valu.ieee import DEFAULT_MODE, Mode, width_of

SHORT_FORMATS = (Format.VOP1, Format.VOP2, Format.VOPC)
SCALAR_SOURCE = 8

_SOURCE_REGISTERS = (8, 10, 0)
_DESTINATION = 4
_OMOD = {1.0: "", 2.0: "mul:2", 4.0: "mul:4", 0.5: "div:2"}


class Constant(NamedTuple):
    text: str
    bits: int


class Sdwa(NamedTuple):
    sources: tuple[str, ...]
    sext: int = 0
    destination: str = "DWORD"
    unused: str = "PAD"


class Dpp(NamedTuple):
    control: str
    row_mask: int = 0xF
    bank_mask: int = 0xF
    bound_ctrl: bool = False


@dataclass(frozen=True)
class Form:
    """In the masks, bit n is for source n; bit 3 of `op_sel` is for the destination."""

    long: bool = False
    mode: Mode = DEFAULT_MODE
    neg: int = 0
    abs: int = 0
    clamp: bool = False
    omod: float = 1.0
    op_sel: int = 0
    op_sel_hi: int | None = None
    neg_hi: int = 0
    sdwa: Sdwa | None = None
    dpp: Dpp | None = None
    scalars: int = 0
    """The sources that are one and the same SGPR."""
    constants: tuple[Constant | None, ...] = (None, None, None)
    overlap: tuple[int, int] | None = None
    """A source, and how many registers after it the destination starts."""
    flag_register: str = "s[4:5]"
    partial_exec: bool = False


def register(file, first, type_):
    last = first + (width_of(type_) - 1) // 32
    return f"{file}{first}" if last == first else f"{file}[{first}:{last}]"


def register_numbers(name):
    ends = [int(each) for each in name.strip("sv[]").split(":")]
    return range(ends[0], ends[-1] + 1)


class Written:
    """An opcode in one form on one target."""

    def __init__(self, target, opcode, model, form):
        self.target, self.opcode, self.model, self.form = target, opcode, model, form
        self.long = form.long or opcode.format not in SHORT_FORMATS
        first = _SOURCE_REGISTERS[form.overlap[0]] + form.overlap[1] if form.overlap else _DESTINATION
        self.destination = model.result and register("v", first, model.result)
        free_flag = self.long or (form.sdwa and target.generation >= 9 and not model.result)
        self.flag_register = model.flag and (form.flag_register if free_flag else "vcc")
        self.sources = [self._source(n, type_) for n, type_ in enumerate(model.sources)]
        """For each source a register's name or a Constant, or None for the lane's number."""

    def _source(self, n, type_):
        if type_ in ("mask", "vcc", "lane"):
            return None if type_ == "lane" else "s[6:7]" if type_ == "mask" and self.long else "vcc"
        if self.model.accumulates and n == 2:
            return self.destination
        if self.form.scalars >> n & 1:
            return register("s", SCALAR_SOURCE, type_)
        return self.form.constants[n] or register("v", _SOURCE_REGISTERS[n], type_)

    @property
    def source_count(self):
        """Of those in the text."""
        return sum(each not in ("vcc", "lane") for each in self.model.sources) - self.model.accumulates

    def __str__(self):
        form = self.form
        has_suffix = self.opcode.format in SHORT_FORMATS and self.model.literal is None
        suffix = "_sdwa" if form.sdwa else "_dpp" if form.dpp else "_e64" if form.long else "_e32"
        operands = [self.destination, self.flag_register, *map(self._source_text, range(self.source_count))]
        text = f"{self.opcode.mnemonic}{suffix * has_suffix} {', '.join(filter(None, operands))}"
        return " ".join(filter(None, [text, *self._modifiers()]))

    def _source_text(self, n):
        form, source = self.form, self.sources[n]
        text = source.text if isinstance(source, Constant) else source
        if form.sdwa and form.sdwa.sext >> n & 1:
            return f"sext({text})"
        text = f"|{text}|" if form.abs >> n & 1 else text
        return f"neg({text})" if form.neg >> n & 1 and not self._negates_by_list else text

    @property
    def _negates_by_list(self):
        return self.opcode.format is Format.VOP3P and not self.model.mix

    def _listed(self, name, mask, *more):
        return f"{name}:[{','.join(str(mask >> n & 1) for n in (*range(self.source_count), *more))}]"

    def _modifiers(self):
        form = self.form
        if form.op_sel:
            yield self._listed("op_sel", form.op_sel, *([] if self.opcode.format is Format.VOP3P else [3]))
        if form.op_sel_hi is not None:
            yield self._listed("op_sel_hi", form.op_sel_hi)
        if self._negates_by_list and form.neg | form.neg_hi:
            yield f"{self._listed('neg_lo', form.neg)} {self._listed('neg_hi', form.neg_hi)}"
        yield "clamp" * form.clamp
        yield _OMOD[form.omod]
        if sdwa := form.sdwa:
            yield f"dst_sel:{sdwa.destination} dst_unused:UNUSED_{sdwa.unused}" * bool(self.model.result)
            yield from (f"src{n}_sel:{part}" for n, part in enumerate(sdwa.sources))
        if dpp := form.dpp:
            yield f"{dpp.control} row_mask:{dpp.row_mask:#x} bank_mask:{dpp.bank_mask:#x}"
            yield "bound_ctrl:0" * dpp.bound_ctrl
