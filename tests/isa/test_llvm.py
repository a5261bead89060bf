"""Every opcode, form and modifier against LLVM. `--sweep` takes every target and ten times the samples."""

import re
from itertools import product
from random import Random

import pytest

from fastgcn.isa import TARGETS, Format, OperandKind, decode, opcodes
from fastgcn.isa.formats import layouts
from fastgcn.isa.tables import lookup
from tests.isa import llvm
from tests.isa.samples import EXTENSIONS, forms, sample
from tests.sampling import swept_if

# One target for each instruction set, but for gfx801 and gfx904, which mix their neighbours' features.
SAMPLED = ("gfx600", "gfx700", "gfx803", "gfx810", "gfx900", "gfx906", "gfx908", "gfx90a", "gfx942", "gfx950")
NEAR_TWINS = ("gfx810", "gfx900", "gfx90a")  # The tests that draw many samples leave these to `--sweep`.

# Fields that LLVM's assembler has no way to set.
UNWRITABLE = {
    ("FLAT", "tfe"),
    ("MTBUF", "tfe"),
    *((name, "nv") for name in ("SMEM", "FLAT", "GLOBAL", "SCRATCH")),
}

LOSSY = (
    r"(16|f64)_e32 .* 0x[0-4]?[0-9a-f]\b",  # These literals come back as inline constants.
    r"gfx[67].* v_cvt_f32_f16_e32 .* 0x",
    r"s_setreg_imm32_b32 .*\d\.\d",  # The assembler keeps the low half of the double.
    r"_e64 .* sext\(-?\d",  # The assembler drops sext from a constant.
    r"gfx950 v_ldexp_f16_dpp .* sext",
    r"BITMASK_PERM",  # Several patterns have the same effect.
    r"exp .* compr",  # Sources are enabled in pairs.
    r"gfx9[45]. buffer_(wbl2|inv).* nt",
    r"gfx90a \w+_atomic_\w+_f\d\d .* scc",
)

# LLVM lets these operands stand where the hardware needs a register. We call them invalid.
NOT_REGISTERS = (
    r"\bnull\b",  # It came with gfx10.
    r"^(?!s_cmp|s_bitcmp)\w+ src_\w+,",  # A read-only destination.
    r"^v_(mfma|cvt_scalef32_sr_pk_fp4_f32).* -?src_",
    r"^s_movrels_\w+ .* src_",
)

# Where LLVM 22 differs from 19 about older opcodes. We follow 19.
NEWER_TEXT = (r"\blit\(", r"^v_pk_fmac_f16_(sdwa|dpp)")

# Names that LLVM accepts beside a target's own.
ALIASES = (
    r"gfx[89].* v_mul_lo_i32",  # It assembles as v_mul_lo_u32.
    r"gfx9[45]. v_mfma_\w+",  # gfx90a's spellings.
    r"gfx6.. buffer_(load|store)_dwordx3",  # These came with gfx7, and the compiler knows that.
)


def pytest_generate_tests(metafunc):
    targets = [TARGETS[name] for name in (TARGETS if metafunc.config.getoption("sweep") else SAMPLED)]
    waiting = NEAR_TWINS if "repeats" in metafunc.fixturenames else ()
    if "target" in metafunc.fixturenames:
        metafunc.parametrize("target", [swept_if(str(each) in waiting, each) for each in targets], ids=str)
    # LLVM cannot disassemble gfx6 or gfx7.
    if "later_target" in metafunc.fixturenames:
        metafunc.parametrize(
            "later_target",
            [swept_if(str(each) in waiting, each) for each in targets if each.generation >= 8],
            ids=str,
        )


@pytest.fixture
def repeats(request):
    return 10 if request.config.getoption("sweep") else 1


def is_beyond_llvm(form):
    """The manuals allow DPP on compares, but LLVM only has that for later processors."""
    return form.opcode.format is Format.VOPC and form.encoding is Format.DPP


def text_is_lossy(instruction, text):
    """Whether LLVM's own syntax, or its assembler, loses some of these bits."""
    return any(re.search(pattern, f"{instruction.target} {text}") for pattern in LOSSY)


def essence(instruction):
    registers = [each for each in instruction.operands.values() if each.kind is not OperandKind.CONSTANT]
    return instruction.opcode, registers, str(instruction)


class RoundTrips:
    """Decodes samples, has LLVM assemble the text, and notes what that proves."""

    def __init__(self, target):
        self.target = target
        self.random = Random(target.machine)
        self.decoded, self.exact, self.fields_set, self.wrong = set(), set(), set(), []

    def attempt(self, chosen_forms, wildnesses):
        cases = []
        for form, wildness in product(chosen_forms, wildnesses):
            code = sample(form, self.target, self.random, wildness)
            ours = decode(code, 0, self.target)
            if ours.opcode and ours.encoding is form.encoding:
                self.decoded.add(form)
                cases.append((form, code[: ours.size], ours, str(ours)))
        answers = llvm.assemble([text for *_, text in cases], self.target)
        for (form, code, ours, text), theirs in zip(cases, answers, strict=True):
            if isinstance(theirs, str):
                continue  # LLVM refuses what makes no sense, such as `clamp` on a shift.
            again = ours if theirs == code else decode(theirs, 0, self.target)
            self.fields_set.update((again.encoding, name) for name, value in again.fields.items() if value)
            if theirs == code:
                self.exact.add(form)
            # Otherwise LLVM may only have cleared bits that the opcode does not use.
            elif essence(again) != essence(ours) and not text_is_lossy(ours, text):
                self.wrong.append((text, code.hex(), theirs.hex()))


def test_our_text_assembles_to_the_same_bytes(target, repeats):
    """Each opcode in each form comes back exactly at least once, and each field is seen set."""
    all_forms = [form for form in forms(target) if not is_beyond_llvm(form)]
    every_field = {
        (layout.format, field)
        for layout in layouts(target).values()
        if layout.format
        for field, *_ in layout.places
        if field not in ("op", "op_sel_hi2")
    }
    trips = RoundTrips(target)
    trips.attempt(all_forms, (0, 0.3) * repeats)
    for round in range(1, 20):
        # Not every opcode has SDWA and DPP forms. The next test finds any that we wrongly refuse.
        claimed = (form for form in all_forms if form.encoding not in EXTENSIONS or form in trips.decoded)
        unproven = [form for form in claimed if form not in trips.exact]
        unset = every_field - trips.fields_set - UNWRITABLE
        if not unproven and not unset:
            break
        encodings = {encoding for encoding, _ in unset}
        trips.attempt(unproven, (0.1, 0.3, 0.5) * round)
        trips.attempt([form for form in all_forms if form.encoding in encodings], (0.2,) * round)
    assert not trips.wrong
    assert not [(form.opcode.mnemonic, form.encoding) for form in unproven]
    assert not unset


def test_our_text_is_the_disassemblers(later_target, repeats):
    """Wherever LLVM's text brings the bytes back, ours is the same, even with bits that no layout names."""
    target = later_target
    random = Random(-target.machine)
    codes = [
        sample(form, target, random, wildness) for form in forms(target) for wildness in (0.25,) * repeats
    ]
    for code in random.sample(codes, len(codes) // 2):
        codes.append((int.from_bytes(code, "little") ^ 1 << random.randrange(64)).to_bytes(8, "little"))
    cases = [(code, text) for code, text in zip(codes, llvm.disassemble(codes, target), strict=True) if text]
    answers = llvm.assemble([text for _, text in cases], target)
    exact = [
        (code, text)
        for (code, text), again in zip(cases, answers, strict=True)
        if again == code[: len(again)]
    ]
    assert len(exact) > len(codes) // 3
    ours = [(str(decode(code, 0, target)), text) for code, text in exact if not is_only_llvms(text)]
    assert not [pair for pair in ours if pair[0] != pair[1]]


def is_only_llvms(text):
    return any(re.search(pattern, text) for pattern in (*NOT_REGISTERS, *NEWER_TEXT))


def test_llvm_disassembles_no_opcode_that_we_lack(later_target):
    target = later_target
    codes = []
    for format, known in lookup(target).items():
        layout = layouts(target)[format]
        # With every field 0, and with the values that some opcodes insist on.
        for values in (
            {},
            {"gds": 1, "lds": 1, "dmask": 1, "src0": 256, "src1": 256, "src2": 256},
            {"src0": 256},
        ):
            fields = sum((values.get(name, 0) & mask) << shift for name, shift, mask in layout.places)
            for number in set(range(layout.op_mask + 1)) - known.keys():
                codes.append((layout.fixed_bits | fields | number << layout.op_shift).to_bytes(8, "little"))
    names = {opcode.mnemonic for opcode in opcodes(target)}
    texts = llvm.disassemble(codes, target)
    found = {text.split()[0].removesuffix("_e32").removesuffix("_e64") for text in texts if text}
    assert texts.count(None) > 1000
    assert found <= names


def test_llvm_assembles_no_other_targets_opcode(target):
    """This reaches gfx6 and gfx7 too: a name that the target lacks is unknown to LLVM, or another's alias."""
    ours = {name for opcode in opcodes(target) for name in (opcode.mnemonic, opcode.operation)}
    others = sorted({opcode.mnemonic for other in SAMPLED for opcode in opcodes(TARGETS[other])} - ours)
    answers = llvm.assemble(others, target)
    older = {opcode.mnemonic for other in SAMPLED if other != "gfx950" for opcode in opcodes(TARGETS[other])}

    def is_refused(name, answer):
        is_too_new = name not in older  # LLVM 19 has never heard of what came with gfx950.
        return "not supported on" in answer or (is_too_new and answer.startswith("invalid instruction"))

    known = {name for name, answer in zip(others, answers, strict=True) if not is_refused(name, str(answer))}
    assert not [
        name for name in known if not any(re.fullmatch(alias, f"{target} {name}") for alias in ALIASES)
    ]


def test_machine_numbers_are_llvms():
    assert {name: llvm.machine_number(name) for name in TARGETS} == {
        name: target.machine for name, target in TARGETS.items()
    }
