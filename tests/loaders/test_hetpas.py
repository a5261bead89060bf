"""HetPas is compared with the same program written for LLVM's assembler, or with the manual's encodings."""

import pytest

import fastgcn
from fastgcn.errors import LoadError
from fastgcn.loaders import read
from fastgcn.loaders.model import Supply
from tests.loaders.samples import needs_assembler, words

pytestmark = needs_assembler

RENDEZVOUS = """\
isa79xx
numVgprs 32 numSgprs 40
numThreadPerGroup GROUP  { one wavefront }
oclBuffers 0,0
s_cmpk_lg_i32 s2,0  ; don't let the others arm it
s_cbranch_scc1 @Armed
v_mov_b32 v3,2
ds_gws_init v3 offset0:5 gds
s_waitcnt lgkmcnt(0)
@Armed: __for__(n:=1 to 300, s_sleep 2)  // long enough
ds_gws_barrier v3 offset0:5 gds s_waitcnt lgkmcnt(0) s_endpgm
"""
SCRIPT = f"""\
#define GROUP 64
writeln('a (string');
var dev:=cl.devices[0]; var kernel:=dev.NewKernel(asm_isa(
{RENDEZVOUS}));
kernel.run(64*3).waitfor;
"""
RENDEZVOUS_WORDS = (
    words("B2020000 BF850004 7E060282 D8660005 00000003 BF8C007F")
    + words("BF8E0002") * 300
    + words("D8760005 00000003 BF8C007F BF810000")
)


def image(text, **keywords):
    return read(text.encode(), "tahiti", **keywords).kernel("main")[0].image


@pytest.mark.parametrize(
    "text",
    [SCRIPT, RENDEZVOUS.replace("GROUP ", "64 "), "\ufeff" + SCRIPT.upper().replace("\n", "\r\n\r\n")],
    ids=["script", "bare", "windows"],
)
def test_rendezvous(text):
    code, kernel = read(text.encode()).kernel("main")
    assert (code.target.name, code.image) == ("gfx600", RENDEZVOUS_WORDS)
    assert (kernel.vgprs, kernel.required_group_size, kernel.parameters) == (32, (64, 1, 1), ())
    assert [(each.supply, each.first) for each in kernel.initial_sgprs] == [(Supply.GROUP_ID, 2)]


@pytest.mark.parametrize("threads", [1, 3])
def test_a_rendezvous_that_only_sleep_orders_runs_to_the_end(threads):
    kernel = fastgcn.load(SCRIPT.encode())["main"]
    assert kernel.run(global_size=64 * 3, threads=threads).stats.wave_instructions == 3 * (2 + 300 + 3) + 3
    with pytest.raises(fastgcn.Deadlock, match=r"<source>:14\)\n.* expected 3 wavefronts, 2 arrived"):
        kernel.run(global_size=64 * 2, threads=threads)


def test_source_lines_are_the_users():
    code, _ = read(SCRIPT.encode()).kernel("main")
    assert [code.source_line(offset) for offset in (0, 100, 1224)] == [f"<source>:{n}" for n in (8, 13, 14)]


SAME_PROGRAMS = {
    "operand widths": (
        r"s_buffer_load_dwordx8 s32, s4, 2 \ s_sub_u32 s[12:13], s[12:13], 4 \ s_load_dword s0, s[8:11], s1"
        r"\ v_add_f64 v0, v2, -v4 \ s_mov_b64 exec, $FFFFFFFF \ s_movk_i32 exec_lo, -2 \ s_addk_i32 s1, 3",
        "s_buffer_load_dwordx8 s[32:39], s[4:7], 2; s_sub_u32 s12, s12, 4; s_load_dword s0, s[8:9], s1;"
        "v_add_f64 v[0:1], v[2:3], -v[4:5]; s_mov_b64 exec, -1; s_movk_i32 exec_lo, 0xfffe; s_addk_i32 s1, 3",
    ),
    "modifiers": (
        "v_mad_f32 v0, abs(v1), -v2, 0.5 mul:2 clamp v_add_f32 v0, -abs(v1), v2 v_mov_b32 v0, v1 vop3",
        "v_mad_f32 v0, |v1|, -v2, 0.5 clamp mul:2; v_add_f32 v0, -|v1|, v2; v_mov_b32_e64 v0, v1",
    ),
    "comparisons": (
        "v_cmp_lt_f32 vcc, v1, 100.0 v_cmp_lg_u32 s0, v1, v2 s_cmpk_gt_i32 7, s3",
        "v_cmp_gt_f32 vcc, 100.0, v1; v_cmp_ne_u32 s[0:1], v1, v2; s_cmpk_lt_i32 s3, 7",
    ),
    "memory": (
        "buffer_load_dwordx2 v0, v9, s4, 0 glc offset:2*8 buffer_store_dword v0, v2, s8, s1 adr64 "
        "tbuffer_store_format_x v1, v0, s4, 0 offen format:[BUF_DATA_FORMAT_32,BUF_NUM_FORMAT_FLOAT] "
        "ds_write2_b32 v0, v1, v2 offset1:3 ds_read_b64 v0, v2 gds offset:8 s_load_dword s0, s2, 16 ofsByte",
        "buffer_load_dwordx2 v[0:1], off, s[4:7], 0 offset:16 glc;"
        "buffer_store_dword v0, v[2:3], s[8:11], s1 addr64;"
        "tbuffer_store_format_x v1, v0, s[4:7], 0 format:[BUF_DATA_FORMAT_32,BUF_NUM_FORMAT_FLOAT] offen;"
        "ds_write2_b32 v0, v1, v2 offset1:3; ds_read_b64 v[0:1], v2 offset:8 gds; s_load_dword s0, s[2:3], 4",
    ),
    "semaphores, with and without an unused register": (
        "ds_gws_sema_v v0 offset0:2 gds ds_gws_sema_p offset0:1+2 gds ds_gws_sema_v gds",
        "ds_gws_sema_v offset:2 gds; ds_gws_sema_p offset:3 gds; ds_gws_sema_v gds",
    ),
    "waits and hardware registers": (
        "s_waitcnt vmcnt(0) s_waitcnt expcnt(0) s_waitcnt vmcnt(1) & lgkmcnt(0) s_waitcnt vmcnt(2) expcnt(0) "
        "s_waitcnt 0 s_getreg_b32 s0, hwreg(HW_REG_HW_ID, 4, 2) s_setreg_b32 hwreg(1, 0, 8), s1",
        "s_waitcnt 0x1f70; s_waitcnt 0x1f0f; s_waitcnt 0x71; s_waitcnt 0x1f02; s_waitcnt 0;"
        "s_getreg_b32 s0, hwreg(HW_REG_HW_ID, 4, 2); s_setreg_b32 hwreg(1, 0, 8), s1",
    ),
    "labels and data": (
        "top:\ns_add_u32 s0, s0, @table s_branch top s_cbranch_scc0 1 @table: dd $DEADBEEF, 1 shl 4 + 1",
        ".long 0x8000ff00, 16; s_branch -3; s_cbranch_scc0 1; .long 0xdeadbeef, 17",
    ),
    "aliases": (
        "alias x=v5, r[2]=s[4:7], v_one=1\nv_mul_f32 X, -x, x v_mov_b32 x, v_one s_load_dword s0, r[0+1], 0",
        "v_mul_f32 v5, -v5, v5; v_mov_b32 v5, 1; s_load_dword s0, s[8:9], 0",
    ),
    "temporaries": (
        "v_temp_range 3, 8..11 s_temp_range 1..7 v_temp a enter v_temp a, t[2] s_temp p[2] align:2\n"
        "v_add_f32 a, t0, t[1] s_mov_b64 p0, 0 leave v_temp b v_mov_b32 a, b",
        "v_add_f32 v8, v9, v10; s_mov_b64 s[2:3], 0; v_mov_b32 v3, v8",
    ),
    "macros": (
        "#define inc(x,n) s_add_u32 x, x, n\n#define inc(x) inc(x,1)\n#assign k 2*3\n"
        "#macro twice(n, body)\n#assign k k+1\n@l![k]: body body s_mov_b32 s##n, k s_branch @l![k]\n#endm\n"
        "twice(4, inc(s0)) twice(5,) {#define two s_nop 1 \\\n s_nop 2} two",
        "a: s_add_u32 s0, s0, 1; s_add_u32 s0, s0, 1; s_mov_b32 s4, 7; s_branch a;"
        "b: s_mov_b32 s5, 8; s_branch b; s_nop 1; s_nop 2",
    ),
    "loops and conditions": (
        "#define n 2\n__for__(i in [1..n, 5], __for__(j:=1 downto 0, s_mov_b32 s![i], j))\n"
        "#if n>2\ns_nop 1\n#ifdef n\ns_nop 2\n#endif\n#else\ns_nop 3\n#endif\n"
        "#undef n\n#ifndef n\ns_nop 4\n#endif",
        "".join(f"s_mov_b32 s{i}, {j};" for i in (1, 2, 5) for j in (1, 0)) + "s_nop 3; s_nop 4",
    ),
}


@pytest.mark.parametrize(("hetpas", "llvm"), SAME_PROGRAMS.values(), ids=SAME_PROGRAMS)
def test_same_words_as_llvm_syntax(hetpas, llvm):
    assert image(f"isa79xx\n{hetpas}") == image(llvm.replace(";", "\n"))


def test_include_takes_the_macros_and_leaves_the_pascal(tmp_path):
    (tmp_path / "Mine.inc").write_text("asm_isa(\n#macro stop\ns_endpgm\n#endm\nfunction F; begin end;\n)")
    (tmp_path / "k.hpas").write_text("var code:=asm_isa(\n#include mine.inc\nstop\n);")
    assert read(tmp_path / "k.hpas").kernel("main")[0].image == words("BF810000")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("s_frobnicate s0", "line 4: unknown instruction 's_frobnicate'"),
        ("v_mov_b32 v0", "line 4: v_mov_b32 takes 2 operands, not 1"),
        ("v_mov_b32 v0, nobody", "line 4: 'nobody' is not a register"),
        ("s_mov_b32 v0, 1", "<source>:4:.*invalid operand"),
        ("wrong(v0)", "<source>:4:.*invalid operand"),
        ("s_branch @nowhere", "line 4: the label @nowhere is not defined"),
        ("ds_read_b32 v0, v1 offest:4", "line 4: unknown option 'offest'"),
        ("ds_gws_init v0 offset0:1", "line 4: ds_gws_init works only with gds"),
        ("wrong(1, 2)", "line 4: wrong takes 1 arguments, not 2"),
        ("numVgprs 300", "line 4: '300' is not an integer from 1 to 256"),
        ("oclBuffers 2,2", "line 4: .*known only for oclBuffers 0,0; 1,0"),
        ("v_temp a", "line 4: v_temp_range has no free register"),
        ("leave", "line 4: this leave has no enter"),
        ("#macro open", "line 4: #macro has no #endm"),
        ("#include absent.inc", "line 4: cannot include absent.inc"),
        ("__for__(i:=0 to 2000000000, s_nop 0)", "line 4: .* more than 1,000,000 tokens"),
        ("{#define again again} again", "line 4: again is nested more than 32 deep"),
        ("script gcn_macrogen('if', '', scc0);", "line 4: this if is never closed"),
    ],
)
def test_errors_are_on_the_users_line(line, message):
    with pytest.raises(LoadError, match=message):
        image(f"isa79xx\n#define wrong(x) s_not_b32 x, 1\n__for__(i:=1 to 9, s_nop 0)\n{line}\ns_endpgm")
