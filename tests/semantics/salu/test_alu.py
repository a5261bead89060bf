"""SOP1, SOP2, SOPC and SOPK arithmetic: results, SCC, and every kind of operand."""

import itertools
import random
import struct
from functools import cache, partial

from tests.semantics.harness import WITH_CDNA, Case, Round, family
from tests.semantics.integers import mask, signed
from tests.semantics.salu.models import EXEC_LOGIC, MODELS, WITH_IMMEDIATE
from tests.semantics.targets import present

EDGES = {
    "b32": [0, 1, 2, 0x80, 0x7FFF, 0x8000, 0x10000000, 2**31 - 1, 2**31, 2**31 + 1, 2**32 - 2, 2**32 - 1],
    "b64": [0, 1, 2**31, 2**32 - 1, 2**32, 2**32 + 1, 2**63 - 1, 2**63, 2**64 - 2**32, 2**64 - 1],
    "count": [0, 1, 4, 31, 32, 33, 63, 64, 65, 2**31 + 5, 2**32 - 1],
    "field": [
        width << 16 | start
        for start in (0, 4, 31, 32, 63)
        for width in (0, 1, 4, 28, 31, 32, 33, 60, 64, 127, 128 + 4)
    ],
}
RANDOM_ROWS = 24
IMMEDIATES = (0xFFFF, 0, 1, 0x7FFF, 0x8000, 0x1234)


def bits_of(kind):
    return 64 if kind == "b64" else 32


def register(first, bits):
    return f"s{first}" if bits == 32 else f"s[{first}:{first + 1}]"


def changes(destination, result, scc):
    return {name: int(value) for name, value in [(destination, result), ("scc", scc)] if value is not None}


def source_rows(kinds, rng):
    yield from itertools.product(*(EDGES[kind] for kind in kinds))
    for _ in range(RANDOM_ROWS):
        yield [rng.getrandbits(bits_of(kind)) for kind in kinds]
    if len(kinds) == 1:
        for bit in range(bits := bits_of(kinds[0])):
            yield from ([1 << bit], [mask(bits) ^ 1 << bit])
    elif kinds[1] == "field":
        yield from ([rng.getrandbits(bits_of(kinds[0])), control] for control in EDGES["field"])


def round_of(model, destination, inputs, sources):
    implicit = [inputs[destination if name == "old" else name] for name in model.reads]
    return Round(inputs, changes(destination, *model.function(*sources, *implicit)))


def operands_of(model):
    destination = register(0, model.result_bits) if model.result_bits else None
    return destination, [register(2 + 2 * n, bits_of(kind)) for n, kind in enumerate(model.sources)]


def text(operation, *operands):
    return f"{operation} {', '.join(each for each in operands if each)}"


@cache
def table_rounds(operation):
    model, rng = MODELS[operation], random.Random(operation)
    destination, names = operands_of(model)
    rounds = []
    for sources in source_rows(model.sources, rng):
        for scc in (0, 1) if "scc" in model.reads else [rng.getrandbits(1)]:
            inputs = {"s[0:1]": rng.getrandbits(64), **dict(zip(names, sources, strict=True)), "scc": scc}
            if destination:
                inputs[destination] = inputs.pop("s[0:1]") & mask(model.result_bits)
            rounds.append(round_of(model, destination, inputs, sources))
    return rounds


@family(WITH_CDNA)
def test_operations_on_registers(target):
    for operation in present(MODELS, target):
        destination, names = operands_of(MODELS[operation])
        yield Case(text(operation, destination, *names), partial(table_rounds, operation), [operation])


def constant_rounds(operation, constants):
    model = MODELS[operation]
    destination, names = operands_of(model)
    choices = [
        EDGES[kind][::3] if constant is None else [constant & mask(bits_of(kind))]
        for kind, constant in zip(model.sources, constants, strict=True)
    ]
    for number, sources in enumerate(itertools.product(*choices)):
        inputs = {**dict(zip(names, sources, strict=True)), "scc": number % 2}
        if destination:
            inputs[destination] = 0x5A5A5A5A_A5A5A5A5 & mask(model.result_bits)
        yield round_of(model, destination, inputs, sources)


@family(["gfx600", "gfx906"])
def test_operations_on_constants(target):
    """The translator folds constants, which is other code than runs on registers."""
    pairs = [(None, 0), (None, -1), (None, 33), (None, 0x40004), (0, None), (-1, None), (-16, 1), (0xF0, 63)]
    for operation in present(MODELS, target):
        destination, names = operands_of(MODELS[operation])
        for constants in pairs if len(names) == 2 else [(0,), (-1,), (-16,), (0x7F80F0,)]:
            operands = [name if c is None else str(c) for name, c in zip(names, constants, strict=True)]
            yield Case(
                text(operation, destination, *operands), partial(constant_rounds, operation, constants)
            )


def in_place_rounds(operation, name):
    model = MODELS[operation]
    for value in EDGES[model.sources[0]]:
        sources = [value & mask(bits_of(kind)) for kind in model.sources]
        yield round_of(model, name, {name: value, "scc": 1}, sources)


@family(["gfx906"])
def test_one_register_as_every_operand(target):
    for operation, model in MODELS.items():
        if model.result_bits == bits_of(model.sources[0]):
            name = register(0, model.result_bits)
            sources = [register(0, bits_of(kind)) for kind in model.sources]
            yield Case(text(operation, name, *sources), partial(in_place_rounds, operation, name))


def immediate_rounds(operation, immediate):
    near = [base + step for base in (immediate, signed(immediate, 16)) for step in (-1, 0, 1)]
    for old, scc in itertools.product(EDGES["b32"] + near, (0, 1)):
        old &= mask(32)
        yield Round({"s0": old, "scc": scc}, changes("s0", *WITH_IMMEDIATE[operation](old, immediate, scc)))


@family(WITH_CDNA)
def test_16_bit_immediates(target):
    for operation, immediate in itertools.product(WITH_IMMEDIATE, IMMEDIATES):
        rounds = partial(immediate_rounds, operation, immediate)
        yield Case(f"{operation} s0, {immediate:#x}", rounds, [operation])


def exec_rounds(function, saves, destination, source):
    masks = [0, 1, 2**32, 0x0F0F_3333_5555_00FF, 0xF0F0_CCCC_AAAA_FF00, 2**64 - 1]
    for number, (value, old) in enumerate(itertools.product(masks, masks)):
        new = function(value, old) & mask(64)
        expected = {destination: old if saves else new, "exec": new, "scc": int(new != 0)}
        yield Round({source: value, "exec": old, "scc": number % 2}, expected)


@family(WITH_CDNA)
def test_operations_on_exec(target):
    for (name, function), kind in itertools.product(EXEC_LOGIC.items(), ("saveexec", "wrexec")):
        for operation in present([f"s_{name}_{kind}_b64"], target):
            for destination, source in [("s[0:1]", "s[2:3]"), ("vcc", "vcc")]:
                rounds = partial(exec_rounds, function, kind == "saveexec", destination, source)
                yield Case(f"{operation} {destination}, {source}", rounds, [operation])


@family()
def test_inline_constants(target):
    for value in range(-16, 65):
        code = f"s_mov_b32 s0, {value}\ns_mov_b64 s[2:3], {value}"
        yield Case(code, [Round({}, {"s0": value, "s[2:3]": value})])
    for value in (0.5, -0.5, 1.0, -1.0, 2.0, -2.0, 4.0, -4.0):
        single, double = struct.unpack("<IQ", struct.pack("<fd", value, value))
        code = f"s_mov_b32 s0, {value}\ns_mov_b64 s[2:3], {value}"
        yield Case(code, [Round({}, {"s0": single, "s[2:3]": double})])
    if target.generation >= 8:
        code = "s_mov_b32 s0, 0.15915494\ns_mov_b64 s[2:3], 0.15915494309189532"
        yield Case(code, [Round({}, {"s0": 0x3E22F983, "s[2:3]": 0x3FC45F306DC9C882})])


@family()
def test_literals(target):
    yield Case("s_add_u32 s0, 0x80000001, 0x80000001", [Round({}, {"s0": 2, "scc": 1})])
    # A literal extends to 64 bits as its operand's type says.
    yield Case("s_mov_b64 s[0:1], 0x80000000", [Round({}, {"s[0:1]": 0x80000000})])
    yield Case("s_lshr_b64 s[0:1], 0x80000000, 4", [Round({}, {"s[0:1]": 0x8000000, "scc": 1})])
    yield Case("s_ashr_i64 s[0:1], 0x80000000, 4", [Round({}, {"s[0:1]": -0x8000000, "scc": 1})])


@family()
def test_named_registers(target):
    for name in ("vcc_lo", "vcc_hi", "exec_lo", "exec_hi", "m0"):
        rounds = [Round({name: 5, "s1": 7}, {"s0": 5, name: 12, "scc": 0})]
        yield Case(f"s_mov_b32 s0, {name}\ns_add_u32 {name}, {name}, s1", rounds, jit=True)
    last = 103 if target.generation < 8 else 101
    for pair in [f"s[{last - 1}:{last}]"] + ["flat_scratch"] * (target.generation >= 7):
        rounds = [Round({"s[2:3]": 0x1122334455667788}, {"s[0:1]": 0x1122334455667788})]
        yield Case(f"s_mov_b64 {pair}, s[2:3]\ns_mov_b64 s[0:1], {pair}", rounds)
    for name in ("vcc", "exec"):
        rounds = [Round({name: value}, {"s0": int(value == 0)}) for value in EDGES["b64"]]
        yield Case(f"s_mov_b32 s0, src_{name}z", rounds, jit=True)
    rounds = [Round({"scc": scc, "s1": 5}, {"s0": 5 + scc, "scc": 0}) for scc in (0, 1)]
    yield Case("s_add_u32 s0, s1, src_scc", rounds, jit=True)


# The code, its inputs and its results: other emulators' mistakes, then the Vega manual's examples.
KNOWN = [
    ("s_bfe_i32 s2, s0, 0x40004", {"s0": 0xF0}, {"s2": 0xFFFFFFFF, "scc": 1}),
    ("s_cmp_lt_u32 s0, s1", {"s0": 5, "s1": 5, "scc": 1}, {"scc": 0}),
    ("s_addk_i32 s0, 0xffff", {"s0": 5, "scc": 1}, {"s0": 4, "scc": 0}),
    ("s_cmpk_eq_u32 s0, 0xffff", {"s0": 0xFFFF}, {"scc": 1}),
    ("s_lshr_b32 s0, s1, 33", {"s1": 0x80000000}, {"s0": 0x40000000, "scc": 1}),
    ("s_addc_u32 s0, s1, s1", {"s1": 0xFFFFFFFF, "scc": 1}, {"s0": 0xFFFFFFFF, "scc": 1}),
    ("s_subb_u32 s0, s1, s1", {"s1": 0xFFFFFFFF, "scc": 1}, {"s0": 0xFFFFFFFF, "scc": 1}),
    ("s_absdiff_i32 s0, s1, 0", {"s1": 0x80000000}, {"s0": 0x80000000, "scc": 1}),
    ("s_absdiff_i32 s0, s1, 1", {"s1": 0x80000000}, {"s0": 0x7FFFFFFF, "scc": 1}),
    ("s_absdiff_i32 s0, s1, -2", {"s1": 0x80000000}, {"s0": 0x7FFFFFFE, "scc": 1}),
    ("s_abs_i32 s0, s1", {"s1": 0x80000000}, {"s0": 0x80000000, "scc": 1}),
    ("s_ff0_i32_b32 s0, s1", {"s1": 0xFFFEFFFF}, {"s0": 16}),
    ("s_flbit_i32_b32 s0, s1", {"s1": 0xCCCC}, {"s0": 16}),
    ("s_flbit_i32 s0, s1", {"s1": 0xFFFF3333}, {"s0": 16}),
    ("s_flbit_i32 s0, s1", {"s1": 0x80000000}, {"s0": 1}),
]


@family()
def test_known_answers(target):
    for code, inputs, expected in KNOWN:
        yield Case(code, [Round(inputs, expected)], jit=True)
