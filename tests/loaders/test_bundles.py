import os
import struct
import tracemalloc

import msgpack
import pytest
import zstandard

from fastgcn.errors import LoadError
from fastgcn.loaders import read
from fastgcn.loaders.names import Names
from tests import external
from tests.loaders.samples import OBJECTS, bundle, compressed, elf32, library, prebuilt, renamed_probe

PACKINGS = [None, *((version, method) for version in (1, 2, 3) for method in ("zlib", "zstd"))]


def packed(entries, packing):
    return compressed(bundle(entries), *packing) if packing else bundle(entries)


@pytest.mark.parametrize("name", ["plain.hipfb", "compressed.hipfb"])
@pytest.mark.parametrize(("arch", "member"), [("tahiti", "v4.hsaco"), ("gfx900", "v5.hsaco")])
def test_bundles_that_clang_wrote(name, arch, member):
    code, kernel = read(OBJECTS / name, arch).kernel("probe")
    alone, kernel_alone = read(OBJECTS / member).kernel("probe")
    assert (code.image, kernel) == (alone.image, kernel_alone)


def test_several_targets_need_an_arch():
    with pytest.raises(LoadError, match="choose one with arch: gfx600, gfx900"):
        read(OBJECTS / "plain.hipfb")
    with pytest.raises(LoadError, match="for gfx600, gfx900, not for gfx906"):
        read(OBJECTS / "plain.hipfb", "gfx906")


@pytest.mark.parametrize("packing", PACKINGS, ids=str)
def test_library_with_many_bundles(packing):
    names = ["first", "other", "third"]
    container = read(library([packed({"gfx900": renamed_probe(name)}, packing) for name in names]))
    assert list(container.kernel_names) == names
    assert [container.kernel(name)[1].name for name in names] == names
    assert container.variable("bias")[0] is container.kernel("first")[0]


@pytest.mark.parametrize(
    ("arch", "kernel"),
    [(None, "xnoff"), ("gfx900", "xnoff"), ("gfx900:xnack+", "xn_on"), ("gfx900:xnack-", "xnoff")],
)
def test_xnack_variants(arch, kernel):
    both = bundle({"gfx900:xnack+": renamed_probe("xn_on"), "gfx900:xnack-": renamed_probe("xnoff")})
    assert list(read(both, arch).kernel_names) == [kernel]


def test_a_damaged_member_does_not_stop_earlier_kernels():
    container = read(library([bundle({"gfx900": renamed_probe("first")}), bundle({"gfx900": bytes(99)})]))
    assert container.kernel("first")[1].name == "first"
    with pytest.raises(LoadError, match="ELF"):
        list(container.kernel_names)


@pytest.mark.parametrize("packing", [None, (2, "zstd")], ids=str)
def test_one_kernel_comes_out_of_a_library_without_holding_it_all(tmp_path, packing):
    other_target = bytes(1 << 20)
    bundles = [
        packed({"gfx803": other_target, "gfx900": renamed_probe(f"k{n:04}")}, packing) for n in range(32)
    ]
    path = tmp_path / "libbig.so"
    path.write_bytes(library(bundles))
    tracemalloc.start()
    name = read(path, "gfx900").kernel("k0031")[1].name
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert name == "k0031"
    assert peak < 4 << 20


def test_a_library_that_is_rebuilt_while_open(tmp_path):
    path = tmp_path / "lib.so"
    path.write_bytes(library([bundle({"gfx900": prebuilt("v5.hsaco")})]))
    container = read(path)
    os.truncate(path, 10)
    with pytest.raises(LoadError, match="has changed since it was opened"):
        container.kernel("probe")


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (compressed(b"x", 3, "zstd", claimed_size=1 << 40), "the limit is 2,048 MiB"),
        (compressed(prebuilt("plain.hipfb")[:-900], 2, "zlib", claimed_size=9260), "ends after 8,360"),
        (compressed(prebuilt("plain.hipfb"), 2, "zstd", claimed_size=500), "truncated or corrupt"),
        (prebuilt("compressed.hipfb")[:-1], "truncated or corrupt"),
        (prebuilt("plain.hipfb")[:-1], "truncated or corrupt"),
        (b"CCOB\x09\0\1\0" + bytes(40), "version 9"),
        (bundle({"gfx900": b"BC\xc0\xde" + bytes(40)}), "bitcode"),
        (bundle({}), "no AMD GPU code"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_bundles(data, message):
    with pytest.raises(LoadError, match=message):
        read(data, "gfx900").kernel("probe")


SYMBOLS = ["plain", "_Z5scalePfi", "_ZN2ns4fillIfEEvPT_", "_ZN2ns4fillIiEEvPT_", "_Z4onlyIdEvT_"]


def names():
    return Names("kernel", 1, lambda _: SYMBOLS)


@pytest.mark.parametrize(
    ("name", "index"),
    [
        ("plain", 0),
        ("_Z5scalePfi", 1),
        ("scale", 1),
        ("scale(float *,int)", 1),
        ("ns::fill<float>", 2),
        ("void ns::fill<int>(int*)", 3),
        ("only", 4),
    ],
)
def test_demangled_names(name, index):
    assert names().resolve(name) == SYMBOLS[index]


def test_ambiguous_and_unknown_names_list_the_choices():
    with pytest.raises(KeyError, match=r"names 2 kernels: void ns::fill<float>.*fill<int>"):
        names().resolve("ns::fill")
    with pytest.raises(KeyError, match=r"no kernel 'scal'.*plain, scale\(float\*, int\)"):
        names().resolve("scal")


@pytest.mark.parametrize("arch", ["gfx803", "gfx900", "gfx906", "gfx908", "gfx90a", "gfx90a:xnack+"])
def test_every_kernel_of_rocrand_loads(arch):
    container = read(external.rocrand(), arch)
    kernels = [container.kernel(name)[1] for name in container.kernel_names]
    assert len(kernels) == 80
    assert all(kernel.parameters and kernel.demangled_name for kernel in kernels)


@pytest.mark.parametrize(
    "prefix", ["hip-amdgpu9.00-amd-amdhsa--", "hipv4-amdgcn-amd-amdhsa-unknown-", "hip-amdgcn-amd-amdhsa-"]
)
def test_spellings_of_an_entrys_name(prefix):
    entries = {"gfx900": prebuilt("v5.hsaco"), "gfx9-generic": b"unused", "amdgcnspirv": b"unused"}
    assert read(bundle(entries, prefix)).kernel("probe")[0].target.name == "gfx900"


def kpack(objects, scheme):
    stored, blobs = b"" if scheme == "none" else struct.pack("<I", len(objects)), []
    for code in objects.values():
        blobs.append({"offset": 64 + len(stored), "size": len(code)})
        frame = zstandard.compress(code)
        stored += code if scheme == "none" else struct.pack("<I", len(frame)) + frame
    entries = {name: {"ordinal": at, "original_size": len(objects[name])} for at, name in enumerate(objects)}
    contents = {"compression_scheme": scheme, "blobs": blobs, "zstd_offset": 64, "toc": {"lib/a.so": entries}}
    return struct.pack("<4sIQ48x", b"KPAK", 1, 64 + len(stored)) + stored + msgpack.packb(contents)


@pytest.mark.parametrize("scheme", ["none", "zstd-per-kernel"])
def test_kpack_archives(scheme):
    archive = kpack({"gfx600": prebuilt("v4.hsaco"), "gfx90a:xnack+": prebuilt("cdna2.hsaco")}, scheme)
    assert (
        read(archive, "gfx90a").kernel("probe")[0].image
        == read(prebuilt("cdna2.hsaco")).kernel("probe")[0].image
    )
    with pytest.raises(LoadError, match="truncated or corrupt"):
        read(archive[:-9], "gfx90a")


def test_a_library_names_its_kpack_archive():
    reference = msgpack.packb({"kpack_search_paths": ["../.kpack/blas_gfx942.kpack"]})
    with pytest.raises(LoadError, match=r"load that in its place: \.\./\.kpack/blas_gfx942\.kpack"):
        read(elf32(62, {".rocm_kpack_ref": reference, ".hip_fatbin": bytes(64)}))
