"""Source as people have it: with dead branches and includes, in bundles, and pasted."""

import json
import struct

import pytest

from fastgcn.errors import LoadError
from fastgcn.loaders import pasted, read, toolchain
from tests.loaders.samples import needs_assembler, prebuilt, words
from tests.loaders.test_sources import DESCRIBED, LLVM_IR, VERSION_2, code_of

pytestmark = needs_assembler
CODE = words("BF800003 BF810000")
ANY_TARGET = DESCRIBED.partition("\n")[2].replace("  .amdhsa_accum_offset 12\n", "")


def stating(target):
    return f'.amdgcn_target "amdgcn-amd-amdhsa--{target}"\n'


@pytest.mark.parametrize("dead", [".if 0\n{}.endif\n", "/*\n{}*/\n", ".macro unused\n{}.endm\n"])
@pytest.mark.parametrize(
    "lines", [VERSION_2, stating("gfx803"), stating("gfx1030")], ids=["v2", "gfx8", "rdna"]
)
def test_lines_that_are_not_assembled_do_not_count(dead, lines):
    code, kernel = read((dead.format(lines) + DESCRIBED).encode()).kernel("k")
    assert (code.target.name, code.image[kernel.entry :][:8]) == ("gfx90a", CODE)


def test_an_included_version_2_kernel_with_metadata_from_a_macro(tmp_path):
    code, metadata = VERSION_2.replace("Name: n,", r"Name: \name,").split(".amd_amdgpu_hsa_metadata")
    included = f"{code}.macro describe name\n.amd_amdgpu_hsa_metadata{metadata}.endm\n"
    (tmp_path / "old.inc").write_text(included, encoding="utf-8-sig", newline="\r\n")
    (tmp_path / "k.s").write_text('.include "old.inc" ; all of it\ndescribe count\n')
    code, kernel = read(tmp_path / "k.s").kernel("old")
    assert (code.target.name, [each.name for each in kernel.parameters]) == ("gfx803", ["count", "on"])


def test_lines_keep_their_file_and_number(tmp_path):
    (tmp_path / "far").mkdir()
    (tmp_path / "far/wait.inc").write_text('.ifndef once\nonce = 1\n.include "wait.inc"\ns_nop N\n.endif')
    (tmp_path / "k.s").write_text('/*\n.include "k.s"\n*/\n.include "wait.inc"\ns_endpgm\n')
    code, _ = read(tmp_path / "k.s", "gfx900", ["-Wa,-defsym,N=3", "-I", tmp_path / "far"]).kernel("main")
    assert (code.image, code.source_line(0), code.source_line(4)) == (CODE, "wait.inc:4", "k.s:5")


def test_an_error_is_of_the_version_that_the_source_is_in():
    dead_header = f".if 0\n{VERSION_2}.endif\n{DESCRIBED}"
    for source in (dead_header, VERSION_2):
        with pytest.raises(LoadError, match=r"object file:\n.*error: invalid instruction.*\n *s_endpgn"):
            read(source.replace("s_endpgm", "s_endpgn").encode())


def test_no_xnack_mask_means_xnack_off():
    source = ANY_TARGET.replace(".end_amdhsa", ".amdhsa_reserve_xnack_mask 1 - 1\n.end_amdhsa")
    assert code_of((stating("gfx906") + source).encode()) == code_of(source.encode(), "gfx908") == CODE
    with pytest.raises(LoadError, match="xnack"):
        read(source.encode(), "gfx906:xnack+")


def test_metadata_may_have_integer_keys():
    metadata = (
        ".amdgpu_metadata\namdhsa.version: [1, 1]\namdhsa.kernels: []\nsizes: {7: 1}\n.end_amdgpu_metadata\n"
    )
    assert code_of((DESCRIBED + metadata).encode()) == CODE


@pytest.mark.parametrize("flags", [1, 2, 3])
def test_version_2_feature_bits_are_no_processor(flags):
    data = bytearray(prebuilt("v2.hsaco"))
    struct.pack_into("<I", data, 48, flags)
    assert read(data).target.name == "gfx803"


@pytest.mark.parametrize("arch", [None, "fiji"])
def test_clrx_is_named(arch):
    with pytest.raises(LoadError, match="CLRX"):
        read(b".amdcl2\n.gpu Fiji\n.kernel k\n.config\n.dims x\n.text\ns_endpgm\n", arch)


def text_bundle(parts, comment="#"):
    mark = f"{comment} __CLANG_OFFLOAD_BUNDLE____"
    return "".join(
        f"\n{mark}START__ {name}\n{part}\n{mark}END__ {name}\n" for name, part in parts.items()
    ).encode()


def test_text_bundles():
    bundle = text_bundle(
        {
            "host-x86_64-pc-linux-gnu-": "retq",
            "hip-amdgcn-amd-amdhsa--gfx900": stating("gfx900") + ANY_TARGET.replace("s_nop 3", "s_nop 4"),
            "hip-amdgpu9.0a-amd-amdhsa-unknown-gfx90a:xnack-": DESCRIBED,
        }
    )
    assert code_of(bundle, "gfx90a") == CODE
    code, kernel = read(bundle, "gfx900").kernel("k")
    assert code.source_line(kernel.entry) == f"<source>:{bundle.split(b's_nop 4')[0].count(10) + 1}"
    with pytest.raises(LoadError, match=r"several targets.*gfx900, gfx90a:xnack-"):
        read(bundle)
    assert read(text_bundle({"hip-amdgcn-amd-amdhsa--gfx803": LLVM_IR}, ";")).target.name == "gfx803"


@pytest.mark.parametrize(
    "paste",
    [
        lambda text: text.replace(" ", "\xa0"),
        lambda text: text.replace("s_", "\u200bs_").replace("-", "\u2013"),
        lambda text: text.replace('"a', "\u201ca").replace('-"', "-\u201d"),
        lambda text: text.replace("s_nop", "\x1b[1;32ms_nop\x1b[0m"),
        lambda text: f"My kernel hangs:\n\n```asm\n{text}```\n\nWhy?\n",
        lambda text: "".join(f"{at:>4}\t{line}\n" for at, line in enumerate(text.splitlines(), 95)),
        lambda text: "".join(f"{at} | {line}\n" for at, line in enumerate(text.splitlines(), 1)),
        lambda text: text.replace(" k\n", " void k<int>(int*)\n").replace(
            "k:\n", "void k<int>(int*): ; @k\n"
        ),
    ],
    ids=["spaces", "dashes", "quotes", "colours", "markdown", "cat -n", "gutter", "compiler explorer"],
)
def test_pastes(paste):
    code, kernel = read(paste(DESCRIBED).encode()).kernel("k")
    assert (code.image[kernel.entry :][:8], kernel.lds_bytes) == (CODE, 1024)


@pytest.mark.parametrize(
    "text",
    ['printf("a\xa0\u2013 \u201cb\u201d");', "1: s_nop 0\n2: s_branch 1b", "/*\n```\nk(1)\n```\n*/\nint k;"],
)
def test_what_only_looks_pasted_stays(text):
    assert pasted.cleaned(text) == text


def test_a_comment_that_looks_like_a_listing_or_a_demangled_label_changes_nothing():
    comment = "/*\nvmcnt(0):\n0000000000000000 <old>:\ns_endpgm // 000000000000: BF810000\n*/\n"
    assert code_of(f"{comment}s_waitcnt vmcnt(0)\ns_endpgm".encode(), "gfx803") == words("BF8C0F70 BF810000")


def test_llvm_ir_is_not_compiled_for_another_target():
    with pytest.raises(LoadError, match="for gfx803, not for gfx900"):
        read(LLVM_IR.encode(), "gfx900")
    with pytest.raises(LoadError, match="for nvptx64"):
        read(f'target triple = "nvptx64"\n{LLVM_IR}'.encode())


def test_a_newer_compiler_is_asked_but_no_older_one(monkeypatch):
    real = next(iter(toolchain.tools.clangs(needs_headers=False)))
    refusing = real._replace(command=("sh", "-c", "echo error: expected type >&2; exit 1"))
    clangs = [refusing._replace(version=real.version - 1), real]
    monkeypatch.setattr(toolchain.tools, "clangs", lambda needs_headers: clangs)
    assert code_of(DESCRIBED.encode()) == CODE
    clangs[0] = refusing._replace(version=real.version + 1)
    with pytest.raises(LoadError, match="expected type"):
        read(DESCRIBED.encode())


def test_files_of_tritons_cache(tmp_path):
    (tmp_path / "k.json").write_text(json.dumps({"name": "k", "shared": 48, "num_warps": 4}))
    for name, text in ("k.amdgcn", DESCRIBED), ("k.llir", LLVM_IR), ("k.ttgir", "module {}"):
        (tmp_path / name).write_text(text)
    assert [read(tmp_path / name).kernel("k")[1].default_lds_bytes for name in ("k.amdgcn", "k.llir")] == [
        48,
        48,
    ]
    with pytest.raises(LoadError, match=r"load the \.hsaco"):
        read(tmp_path / "k.ttgir")
