import io

import numpy as np
import pytest

from fastgcn.cases.comparing.pasted import read_pasted

FLOATS = np.array([1.0, -2.5, 0.1, np.inf], np.float32)
INTEGERS = np.array([1, -2, 255, 70000], np.int32)


def saved(array, **keywords):
    np.savetxt(text := io.StringIO(), array, **keywords)
    return text.getvalue()


@pytest.mark.parametrize(
    "text",
    [
        "1 -2.5 0.1 inf",
        "y\r\n1.0\r\n\r\n-2.5\r\n.1\r\nINF\r\n",
        "Results of the run\n{ 1.0f, -2.5f,  // first half\n 1e-1f, INFINITY };",
        "1.000000;\N{MINUS SIGN}2.500000;0.100000001;1.#INF00",
        repr(FLOATS),
        repr(list(FLOATS)),
        str(FLOATS.reshape(2, 2)),
        saved(FLOATS, header="y"),
        "y = [1, -2.5,\n 0.1, inf]",
        "y[2] = 0.1\ny[0] = 1\ny[3] = inf\ny[1] = -2.5",
        "c[1][0]=0.1\nc[0][0]=1\nc[1][1]=inf\nc[0][1]=-2.5",
        "thread 1: -2.5\nthread 0: 1\nthread 2: 0.1\nthread 3: inf",
        "0x1p+0 -0x1.4p+1 0x1.99999ap-4 inf",
        "0x3F800000, 0xC0200000, 0x3DCCCCCDu, 0x7F800000",
        "$3F800000 $C0200000 $3DCCCCCD $7F800000",
        "3f800000 c0200000\n3dcccccd 7f800000",
        "0x601040 <y>:\t0x3f800000\t0xc0200000\n0x601048 <y+8>:\t0x3dcccccd\t0x7f800000",
        "00 00 80 3F 00 00 20 C0 CD CC CC 3D 00 00 80 7F",
        "c02000003f800000 7f8000003dcccccd",
        "00000000: 0000 803f 0000 20c0 cdcc cc3d 0000 807f  ...?.. ....=....\n",
        "00000000  00 00 80 3f 00 00 20 c0  cd cc cc 3d 00 00 80 7f  |...?.. ....=....|\n00000010\n",
    ],
)
def test_floats(text):
    assert read_pasted(text, FLOATS, None).values.tobytes() == FLOATS.tobytes()


@pytest.mark.parametrize(
    "text",
    [
        "1,-2,255,70000",
        "1 4294967294 255u 70000L",
        "1 fffffffe ff 11170",
        "0x1 -2 0xff 70000",
        "(1) (-2) (255) (70000)",
        saved(INTEGERS),
    ],
)
def test_integers(text):
    assert read_pasted(text, INTEGERS, None).values.tolist() == INTEGERS.tolist()


def test_nans_and_long_integers():
    assert np.isnan(read_pasted("nan -nan -nan(ind) -1.#IND00", FLOATS, None).values).all()
    assert read_pasted(f"{2**64 - 1} {2**53 + 1}", np.zeros(2, np.uint64), None).values.tolist() == [
        2**64 - 1,
        2**53 + 1,
    ]


def test_what_could_be_either_radix_needs_a_word():
    text = "00000010 00000020 00000000 00000001"
    with pytest.raises(ValueError, match="00000010 could be hex or decimal"):
        read_pasted(text, INTEGERS, None)
    assert read_pasted(text, INTEGERS, "hex").values.tolist() == [16, 32, 0, 1]
    assert read_pasted(text, INTEGERS, "decimal").values.tolist() == [10, 20, 0, 1]


@pytest.mark.parametrize(
    ("text", "like", "message"),
    [
        ("", FLOATS, "no numbers"),
        ("1 2\n3 four", FLOATS, "line 2: 'four' is not a number"),
        ("1\n(2.5)\n3\n4", FLOATS, "line 2: .2.5. could be 2.5 or -2.5"),
        ("[1. 2. ... 4.]", FLOATS, "left out"),
        ("1 2 3 1e50", FLOATS, "'1e50' does not fit in float32"),
        ("1 2 3 0x100000000", INTEGERS, "does not fit"),
        ("1 2 3 4294967296", INTEGERS, "does not fit"),
        ("0000 803f 0000 20c0 cdcc cc3d 0000 807f", FLOATS, "either byte order"),
        ("1e999", FLOATS.astype(np.float64), "does not fit"),
        ("1 2 3 4.5", INTEGERS, "not a whole number"),
        ("a[0] = 1\nb[0] = 2", INTEGERS, "line 2: line 1 has the same index"),
        ("a[0] = 1\na[2] = 2", INTEGERS, "no line has the index 1"),
        ("00000000  00 00 00 00  |....|\n*\n00000010", INTEGERS, "with -v"),
    ],
)
def test_mistakes(text, like, message):
    with pytest.raises(ValueError, match=message):
        read_pasted(text, like, None)
