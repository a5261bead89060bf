"""Code for other processors: lesser ones must give the same results, and the rest must at least compile.

The interpreter takes seconds to compile, so only `--sweep` compiles that for each of them.
"""

import os
import pkgutil
import platform
import subprocess
import sys
from io import BytesIO

import llvmlite.binding as llvm
import numba
import numpy as np
import pytest
from elftools.elf.elffile import ELFFile

from fastgcn.api import kernel as kernel_module
from fastgcn.machine.host import HostTarget
from fastgcn.native.host import host_target
from fastgcn.scheduler import library
from tests.jit.comparing import OUTPUTS, kernel_of, outcome
from tests.jit.random_programs import Program
from tests.jit.test_differential import differences, outcomes
from tests.loaders.samples import needs_assembler
from tests.numerics import accuracy, lanes
from tests.numerics.test_nans import check_nans
from tests.sampling import swept_if
from tests.semantics.harness import load

pytestmark = needs_assembler
_SSE4 = "+sse2,+sse3,+ssse3,+sse4.1,+sse4.2"
# Values of NUMBA_CPU_NAME and NUMBA_CPU_FEATURES.
LESSER = {"generic": ""}
if platform.machine() == "x86_64":
    LESSER |= {"sandybridge": f"{_SSE4},+avx", "haswell": f"{_SSE4},+avx,+avx2,+fma"}
_FMA = (
    ",+fma" * host_target().is_x86
)  # with it there is inline assembly, which only the host's own LLVM reads
FOREIGN = {
    "EM_AARCH64": HostTarget("aarch64-unknown-linux-gnu", "neoverse-n1", "+neon"),
    "EM_X86_64": HostTarget("x86_64-unknown-linux-gnu", "skylake-avx512", f"+avx,+avx2,+avx512f{_FMA}"),
}


@pytest.fixture
def sweep(pytestconfig):
    return pytestconfig.getoption("sweep")


def limit_to(name, monkeypatch):
    monkeypatch.setenv("NUMBA_CPU_NAME", name)
    monkeypatch.setenv("NUMBA_CPU_FEATURES", LESSER[name])


@pytest.mark.parametrize(
    "name", [*(swept_if(each != "generic", each) for each in LESSER), "as wide as AVX-512"]
)
def test_another_processor_gives_the_same_results(name, sweep, empty_cache, restart, monkeypatch):
    programs = [Program(seed) for seed in range(8)] if sweep else [Program(2, statements=30)]
    expected = [list(outcomes(program, "interpreter")) for program in programs]
    if name in LESSER:
        limit_to(name, monkeypatch)
    else:
        monkeypatch.setattr(HostTarget, "lanes", 16)
        monkeypatch.setattr(HostTarget, "passes_on_first_nan", False)  # that takes real registers
    restart()
    if sweep:
        monkeypatch.setattr(library, "_library", None)
        monkeypatch.setattr(kernel_module, "_IDLE_QUEUES", [])
    for engine in ("jit", "interpreter") if sweep else ("jit",):
        for program, wanted in zip(programs, expected, strict=True):
            for got, reference in zip(outcomes(program, engine), wanted, strict=True):
                assert list(differences(got, reference)) == []


@pytest.mark.parametrize("name", LESSER)
@pytest.mark.parametrize("narrowing", ["s_mov_b64 exec, s[8:9]\ns_barrier", "s_and_b64 exec, exec, s[8:9]"])
def test_loops_of_few_lanes_at_a_time_obey_exec(name, narrowing, empty_cache, restart, monkeypatch):
    """Loops take their shortest chunks if many values are alive, or if their lanes may be compacted."""
    registers, mask = range(6, 22), 0x8421_F00F_0FF0_1E2D
    lines = [f"v_xor_b32 v{at}, {at}, v0" for at in registers]
    lines += [f"v_mul_u32_u24 v{at}, v{at}, v{at}" for at in registers] * 2
    lines += [f"v_add3_u32 v2, v2, v{at}, v{at + 1}" for at in registers[::2]]
    body = "\n".join(["v_mov_b32 v2, 7", "s_barrier", narrowing, *lines, "s_barrier", "s_mov_b64 exec, -1"])
    limit_to(name, monkeypatch)
    restart()
    out, _ = outcome(kernel_of(body + OUTPUTS), "jit", np.zeros(1, np.uint32), (mask % 2**32, mask >> 32), 64)
    sums = [sum((lane ^ at) ** 4 for at in registers) for lane in range(64)]
    assert out[:256:4] == [7 + total * (mask >> lane & 1) for lane, total in enumerate(sums)]


@pytest.mark.parametrize("kind", [np.float32, np.float64])
def test_nans_on_a_processor_that_picks_others(kind, empty_cache, restart, monkeypatch):
    """Without FMA, x86 takes the path that Arm does."""
    limit_to("generic", monkeypatch)
    restart()
    check_nans(kind, "jit")


@pytest.mark.parametrize("name", [swept_if(each != "generic", each) for each in LESSER])
def test_another_processor_finds_the_same_coefficients(name, sweep, empty_cache, restart, monkeypatch):
    snippets = [f"v_{each}_f32 v10, v2" for each in (accuracy.REFERENCES if sweep else ["rsq"])]
    inputs = [np.arange(0, 1 << 32, 999_983).astype(np.uint32)]
    expected = lanes.run(snippets, inputs, np.uint32, "interpreter", "gfx950")
    limit_to(name, monkeypatch)
    restart()
    assert lanes.run(snippets, inputs, np.uint32, "jit", "gfx950").tolist() == expected.tolist()


@pytest.mark.parametrize("mode", [0x3F0, swept_if(True, 0x3F5), 0x3FA, swept_if(True, 0x3FF), 0x30A], ids=hex)
@pytest.mark.parametrize("kind", [np.float32, np.float64])
def test_rounding_to_whole_numbers_without_an_instruction(kind, mode, empty_cache, restart, monkeypatch):
    """The rounding mode makes no difference to it. The last mode flushes denormals."""
    functions = {"floor": np.floor, "ceil": np.ceil, "trunc": np.trunc, "rndne": np.rint}
    limits = np.finfo(kind)
    whole, under_half = 2.0**limits.nmant, np.nextafter(kind(0.5), kind(0))
    sizes = [0, limits.smallest_subnormal, limits.tiny, 0.27, under_half, 0.5, 0.75, 1, 1.5, 2.5]
    sizes += [whole - 1.5, whole - 0.5, whole, whole + 1, limits.max, np.inf]
    values = kind([*sizes, *(-kind(size) for size in sizes)] * 2)  # a partial wavefront may be interpreted
    x, y, move = ("v2", "v4", "dword") if kind is np.float32 else ("v[2:3]", "v[4:5]", "dwordx2")
    lines = [f"v_mul_u32_u24 v1, {values.itemsize}, v0", f"global_load_{move} {x}, v1, s[6:7]"]
    for at, name in enumerate(functions):
        lines.append(f"v_{name}_f{limits.bits} {y}, {x}")
        lines.append(f"global_store_{move} v1, {y}, s[4:5] offset:{at * values.nbytes}")
    numba.njit(lambda: 0)()  # it then offers its own versions of the C library's functions
    limit_to("generic", monkeypatch)
    restart()
    out = np.zeros((len(functions), len(values)), kind)
    kernel_of("\n".join(lines), mode=mode)[1, len(values)](out, values, *np.zeros(4, np.uint32), engine="jit")
    if not mode & 0xF0:
        values = np.where(abs(values) < limits.tiny, np.copysign(kind(0), values), values)
    assert out.tobytes() == kind([function(values) for function in functions.values()]).tobytes()


WITHOUT_FMA = """
import numpy as np
from tests.jit.comparing import INPUTS, OUTPUTS, kernel_of, outcome

kernel = kernel_of(f"{INPUTS}v_fma_f64 v[2:3], v[2:3], v[4:5], 1.0{OUTPUTS}", mode=0x305)
print(outcome(kernel, "jit", np.full(128, 2.0**-1000), (), 64)[0][:2])
"""


@pytest.mark.sweep
@pytest.mark.skipif(not host_target().is_x86, reason="other processors all have FMA")
def test_the_c_librarys_fma_is_right_where_denormals_are_flushed():
    """A tiny product makes 1.0 round up. Only a new process can have the library use no FMA."""
    hidden = {"NUMBA_CPU_NAME": "generic", "GLIBC_TUNABLES": "glibc.cpu.hwcaps=-FMA,-FMA4,-AVX2"}
    printed = subprocess.check_output([sys.executable, "-c", WITHOUT_FMA], env=os.environ | hidden, text=True)
    assert printed.strip() == str([1, 0x3FF00000])


@pytest.mark.parametrize("machine", FOREIGN)
def test_code_compiles_for_a_foreign_processor(machine, sweep):
    from fastgcn.jit.lowering import compile_region

    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    program = Program(2, statements=20)
    sources = load(program.text, program.target, **program.setup)._views.sources()
    objects = [compile_region(source, FOREIGN[machine]) for source in sources]
    if sweep:
        objects += [pkgutil.resolve_name(name)(FOREIGN[machine]) for name in library.PARTS]
    assert {ELFFile(BytesIO(each))["e_machine"] for each in objects} == {machine}
