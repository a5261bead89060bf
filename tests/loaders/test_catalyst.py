import pytest

import fastgcn
from fastgcn.errors import LoadError
from fastgcn.loaders import read
from fastgcn.loaders.model import ParameterKind, Supply
from tests.loaders.samples import OBJECTS, S_ENDPGM, catalyst_binary, elf32, prebuilt, scale_code

LISTING = prebuilt("scale.isa").decode()


def kernel_with(arguments, user_elements=(), rsrc2=0x84, information=()):
    return read(catalyst_binary(S_ENDPGM, arguments, user_elements, rsrc2, information=information)).kernel(
        "k"
    )[1]


def test_argument_kinds():
    kernel = kernel_with(
        [
            "value:a:i16:1:1:0",
            "value:b:float:3:1:16",
            "value:c:struct:24:1:32",
            "pointer:d:float:1:1:64:hl:1:16:RW:0:0",
            "pointer:e:u8:1:1:80:c:12:1:RO:0:0",
            "image:f:2D:RO:0:1:96",
            "value:g:u8:4:1:128",
            "memory:64bitABI",
        ]
    )
    first = kernel.parameters[0].offset
    assert [(each.name, each.kind, each.offset - first, each.size) for each in kernel.parameters[:5]] == [
        ("a", ParameterKind.VALUE, 0, 2),
        ("b", ParameterKind.VALUE, 16, 16),
        ("c", ParameterKind.VALUE, 32, 24),
        ("d", ParameterKind.LOCAL_POINTER, 64, 4),
        ("e", ParameterKind.DESCRIBED_POINTER, 80, 8),
    ]
    assert (kernel.parameters[0].dtype, kernel.parameters[3].pointee_align) == ("int16", 16)
    assert [each.kind for each in kernel.parameters[5:]] == [ParameterKind.UNSUPPORTED] * 2


def test_printf_is_refused_rather_than_lost():
    binary = catalyst_binary(S_ENDPGM, ["printf_fmt:0:0:2:hi;"], [], 0x84)
    with pytest.raises(LoadError, match="calls printf"):
        fastgcn.load(binary)["k"].run(global_size=1)


def test_resources():
    kernel = kernel_with(["memory:hwlocal:512", "cws:8:4:1"], [(24, 0, 0, 2)], 0x985, {0x80001045: 5})
    assert (kernel.lds_bytes, kernel.scratch_bytes, kernel.required_group_size) == (512, 20, (8, 4, 1))
    assert (kernel.vgprs, kernel.sgprs, kernel.mode, kernel.work_item_ids) == (12, 32, 0x1C0, 2)
    table, *system = kernel.initial_sgprs
    assert [(each.supply, each.first) for each in system] == [
        (Supply.GROUP_ID, 2),
        (Supply.GROUP_ID, 3),
        (Supply.SCRATCH_WAVE_OFFSET, 4),
    ]
    (scratch,) = (each for each in kernel.hidden if each.supply is Supply.SCRATCH_DESCRIPTOR)
    assert scratch.offset == table.index + 16


@pytest.mark.parametrize(("in_use", "kind"), [(0, "DESCRIBED_POINTER"), (1 << 11, "UNSUPPORTED")])
def test_pointers_that_share_a_uav_are_refused_only_if_it_is_used(in_use, kind):
    arguments = ["pointer:a:u32:1:1:0:uav:11:4:RW:0:0", "pointer:b:u32:1:1:16:uav:11:4:RW:0:0"]
    kernel = kernel_with(arguments, information={0x80001843: in_use})
    assert [each.kind.name for each in kernel.parameters] == [kind, kind]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (elf32(0x3FD, {".llvmir": b"BC"}), "no machine code"),
        (elf32(0xAF5B, {}), "OpenCL 2.0"),
        (catalyst_binary(S_ENDPGM, ["value:n:u32"], [], 0x84), "too short"),
        (catalyst_binary(S_ENDPGM, [], [(25, 0, 0, 2)], 0x84), "class 25"),
        (catalyst_binary(S_ENDPGM, [], [(2, 0, 14, 4)], 0x84), "past the 16 user SGPRs"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_binaries(data, message):
    with pytest.raises(LoadError, match=message):
        read(data)


def test_listing():
    code, kernel = read(OBJECTS / "scale.isa").kernel("main")
    assert (code.target.name, code.image) == ("gfx600", scale_code())
    assert [each.name for each in kernel.parameters] == ["uav10", "uav12", "uav13"]
    assert [(each.supply, each.first) for each in kernel.initial_sgprs] == [
        (Supply.ARGUMENT_POINTER, 2),
        (Supply.ARGUMENT_DESCRIPTOR, 4),
        (Supply.ARGUMENT_DESCRIPTOR, 8),
        (Supply.GROUP_ID, 12),
    ]
    line = 1 + LISTING[: LISTING.index("// 00000004")].count("\n")
    assert code.source_line(4) == f"scale.isa:{line}"


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + LISTING.replace("\n", "\r\n\r\n"),
        LISTING.lower(),
        LISTING.upper(),
        LISTING.replace("  ", "\t"),
        LISTING.replace("COMPUTE_PGM_RSRC2       = 0x00000098", ""),
    ],
    ids=["windows", "lower", "upper", "tabs", "only fields"],
)
def test_listing_as_people_paste_it(text):
    code, kernel = read(text.encode(), "pitcairn").kernel("main")
    assert (code.image, kernel) == (scale_code(), read(LISTING.encode()).kernel("main")[1])


def without(marker):
    return "".join(line for line in LISTING.splitlines(keepends=True) if marker not in line)


@pytest.mark.parametrize(
    ("text", "arch", "message"),
    [
        (without("// 00000008"), None, "line 11: .* gap of 4 bytes, from offset 0x00000008 to 0x0000000C"),
        (without("s_endpgm"), None, "words end at offset 0x68, but its codeLenInByte is 0x6c"),
        (LISTING + LISTING, None, "offset 0x00000000 has already been listed"),
        (without("COMPUTE_PGM"), None, "no COMPUTE_PGM_RSRC2"),
        (without("userElements[1]"), None, "userElementCount is 3, but 2 are listed"),
        (LISTING, "gfx900", "for gfx6 chips, not for gfx900"),
    ],
    ids=["gap", "short", "twice", "no data", "elements", "arch"],
)
def test_bad_listings(text, arch, message):
    with pytest.raises(LoadError, match=message):
        read(text.encode(), arch)
