"""Each half of each kind of operand of the packed instructions, against NumPy. VOP3P has no literals here."""

import itertools

import numpy as np

from tests.semantics.cdna.matrices import registers
from tests.semantics.harness import CDNA, Case, Round, family
from tests.semantics.targets import present

TARGETS = (*CDNA, "gfx900", "gfx906")
TYPES = {"f16": "f2", "i16": "i2", "u16": "u2", "b16": "u2", "f32": "f4", "b32": "u4"}
# By the verb: how many sources it has, and what it does.
FUNCTIONS = {
    "add": (2, np.add),
    "sub": (2, np.subtract),
    "mul": (2, np.multiply),
    "mul_lo": (2, np.multiply),
    "min": (2, np.minimum),
    "max": (2, np.maximum),
    "mad": (3, lambda a, b, c: a * b + c),
    "fma": (3, lambda a, b, c: (a.astype("f8") * b + c).astype(a.dtype)),
    "lshlrev": (2, lambda count, a: a << (count & 15)),
    "lshrrev": (2, lambda count, a: a >> (count & 15)),
    "ashrrev": (2, lambda count, a: a >> (count & 15)),
}
HALVES = list(itertools.product((0, 1), repeat=2))


def numbers(type_, *shape):
    return (np.random.default_rng(0).integers(-20, 20, shape) | 1).astype(type_)


def vector(number, type_):
    return f"v[{number}:{number + 1}]" if np.dtype(type_).itemsize == 4 else f"v{number}"


def scalar_operands(type_):
    """The text, the elements and the registers of each operand that all lanes share.

    It is a dword, which 16-bit elements divide and 32-bit ones repeat; only SGPRs come in pairs.
    """
    size = np.dtype(type_).itemsize
    held = numbers(type_, 8 // size)
    low, high = map(int, held.view("u4"))
    yield ("s[2:3]" if size == 4 else "s2"), held, {"s2": low, "s3": high}
    if size < 4:
        yield "vcc_hi", held, {"vcc_hi": low}
    dwords = {"7": 7, "src_scc": 1, "-2.0": 0xC000 if type_ == "f2" else 0xC0000000}
    if type_[0] != "f":  # as a float it is a NaN
        dwords["-3"] = 2**32 - 3
    for text, dword in dwords.items():
        yield text, np.uint32([dword] * 2).view(type_), {"scc": 1}


def each_operand(type_, count, elements=2):
    """Puts each scalar operand in each place. Gives the place, the texts, the values and the registers."""
    values = numbers(type_, count, 64, elements)
    inputs = {name: lanes for n in range(count) for name, lanes in registers(2 * n, values[n]).items()}
    texts = [vector(2 * n, type_) for n in range(count)]
    for place in range(count):
        yield place, texts, values, inputs
        for text, held, scalars in scalar_operands(type_):
            replaced = values.copy()
            replaced[place] = held[:elements]
            yield place, [*texts[:place], text, *texts[place + 1 :]], replaced, inputs | scalars


def field(name, count, place, bit, others=0):
    return f"{name}:{[bit if n == place else others for n in range(count)]}"


def combined(lines, inputs, results):
    expected = {
        name: lanes
        for n, result in enumerate(results)
        for name, lanes in registers(8 + 2 * n, result).items()
    }
    return Case("\n".join(lines), [Round(inputs, expected)])


@family(TARGETS)
def test_arithmetic(target):
    for (verb, (count, function)), (suffix, type_) in itertools.product(FUNCTIONS.items(), TYPES.items()):
        for operation in present([f"v_pk_{verb}_{suffix}"], target):
            for place, texts, values, inputs in each_operand(type_, count):
                lines, results = [], []
                for n, (low, high) in enumerate(HALVES):
                    options = [field("op_sel", count, place, low), field("op_sel_hi", count, place, high, 1)]
                    picked = values.copy()
                    picked[place] = values[place][:, [low, high]]
                    if type_[0] == "f":
                        options.append(field(("neg_lo", "neg_hi")[n % 2], count, place, 1))
                        picked[place, :, n % 2] *= -1
                    lines.append(
                        " ".join([operation, ", ".join([vector(8 + 2 * n, type_), *texts]), *options])
                    )
                    results.append(function(*picked))
                yield combined(lines, inputs, results)


@family(CDNA[1:])
def test_moves(target):
    for _, (first, second), (a, b), inputs in each_operand("u4", 2):
        lines = [
            f"v_pk_mov_b32 {vector(8 + 2 * n, 'u4')}, {first}, {second} op_sel:{list(picks)}"
            for n, picks in enumerate(HALVES)
        ]
        yield combined(lines, inputs, [np.stack([a[:, low], b[:, high]], 1) for low, high in HALVES])


@family((*CDNA, "gfx906"))
def test_dot_products(target):
    for name in ("2_f32_f16", "2_i32_i16", "2_u32_u16", "4_i32_i8", "4_u32_u8"):
        count, kind = int(name[0]), name[2]
        addend = 2.0 if kind == "f" else 2
        for _, (first, second), (a, b), inputs in each_operand(f"{kind}{4 // count}", 2, count):
            total = (a.astype(f"{kind}8") * b).sum(1, keepdims=True) + addend
            lines = [f"v_dot{name} v8, {first}, {second}, {addend}"]
            yield combined(lines, inputs, [total.astype(f"{kind}4")])


@family(TARGETS)
def test_a_mixed_operand_has_a_constant_at_either_precision(target):
    """LLVM writes it as an f16, and Mesa as an f32."""
    values = numbers("f4", 64, 1)
    for operation in present(["v_mad_mix_f32", "v_fma_mix_f32"], target):
        lines = [f"{operation} v{8 + 2 * n}, v0, 0.5, -|2.0| op_sel_hi:[0,{n},{n}]" for n in (0, 1)]
        yield combined(lines, registers(0, values), [values / 2 - 2] * 2)
