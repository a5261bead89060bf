"""LLVM's sequences for long divisions and square roots are replaced, and give the bits of their instructions.

`--sweep` takes every installed clang for every target, more operands, and every mutant.
"""

import itertools
import random
import re
import subprocess

import numpy as np
import pytest

import fastgcn
from fastgcn.loaders import tools
from tests.loaders.samples import needs_assembler
from tests.numerics import exact

pytestmark = needs_assembler
TARGETS = ("gfx600", "gfx803", "gfx900", "gfx942", "gfx950")
FIRST_CLANGS = {"gfx942": 17, "gfx950": 20}
SOURCE = """
kernel void apply(global {type} *x, global {type} *y)
{{
    int i = __builtin_amdgcn_workgroup_id_x() * 64 + __builtin_amdgcn_workitem_id_x();
    {type} a = x[i], b = y[i];
    {statement};
}}
"""
WORD = 2**64


def signed(value):
    return value - (value >> 63 << 64)


def truncated_quotient(a, b):
    return abs(a) // abs(b) * (-1 if (a < 0) != (b < 0) else 1)


def powers(a, b):
    for _ in range(3):
        a = (a * a + 1) % WORD % b
    return a


# The type, the statement, and its result where b is not zero.
DIVISIONS = {
    "remainder": ("unsigned long", "x[i] = a % b", lambda a, b: a % b),
    "quotient": ("unsigned long", "x[i] = a / b", lambda a, b: a // b),
    "signed quotient": ("long", "x[i] = a / b", lambda a, b: truncated_quotient(signed(a), signed(b))),
    "signed remainder": (
        "long",
        "x[i] = a % b",
        lambda a, b: a - b * truncated_quotient(signed(a), signed(b)),
    ),
    "by a dword": ("unsigned long", "x[i] = a % (unsigned)b", lambda a, b: a % (b % 2**32)),
    "in a loop": (
        "unsigned long",
        '_Pragma("nounroll") for (int k = 0; k < 3; k++) a = (a * a + 1) % b; x[i] = a',
        powers,
    ),
}


def compiled(clang, target, type, statement, *options):
    command = [
        *clang.command,
        "-target",
        "amdgcn-amd-amdhsa",
        f"-mcpu={target}",
        "-nogpulib",
        "-O2",
        *options,
    ]
    source = SOURCE.format(type=type, statement=statement).encode()
    arguments = ["-cl-no-stdinc", "-x", "cl", "-", "-o", "-"]
    return subprocess.run([*command, *arguments], input=source, capture_output=True, check=True).stdout


@pytest.fixture
def is_sweep(request):
    return request.config.getoption("--sweep")


def builds(is_sweep, number, since=14):
    """Pairs of a compiler and a target. An ordinary run takes one, which differs from test to test."""
    clangs = [clang for clang in tools.clangs(needs_headers=False) if clang.version >= since]
    pairs = [
        pair for pair in itertools.product(clangs, TARGETS) if pair[0].version >= FIRST_CLANGS.get(pair[1], 0)
    ]
    return pairs if is_sweep else pairs[number % len(TARGETS) :][:1]


def results(kernel, engine, a, b):
    out = a.copy()
    kernel[len(a) // 64, 64](out, b, engine=engine)
    return out


def operands(count):
    """Numbers of every length, numerators beside a multiple, and at the end some zero denominators."""
    rng = random.Random(count)
    edges = [(2**bits + step) % WORD for bits in (1, 24, 31, 32, 33, 52, 53, 63, 64) for step in (-1, 1)]
    pairs = list(itertools.product([0, 2**32, 2**63, *edges], [2**32, 2**63, *edges]))
    while len(pairs) < count - 32:
        b = rng.getrandbits(rng.randint(1, 64)) or 1
        a = rng.getrandbits(rng.choice((64, rng.randint(1, 64))))
        pairs.append((rng.choice((a, (a // b * b - rng.randint(0, 1)) % WORD)), b))
    pairs += [(a, 0) for a in edges] + [(rng.getrandbits(64), 0) for _ in range(32 - len(edges))]
    return np.array(pairs, np.uint64).T.copy()


@pytest.mark.parametrize("name", DIVISIONS)
def test_long_division(name, is_sweep):
    type, statement, reference = DIVISIONS[name]
    a, b = operands(64_000 if is_sweep else 6400)
    is_defined = (b.astype(np.uint32) if name == "by a dword" else b) != 0
    expected = [reference(*pair) % WORD for pair in np.stack([a, b], 1)[is_defined].tolist()]
    for clang, target in builds(is_sweep, list(DIVISIONS).index(name)):
        kernel = fastgcn.load(compiled(clang, target, type, statement, "-c"))["apply"]
        # On the last two, half of a step of Newton's is before the loop.
        if name != "in a loop" or target not in ("gfx942", "gfx950"):
            assert kernel.python().count("mul_high(") < 8, (clang, target)  # the sequence has 13 or more
        out = results(kernel, "jit", a, b)
        assert out[is_defined].tolist() == expected, (clang, target)
        assert out.tolist() == results(kernel, "interpreter", a, b).tolist(), (clang, target)


def roots_beside_ties():
    """Every f64 significand whose root is within 2**-46 ULP of a tie. Only those could be rounded wrongly."""
    for excess in range(-1023, 1024, 8):
        root = 1
        for bit in range(3, 54):
            root += (root * root - excess >> bit & 1) << bit - 1
        for tie in (2**53 + root % 2**53, 2**53 + -root % 2**53):
            yield float(tie * tie - excess)


def radicands(dtype, count):
    rng = np.random.default_rng(count)
    hard = np.ldexp.outer(list(roots_beside_ties()), [-1170, -874, -872, 0, 914]).ravel()
    values = np.concatenate([exact.edges(dtype), hard if dtype is np.float64 else []], dtype=dtype)
    return np.concatenate([values, exact.random_floats(rng, dtype, count - len(values))])


ROOTS = {
    np.float32: ("float", "x[i] = __builtin_sqrtf(a)", "-fdenormal-fp-math-f32=ieee"),
    np.float64: ("double", "x[i] = __builtin_sqrt(a)", "-fdenormal-fp-math=ieee"),
}


@pytest.mark.parametrize("dtype", ROOTS)
def test_square_root(dtype, is_sweep):
    type, statement, denormals = ROOTS[dtype]
    x = radicands(dtype, 640_000 if is_sweep else 6400)
    with np.errstate(invalid="ignore"):
        expected = np.sqrt(x)
    for clang, target in builds(is_sweep, 2, since=17):
        kernel = fastgcn.load(compiled(clang, target, type, statement, "-c", "-Xclang", denormals))["apply"]
        out = results(kernel, "jit", x, x)
        if (dtype, target) != (np.float32, "gfx950"):  # whose root is not the host's
            assert "fmul(" not in kernel.python(), (clang, target)
            exact.assert_same(out, expected, [x], f"{clang} for {target}")
        assert out.tobytes() == results(kernel, "interpreter", x, x).tobytes(), (clang, target)


@pytest.mark.parametrize(
    ("target", "loop"),
    [("gfx600", '_Pragma("nounroll")'), ("gfx900", '_Pragma("unroll")')],
    ids=["constants are copied before a loop", "the block has to be cut"],
)
def test_f64_divisions_stay_whole(target, loop):
    statement = f"{loop} for (int k = 0; k < 20; k++) a = 3.0 / (a + b); x[i] = a"
    a, b = np.random.default_rng(0).uniform(-2, 2, (2, 64))
    expected = a
    for _ in range(20):
        expected = 3.0 / (expected + b)
    for clang, _ in builds(False, 0):
        kernel = fastgcn.load(compiled(clang, target, "double", statement, "-c"))["apply"]
        assert "fma(" not in kernel.python()
        for engine in ("jit", "interpreter"):
            assert results(kernel, engine, a, b).tolist() == expected.tolist()


def mutants(assembly):
    """Each has one vector instruction left out, or one of its constants changed."""
    lines = assembly.splitlines()
    last_load = max(at for at, line in enumerate(lines) if "_load_" in line)
    for at, line in enumerate(lines):
        if at > last_load and line.startswith("\tv_"):
            changed = re.sub(r"0x\w+", lambda number: hex(int(number[0], 16) ^ 2**8), line)
            yield "\n".join([*lines[:at], changed if changed != line else "", *lines[at + 1 :]])


@pytest.mark.parametrize("name", ["remainder", "quotient", "root"])
def test_what_only_looks_like_a_sequence_keeps_its_own_results(name, is_sweep):
    type, statement, _ = ROOTS[np.float64] if name == "root" else DIVISIONS[name]
    a, b = [radicands(np.float64, 3200)] * 2 if name == "root" else operands(3200)
    for clang, target in builds(False, 2, since=17):
        all_mutants = list(mutants(compiled(clang, target, type, statement, "-S").decode()))
        for mutant in all_mutants if is_sweep else random.Random(0).sample(all_mutants, 2):
            kernel = fastgcn.load(mutant.encode(), target)["apply"]
            assert results(kernel, "jit", a, b).tobytes() == results(kernel, "interpreter", a, b).tobytes()
