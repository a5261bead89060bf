"""Runs the tables in `lanes/`, whose values come from hardware, the manuals or a definition.

Blank lines separate the tables, and `#` starts a comment. A table has an instruction, a heading of
registers, and a row of hexadecimal values for each lane; for a lane mask, the value is that lane's bit.
The other lanes are off. It runs, respelled, on each target that has the operation. Before the instruction,
`on TARGETS` narrows that and `mode HEX` sets MODE.
"""

import re
from pathlib import Path

from fastgcn.isa import opcodes, target_named
from tests.semantics.harness import TARGETS, Case, Round, family
from tests.semantics.state import LANES
from tests.semantics.valu.wavefront import mask_of


def tables():
    for path in sorted(Path(__file__).with_name("lanes").glob("*.lanes")):
        for block in re.sub("#.*", "", path.read_text()).split("\n\n"):
            if block.strip():
                yield [line.strip() for line in block.strip().splitlines()]


def parsed(lines):
    options = dict(line.split(maxsplit=1) for line in lines if line.startswith(("on ", "mode ")))
    code, *rows = lines[len(options) :]
    return options, re.sub("_(e64|sdwa)$", "", code.split()[0]), code, rows


def registers(lines):
    names, *rows = (line.split() for line in lines)
    columns = zip(*([int(cell, 16) for cell in row] for row in rows), strict=True)
    return {
        name: [*column, *[None] * (LANES - len(rows))] if re.match(r"v[\d\[]", name) else mask_of(column)
        for name, column in zip(names, columns, strict=True)
    }


@family()
def test_tables(target):
    spellings = {each.operation: each.mnemonic for each in opcodes(target)} | {".long": ".long"}
    for lines in tables():
        options, operation, code, rows = parsed(lines)
        if operation in spellings and target.name in options.get("on", target.name):
            before, after = zip(*(row.split("->") for row in rows), strict=True)
            inputs = registers(before) | {"exec": 2 ** (len(rows) - 1) - 1}
            yield Case(
                code.replace(operation, spellings[operation]),
                [Round(inputs, registers(after))],
                setup={"mode": int(options.get("mode", "3f0"), 16)},
                jit=True,
            )


def test_every_table_names_a_real_operation():
    known = {each.operation for name in TARGETS for each in opcodes(target_named(name))} | {".long"}
    assert {parsed(lines)[1] for lines in tables()} <= known
