"""Has `llc` pad sequences of instructions, and asks the hazard check about the same machine code."""

import re
import subprocess
from itertools import groupby
from typing import NamedTuple

from fastgcn.isa import disassemble
from fastgcn.loaders.blob import Blob
from fastgcn.loaders.elf import Elf
from fastgcn.tools.checks.hazard.operands import Allocation, Hazard, Issued
from fastgcn.tools.checks.hazard.search import Shortfall, search_within

_SEPARATOR = ["S_SLEEP 0", *["S_NOP 7"] * 3, "S_SLEEP 0"]


class Verdict(NamedTuple):
    """The wait states before the last of some instructions."""

    run: list[Issued]
    llvm: int
    ours: int
    """With `strict`."""

    def __str__(self):
        return f"LLVM {self.llvm}, ours {self.ours}: {'; '.join(str(each.instruction) for each in self.run)}"


def version_of(llc):
    return int(re.search(r"LLVM version (\d+)", subprocess.check_output([llc, "--version"], text=True))[1])


def _padded(llc, target, xnack, sequences):
    lines = [line for sequence in sequences for line in (*sequence, *_SEPARATOR)]
    text = "---\nname: pairs\nbody: |\n  bb.0:\n" + "".join(f"    {line}\n" for line in lines)
    options = [f"-mcpu={target}", "-x=mir", "-start-before=post-RA-hazard-rec", "-filetype=obj", "-o=-"]
    options += [f"-mattr={'-+'[xnack]}xnack"] * target.has("xnack")
    done = subprocess.run(
        [llc, "-mtriple=amdgcn--", *options], input=text.encode(), capture_output=True, check=False
    )
    assert not done.returncode, done.stderr.decode()[:3000]
    file = Elf(Blob.of(done.stdout))
    return disassemble(file.contents(file.section(".text")).read(), target.name)


def _states(shortfall):
    """Of the errata, only a clause is mended by padding."""
    return (
        shortfall.missing
        if isinstance(shortfall.hazard, Hazard)
        else int(shortfall.hazard.targets == "xnack")
    )


def verdicts(llc, target, xnack, sequences):
    shape = Allocation(
        target, sgprs=112, vgprs=256, accum_offset=256, entry=-1, xnack=xnack, is_compiled=True
    )
    issued = (Issued(each, shape) for each in _padded(llc, target, xnack, sequences))
    pieces = [
        list(group) for is_mark, group in groupby(issued, lambda each: each.name == "s_sleep") if not is_mark
    ]
    assert len(pieces) >= 2 * len(sequences)
    for *run, last in pieces[: 2 * len(sequences) : 2]:
        padding = 0
        while run[-1].name == "s_nop":
            padding += run.pop().states
        run.append(last)
        found = [
            each for each in search_within(run) if isinstance(each, Shortfall) and each.second == last.address
        ]
        yield Verdict(run, padding, max(map(_states, found), default=0))
