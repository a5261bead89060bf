"""OpenCL's printf, against the C library's and the examples of OpenCL C's specification."""

import ctypes
import shutil

import numpy as np
import pytest

import fastgcn
from fastgcn.device import printf
from fastgcn.loaders import tools
from tests.api.samples import on_both_engines, opencl
from tests.loaders.samples import needs_opencl

pytestmark = needs_opencl
INTEGERS = "%d|%5i|%-5d|%+d|% d|%05d|%.3d|%8.3d|%.0d|%u|%x|%#X|%#010x|%o|%#o|%#.0o|%hhd|%hu|%hhx"
FLOATS = "%f|%.0f|%#.0f|%10.2f|%-10.1f|%+f|%010.3f|%e|%.2E|%g|%#g|%.10G|%a|%.2a|%012a|%#.0a"
SOURCE = f"""
kernel void integers(int n) {{ printf("{INTEGERS}", {", ".join("n" * INTEGERS.count("%"))}); }}
kernel void floats(float x) {{ printf("{FLOATS}", {", ".join("x" * FLOATS.count("%"))}); }}
kernel void doubles(double x) {{ printf("{FLOATS}", {", ".join("x" * FLOATS.count("%"))}); }}
kernel void texts(long n) {{
    printf("100%% a:b\\tc \\"d\\" é\\n");
    printf("%s|%-4s|%.2s|%s|%c|%3c|%ld|%lx\\n", "words", "ab", "xyz", "", 'A', 'b', n, n);
}}
kernel void vectors(void) {{
    printf("f4 = %2.2v4hlf\\n", (float4)(1.0f, 2.0f, 3.0f, 4.0f));
    printf("uc = %#v4hhx\\n", (uchar4)(0xFA, 0xFB, 0xFC, 0xFD));
    printf("%v3hld %v2hd %v2ld %.1v2lf\\n", (int3)(1, -2, 3), (short2)(-4, 5),
           (long2)(6, -7), (double2)(8, 9));
}}
kernel void strings(int n) {{
    {" ".join(f'printf("%s %d %s|", "{"abcdefghi"[:size]}", n, "four");' for size in range(10))}
    printf("%s %d|%s %d|", "four", 'A', "fourA", 0);
    printf("%s%s%s %v3hld|", "fives", "four", "", (int3)(n));
    printf("%c%c %3s|", 0xC3, 0xA9, "é");
}}
kernel void each(void) {{ printf("%d\\n", (int)get_global_id(0)); }}
"""


def c_library(text, value):
    room = ctypes.create_string_buffer(8192)
    snprintf = ctypes.CDLL(None).snprintf
    snprintf.argtypes = [ctypes.c_char_p, ctypes.c_size_t, ctypes.c_char_p]
    snprintf(room, len(room), text.encode(), *[value] * text.count("%"))
    return room.value.decode().split("|")


def printed(name, *args, target="gfx900", global_size=1, **options):
    return opencl(SOURCE, target, "-w")[name].run(*args, global_size=global_size, **options).printed


@pytest.mark.parametrize("value", [0, 1, -1, 255, 70000, -(2**31)])
def test_integers(value):
    assert printed("integers", value).split("|") == c_library(INTEGERS, ctypes.c_int(value))


@pytest.mark.parametrize("name", ["floats", "doubles"])
@pytest.mark.parametrize("value", [0.0, -0.0, 0.5, 2.5, -1234.5625, 2.0**100, 2.0**-20, -np.inf, np.nan])
def test_floats(name, value):
    assert printed(name, value).split("|") == c_library(FLOATS, ctypes.c_double(value))


@pytest.mark.parametrize("target", ["gfx600", "gfx900"])
def test_text_and_vectors(target):
    assert printed("texts", -(2**40), target=target) == (
        '100% a:b\tc "d" é\nwords|ab  |xy||A|  b|-1099511627776|ffffff0000000000\n'
    )
    assert printed("vectors", target=target) == (
        "f4 = 1.00,2.00,3.00,4.00\nuc = 0xfa,0xfb,0xfc,0xfd\n1,-2,3 -4,5 6,-7 8.0,9.0\n"
    )


def test_strings_of_every_length():
    lines = "".join(f"{'abcdefghi'[:size]} 65 four|" for size in range(10))
    assert printed("strings", 65) == lines + "four 65|fourA 0|fivesfour 65,65,65|é  é|"


@pytest.mark.skipif(not shutil.which("clang-15"), reason="needs clang-15")
def test_a_compiler_that_drops_printf_is_not_used(monkeypatch):
    monkeypatch.setenv("FASTGCN_CLANG", "clang-15")
    monkeypatch.setattr(tools, "device_libraries", lambda: None)
    assert "k" in fastgcn.load(b'kernel void k(void) { /* printf("a"); */ }', "gfx900")
    with pytest.raises(tools.MissingTool, match="clang 15 drops printf"):
        fastgcn.load(b'kernel void k(void) { printf("a"); }', "gfx900")


@on_both_engines
def test_every_work_item_prints_once_in_each_launch(engine):
    for threads in (1, 3):
        text = printed("each", global_size=4096, threads=threads, engine=engine)
        assert sorted(map(int, text.split())) == list(range(4096))


def test_a_full_buffer_is_reported(monkeypatch):
    monkeypatch.setattr(printf, "BUFFER_BYTES", 8 + 8 * 100)
    *numbers, _, remark = printed("each", global_size=256).splitlines()
    assert len(set(numbers)) == len(numbers) in (99, 100)
    assert "later output is lost" in remark
