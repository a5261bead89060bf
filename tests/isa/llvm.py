"""LLVM 19's assembler and disassembler, as oracles."""

import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

_PADDING = bytes.fromhex("00000080")  # s_add_u32 s0, s0, s0
_SLOT = 12


def _run(tool, *arguments, text=None):
    if not shutil.which(tool):
        pytest.skip(f"{tool} is not installed")
    return subprocess.run([tool, *arguments], input=text, text=True, capture_output=True, check=False)


def _mc(target, text, *arguments):
    return _run("llvm-mc-19", "-triple=amdgcn-amd-amdhsa", f"-mcpu={target}", *arguments, text=text)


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
    result = _run("llvm-objdump-19", "-dz", f"--mcpu={target}", path)
    assert result.returncode == 0, result.stderr[-2000:]
    for line in result.stdout.splitlines():
        text, _, comment = line.partition("// ")
        if line.startswith("\t") and (match := re.match(r"([0-9A-F]+):((?: [0-9A-F]{8})+)", comment)):
            code = b"".join(bytes.fromhex(word)[::-1] for word in match[2].split())
            yield int(match[1], 16), code, text.strip()


def _crashes_llvm(code):
    """An SDWA word with a reserved selector does."""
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
