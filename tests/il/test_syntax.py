"""IL as people and AMD's tools write it, the errors for what is wrong, and fuzzing."""

import random
import re
from pathlib import Path

import numpy as np
import pytest

import fastgcn
from tests.il.harness import kernel_of, text_of
from tests.il.programs import Generator
from tests.il.test_control_flow import MACROS

EXAMPLES = sorted((Path(__file__).parents[2] / "kernels").glob("*/*.il"))

PLAIN = text_of("dcl_literal l0, 3, 0, 0, 0\nimul r0.x, vAbsTidFlat.x, l0.x\nmov g[vAbsTidFlat.x].x, r0.x")
# In the manner of AMD's OpenCL compiler: a stub calls the kernel, and declarations stand in functions.
COMPILED = """mdef(16383)_out(1)_in(2)
imul r0.x___, in0.x, in1.x
mov out0, r0
mend
il_cs_2_0
dcl_global_flags refactoringAllowed | enableRawStructuredBuffers
dcl_total_num_thread_group 1
call 1024;$
endmain
func 1024 ; the kernel
dcl_num_thread_per_blk 64
dcl_resource_id(0)_type(2d,unnorm)_fmtx(float)_fmty(float)_fmtz(float)_fmtw(float)
dcl_uav_id(2)_type(buffer)_fmtx(uint)
dcl_index_temp_array x0[1]
dcl_literal l9, 0x00000003, 0x00000003, 0x00000003, 0x00000003; f32:i32 3
\tmov r1021.xyz0, vTidInGrp0.xyz
\tmcall(16383)(x0[0]._y__),(r1021.x000, l9) ;__multiply
\tmcall(16383)(r1.x),(r1021.x000, l9)
\tmov g[r1021.x].x___, r1.x
\tret
endfunc
func 1025 ; another kernel
dcl_num_thread_per_group 128
ret
endfunc
;ARGEND:kernel

end
"""
SPELLINGS = {
    "upper case": PLAIN.upper(),
    "CRLF and a BOM": "\ufeff" + PLAIN.replace("\n", "\r\n"),
    "no last newline": PLAIN.strip(),
    "blank space": PLAIN.replace("\n", " \t\n\n\t")
    .replace(",", " , ")
    .replace("[", " [ ")
    .replace("]", " ]"),
    "no space": PLAIN.replace(", ", ","),
    "comments": "/* il_ps\n*/ // ü\n" + PLAIN.replace("\n", " ; end\n").replace(", l0", ", /* ; */ l0"),
    "old names": PLAIN.replace("vAbsTidFlat", "vaTid0").replace("il_cs_2_0", "il_cs"),
    "compiled": COMPILED,
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_spelling(spelling):
    out = np.zeros((64, 4), np.uint32)
    fastgcn.load(SPELLINGS[spelling].encode())["main"].run(g=out, global_size=64)
    assert out.tolist() == [[3 * at, 0, 0, 0] for at in range(64)]


# The body starts on line 3.
MISTAKES = {
    "  iad r0, r1, r2": "3, column 3: unknown instruction 'iad'; did you mean 'i(add|mad)'",
    "if_logical r0.x": "3, column 1: .*did you mean 'if_logicalz'",
    "mul_iee r0, r1, r2": "3, column 4: mul has no option 'iee'; did you mean 'mul_ieee'",
    "ifc r0.x, r1.x": r"3, column 4: ifc needs _relop, as in ifc_relop\(eq\)",
    "div_zeroop(inf) r0, r1, r2": "3, column 4: _zeroop cannot be inf; the choices are fltmax",
    "add r0, r1": "3, column 11: add takes 3 operand",
    "mov r0, r1, r2": "3, column 13: mov takes 2 operand",
    "mov r0, vAbsTidFlag": "3, column 9: unknown register 'vabstidflag'; did you mean 'vabstidflat'",
    "mov r0, r1.xq": "3, column 11: cannot read '.xq'",
    "mov r0, r1.xyzwx": "3, column 9: .* more than four",
    "mov r0.xx, r1": "3, column 5: .xx is not a write mask",
    "mov r0, r1_ngat(x)": "3, column 11: unknown modifier",
    "mov r0, -r1": "3, column 9: .*_neg",
    "mov r0, g": r"3, column 10: g needs an index, as in g\[0\]",
    "mov r0, g[r0.x * 2]": r"3, column 16: expected \]",
    "mov r0, 0x100000000": "3, column 9: .* does not fit in 32 bits",
    "mov l0, r0": "3, column 5: this cannot be written",
    "mov r0, l3": "3, column 9: l3 is not declared; .*`dcl_literal l3",
    "mov r0, cb1[0]": r"3, column 9: cb1 is not declared; .*`dcl_cb cb1\[",
    "dcl_shared_temp sr1\nmov sr1, r0": "4, column 5: .*takes a count.*`dcl_shared_temp sr2`",
    "mov r0, in0": "3, column 9: in0 exists only inside a macro",
    "iadd r0, r1_abs, r2": "3, column 10: _abs applies only to .* float",
    "iadd_sat r0, r1, r2": "3, column 1: _sat applies only to a float result",
    "dcl_struct_uav_id(0) 16\nuav_raw_load_id(0) r0, r1": "4, column 1: .*use uav_struct_load",
    "dcl_struct_uav_id(0) 6": "3, column 22: a stride must be a multiple of 4",
    "dcl_lds_size_per_thread 4\nlds_write_vec_lOffset(4) mem, r0": "4, column 1: _lOffset must",
    "dcl_num_thread_per_group 32": "3, column 1: line 2 declares the group size differently",
    "fence": "3, column 1: a fence needs an option",
    "whileloop\nif_logicalz r0.x\nendloop": "5, column 1: expected `endif` for the `if_logicalz` on line 4",
    "whileloop": "4, column 1: expected `endloop` for the `whileloop` on line 3",
    "else": "3, column 1: `else` needs",
    "break": "3, column 1: `break` is outside any loop",
    "switch r0.x\ncase 1\ncase 1\nendswitch": "5, column 1: this switch has `case 1` already",
    "call 12\nfunc 123\nret": "3, column 1: no `func` has the number 12; did you mean '123'",
    "end\nnop": "4, column 1: nothing may follow",
    "#define N 4": "3, column 1: .*C preprocessor",
    "sample_resource(0)_sampler(0) r0, r1": "3, column 1: sample_resource: texture sampling",
    "load_resource(0) r0, r1": "3, column 1: load_resource: texture sampling",
    "dcl_output_generic o0": "3, column 1: .*graphics shaders are not emulated",
    "call 1\nfunc 1\ncall 1\ncall 1": ".*with calls and macros inlined, the shader is over 100,000",
    "whileloop\n" * 300 + "endloop\n" * 300: ".*nest more than 200 deep",
}


@pytest.mark.parametrize("body", MISTAKES, ids=lambda body: body[:50])
def test_mistake(body):
    with pytest.raises(fastgcn.LoadError, match=f"^line {MISTAKES[body]}"):
        kernel_of(body)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("il_ps_2_0\nend\n", "line 1, column 1: il_ps_2_0: graphics shaders are not emulated"),
        ("mov r0, r1\nend\n", "line 1, column 1: expected `il_cs_2_0`"),
        ("il_cs_2_0\nnop\n", "line 2, column 1: .*add a last line `end`"),
        ("; nothing\n", "it has no line `il_cs_2_0`"),
        (MACROS + text_of("mcall(1) (r0), (r1)"), "line 14, column 1: this macro takes 2 output"),
    ],
)
def test_errors_name_the_file(text, message, tmp_path):
    (path := tmp_path / "shader.IL").write_text(text)
    with pytest.raises(fastgcn.LoadError, match=f"^{re.escape(str(path))}: {message}"):
        fastgcn.load(path)


def mutated(text, words, rng):
    pieces = re.findall(r"[a-zA-Z]+|\d+|.", re.sub(r";.*", "", text), re.DOTALL)
    lines = "".join(pieces).split("\n")
    if rng.random() < 0.4:
        source, target = rng.randrange(len(lines)), rng.randrange(len(lines))
        lines.insert(target, lines.pop(source) if rng.random() < 0.5 else rng.choice(words["lines"]))
        return "\n".join(lines)
    at, length = rng.randrange(len(pieces)), rng.choice([0, 1, 1, 1, 3])
    kind = "numbers" if pieces[at].isdigit() else "names" if pieces[at].isalpha() else "marks"
    pieces[at : at + length] = rng.choices(words[kind], k=rng.choice([0, 1, 1, 1]))
    return "".join(pieces)


def test_fuzzing(pytestconfig):
    """Whatever loads must also run, or fail with one of fastgcn's own errors."""
    from tests.il.test_coverage import texts_under_test

    rng, outcomes = random.Random(0), set()
    seeds = [
        COMPILED,
        *(path.read_text() for path in EXAMPLES),
        text_of("\n".join(Generator(8).program().lines)),
    ]
    everything = "\n".join([*seeds, *texts_under_test()])
    words = {
        "lines": everything.split("\n"),
        "names": sorted(set(re.findall(r"[a-zA-Z]+", everything))),
        "numbers": ["0", "1", "3", "64", "4096", "65536", "-1", "4294967295", "9" * 30, "1e99", "0x", "٣"],
        "marks": list("_.,[]()+-;/* \n\t\x0c\xa0é"),
    }
    for _ in range(2000 if pytestconfig.getoption("sweep") else 250):
        text = rng.choice(seeds)
        for _ in range(rng.choice([1, 1, 2, 5])):
            text = mutated(text, words, rng)
        try:
            kernel = fastgcn.load(text.encode())["main"]
            arrays = [np.zeros(1 << 14, np.uint32) for _ in kernel.info.parameters]
            kernel.run(*arrays, global_size=64, engine="interpreter", timeout=0.05)
            outcomes.add(None)
        except fastgcn.Error as error:
            outcomes.add(type(error))
        except Exception as error:
            pytest.fail(f"{error!r} from:\n{text}")
    assert outcomes >= {None, fastgcn.LoadError}
