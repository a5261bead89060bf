"""Runs assembly whose lines say which findings they should get.

    v_mov_b32 v2, v1  ; early-read: vmcnt(0)

That line must be the place of a finding of that rule, whose message holds the text after the colon. No other
finding may come. s[0:3] describes a buffer of 4,096 dwords, s[4:5] points to the arguments, s6 is the
workgroup, and v0 is four times the work-item. `9f` is a way out.
"""

import re

import numpy as np
import pytest

from tests.semantics.harness import load

GCN = ("gfx600", "gfx700", "gfx803", "gfx900")
_MARK = re.compile(r"; ([a-z-]+)(?:: ([^;]+))?")
_SETUP = {
    "user_sgprs": ["descriptor:0", "argument_pointer"],
    "group_ids": 1,
    "work_item_ids": 1,
    "vgprs": 64,
    "lds_bytes": 1024,
}


def kernel_of(code, target, **setup):
    return load(f"v_lshlrev_b32 v0, 2, v0\n{code}\ns_endpgm\n9: s_endpgm\n", target, **_SETUP | setup)


def launch(kernel, groups=1, waves=1, check="all", dwords=4096, **options):
    return kernel[groups, 64 * waves](np.zeros(dwords, np.uint32), check=check, timeout=20, **options)


def expect(code, target="gfx900", setup=None, **options):
    findings = launch(kernel_of(code, target, **setup or {}), **options).findings
    report = "\n".join(map(str, findings))
    marks = {
        (number, mark[1]): (mark[2] or "").strip()
        for number, line in enumerate(code.splitlines(), 2)
        for mark in _MARK.finditer(line)
    }
    found = [(int(each.locations[0].source.rpartition(":")[2]), each.rule) for each in findings]
    assert sorted(found) == sorted(marks), report
    for place, finding in zip(found, findings, strict=True):
        assert marks[place] in finding.message, report
    return findings


def expect_in_any_order(code, target, **options):
    """Of wavefronts and workgroups, which also leaves the findings' names as they are."""
    seeds = [None] if options.get("engine") == "jit" else [None, 1, 2, 3]
    names = {tuple(each.id for each in expect(code, target, seed=seed, **options)) for seed in seeds}
    assert len(names) == 1


def use(register):
    """A load whose value is discarded races with nothing. This keeps it, in the upper half of LDS."""
    return f"s_waitcnt 0\ns_mov_b32 m0, -1\nds_write_b32 v0, {register} offset:512"


def table(**cases):
    """Parametrises over `name=(targets, code)` or `name=(targets, code, options)`.

    A case's last target is tried with the JIT too: for some of the cases, or with --sweep for all.
    """
    rows = []
    for number, (name, (targets, code, *options)) in enumerate(cases.items()):
        for target in [targets] if isinstance(targets, str) else targets:
            rows.append(pytest.param(target, code, dict(*options), id=f"{name}-{target}"))
        marks = [pytest.mark.sweep] if number % 4 else []
        compiled = dict(*options, engine="jit")
        rows.append(pytest.param(target, code, compiled, id=f"{name}-{target}-jit", marks=marks))
    return pytest.mark.parametrize(("target", "code", "options"), rows)
