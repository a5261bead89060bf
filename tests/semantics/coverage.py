"""Which operations run, and which have cases. `python -m tests.semantics.coverage` writes the page."""

import importlib
from collections import Counter, defaultdict
from functools import cache
from pathlib import Path

from fastgcn.isa import Format, opcodes, target_named
from fastgcn.semantics.lift import why_unsupported
from tests.semantics.harness import CDNA
from tests.semantics.harness import TARGETS as GCN

TARGETS = (*GCN, *sorted(CDNA))
ROOT = Path(__file__).parents[2]
PAGE = ROOT / "docs" / "coverage.md"
RUNS, REFUSED, NO_CASE = "runs", "refused", "no case"

INTRODUCTION = f"""\
# Instruction coverage

`python -m tests.semantics.coverage` generates this page from the opcode tables and the cases in
`tests/semantics/`; a test fails when it is out of date. Each target stands for its generation.

| Mark | Meaning |
|---|---|
| {RUNS} | It is emulated, and has cases whose expected values come from outside fastgcn |
| {REFUSED} | It decodes, and a case shows that executing it raises `UnsupportedInstruction` |
| {NO_CASE} | No case in `tests/semantics/` declares it |
| blank | The target has no such opcode |

`pytest tests/semantics` runs every case on the interpreter, and each operation at least once on the JIT.
`pytest tests/semantics --full-jit` runs every case on both.
"""


@cache
def _tests():
    paths = sorted(Path(__file__).parent.rglob("test_*.py"))
    modules = [
        importlib.import_module(".".join(path.relative_to(ROOT).with_suffix("").parts)) for path in paths
    ]
    members = (each for module in modules for name, each in vars(module).items() if name.startswith("test_"))
    return [each for each in members if hasattr(each, "covered")]


@cache
def declared(name):
    """The operations that some test claims on the target."""
    return {operation for test in _tests() for operation in test.covered(name)}


def mark(opcode, name):
    if opcode.operation not in declared(name):
        return NO_CASE
    return REFUSED if why_unsupported(opcode) else RUNS


def _table(heading, rows):
    lines = [[heading, *TARGETS], ["---"] * (1 + len(TARGETS)), *rows]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def _cell(counts):
    return ", ".join(
        f"{counts[each]} {each}".replace(f" {RUNS}", "") for each in (RUNS, REFUSED, NO_CASE) if counts[each]
    )


def page():
    cells = defaultdict(dict)
    formats = {}
    counts = defaultdict(Counter)
    for name in TARGETS:
        for opcode in opcodes(target_named(name)):
            spelling = f" as `{opcode.mnemonic}`" if opcode.mnemonic != opcode.operation else ""
            cells[opcode.operation][name] = mark(opcode, name) + spelling
            formats[opcode.operation] = opcode.format
            for group in (opcode.format, "All"):
                counts[group, name][mark(opcode, name)] += 1
    present = [each for each in Format if any(counts[each, name] for name in TARGETS)]
    totals = [[group, *(_cell(counts[group, name]) for name in TARGETS)] for group in [*present, "All"]]
    sections = [
        INTRODUCTION,
        "## Totals\n\nA plain number counts opcodes that run.\n",
        _table("Encoding", totals),
    ]
    sections.append(
        "## Operations\n\nEach is listed under its newest encoding, by gfx9's name where it has one.\n"
    )
    for format_ in present:
        operations = sorted(operation for operation, its in formats.items() if its is format_)
        rows = [[f"`{each}`", *(cells[each].get(name, "") for name in TARGETS)] for each in operations]
        sections += [f"### {format_}\n", _table("Operation", rows)] if rows else []
    return "\n".join(sections)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
