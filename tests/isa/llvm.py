"""LLVM's assembler and disassembler, as oracles: version 19's, or for gfx950, which that lacks, 22's."""

import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

_PADDING = bytes.fromhex("00000080")  # s_add_u32 s0, s0, s0
_SLOT = 12


def _run(tool, target, *arguments, text=None):
    tool = f"{tool}-{22 if str(target) == 'gfx950' else 19}"
    if not shutil.which(tool):
        pytest.skip(f"{tool} is not installed")
    command = [tool, f"--mcpu={target}", *arguments]
    return subprocess.run(command, input=text, text=True, capture_output=True, check=False)


def _mc(target, text, *arguments):
    return _run("llvm-mc", target, "-triple=amdgcn-amd-amdhsa", *arguments, text=text)


def assemble(lines, target):
    """For each line its bytes, or else LLVM's complaint as a string."""
    result = _mc(target, "".join(f"{line}\n" for line in lines), "-show-encoding")
    errors = dict(re.findall(r"^<stdin>:(\d+):\d+: error: (.*)", result.stderr, re.MULTILINE))
    encodings = re.findall(r"encoding: \[(.*)\]", result.stdout)
    assert len(errors) + len(encodings) == len(lines), result.stderr[-2000:]
    codes = (bytes.fromhex(encoding.replace("0x", "").replace(",", "")) for encoding in encodings)
    return [errors.get(str(number)) or next(codes) for number in range(1, len(lines) + 1)]


def machine_number(target):
    """The low byte of `e_flags` in an object file for the target."""
    with tempfile.TemporaryDirectory() as folder:
        elf = Path(folder, "empty.o")
        _mc(target, "", "-filetype=obj", "-o", elf).check_returncode()
        return elf.read_bytes()[48]


def listing(path, target):
    """The address, bytes and text of each instruction that llvm-objdump finds in a file."""
    result = _run("llvm-objdump", target, "-dz", path)
    assert result.returncode == 0, result.stderr[-2000:]
    for line in result.stdout.splitlines():
        text, _, comment = line.partition("// ")
        if line.startswith("\t") and (match := re.match(r"([0-9A-F]+):((?: [0-9A-F]{8})+)", comment)):
            code = b"".join(bytes.fromhex(word)[::-1] for word in match[2].split())
            yield int(match[1], 16), code, text.strip()


def _crashes_llvm(code):
    """An SDWA word with a reserved selector does, and an f8f6f4 product whose A or B is misplaced."""
    if code[2:4] in (b"\xad\xd3", b"\xae\xd3"):
        a, b = (int.from_bytes(code[4:], "little") >> at & 0x1FF for at in (0, 9))
        return not (256 <= a <= 504 and 256 <= b <= 504 and a % 2 == b % 2 == 0)
    if len(code) < 8 or code[0] != 0xF9 or code[1] & 1 or code[3] & 0x80:
        return False
    has_no_dst_sel = code[3] >> 1 == 0x3E and code[5] & 0x80
    return 7 in (code[6] & 7, code[7] & 7) or (
        not has_no_dst_sel and (code[5] & 7 == 7 or code[5] >> 3 & 3 == 3)
    )


def disassemble(codes, target):
    """For each piece of code, of at most eight bytes, its first instruction's text, or None."""
    codes = [b"\xff" * 4 if _crashes_llvm(code) else code for code in codes]
    # A slot's padding absorbs whatever the disassembler makes of an invalid word's second half.
    blob = b"".join(code + _PADDING * ((_SLOT - len(code)) // 4) for code in codes)
    with tempfile.TemporaryDirectory() as folder:
        raw, elf = Path(folder, "code.bin"), Path(folder, "code.o")
        raw.write_bytes(blob)
        _mc(target, f'.incbin "{raw}"\n', "-filetype=obj", "-o", elf).check_returncode()
        texts = {address: text for address, _, text in listing(elf, target)}
    found = (texts[_SLOT * index] for index in range(len(codes)))
    return [None if text.startswith(".long") else text for text in found]
