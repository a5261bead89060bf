"""With `tg_split`, each wavefront may have an L1 cache of its own. What clang builds for that is right."""

import re
from pathlib import Path

import pytest

import fastgcn
from tests.tools.checks.mutation import fences
from tests.tools.checks.mutation.mutants import NOP, code_of
from tests.workloads.test_builds import choose

SOURCE = Path(__file__).with_name("tg_split.cl")
pytestmark = pytest.mark.parametrize("target", ["gfx90a", "gfx942"])


@pytest.fixture(autouse=True)
def _compiler(monkeypatch):
    choose("default", monkeypatch)


def rules(file, name):
    return {each.rule for each in fences.launch(fastgcn.load(file)[name], check="race").findings}


def test_fences_between_workgroups_are_enough(target):
    """But LLVM 19 drops the wait after a write-back if nothing else is in flight, which is a fault."""
    file = fences.built(target, "-mtgsplit")
    for name in (module := fastgcn.load(file)):
        listing = "\n".join(map(str, module[name].instructions()))
        lacks_wait = re.search(r"buffer_wbl2 sc1\n(?!s_waitcnt vmcnt\(0\))", listing)
        assert rules(file, name) <= ({"missing-write-back"} if lacks_wait else set()), name


@pytest.mark.parametrize("name", ["by_barrier", "by_flag"])
def test_a_workgroup_needs_its_own_fences(target, name):
    file = fences.built(target, "-mtgsplit", source=SOURCE)
    instructions, code, rebuilt = code_of(fastgcn.load(file)[name], file)

    def without(removed):
        changed = bytearray(code)
        for each in removed:
            at = each.address - instructions[0].address
            changed[at : at + each.size] = NOP * (each.size // 4)
        return rules(rebuilt(changed), name)

    def starting(*texts):
        return [each for each in instructions if str(each).startswith(texts)]

    assert rules(file, name) == set()
    assert without(starting("buffer_wbinvl1", "buffer_inv")) == {"stale-read"}
    assert without(starting("s_waitcnt vmcnt(0)")[:1]) == {"unfinished-access"}


def test_its_polls_must_go_past_the_cache(target):
    file = fences.built(target, "-mtgsplit", source=SOURCE)
    polls = [each for each in fences.fence_mutants_of(file, "by_flag") if "_load_" in each.change]
    assert [rules(each.file, "by_flag") for each in polls] == [{"narrow-scope"}]
