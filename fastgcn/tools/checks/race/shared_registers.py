"""Pairs take turns at the shared registers, so the fault is a write between a read and a write."""

from fastgcn.machine.memory import Space
from fastgcn.native.compiler import native
from fastgcn.native.references import Elements, viewer
from fastgcn.tools.checks.layouts import CheckState, Rule
from fastgcn.tools.checks.log import report
from fastgcn.tools.checks.race.stamps import author_of, name_of, site_of
from fastgcn.tools.checks.race.visibility import missing_order
from fastgcn.tools.checks.race_layouts import SEEN, WRITES, SharedRegister

as_registers = viewer(Elements(SharedRegister))


@native
def check_shared_register(state: CheckState, location: int, lane: int) -> None:
    """Here SEEN marks a read that a write has followed."""
    race = state.race
    register = as_registers(race.windows[Space.SHARED_REGISTERS].heads)[location >> 2]
    if author_of(race, register.other_read) == race.me:
        register.read, register.other_read = register.other_read, register.read
    is_own = author_of(race, register.read) == race.me
    if not race.stamp & WRITES:
        register.other_read = register.other_read if is_own else register.read
        register.read = race.stamp
        return
    if is_own and register.read & SEEN and missing_order(state, register.write):
        other_at, other = site_of(race, register.write).at, name_of(race, author_of(race, register.write))
        report(state, Rule.LOST_UPDATE, other_at, other, lane, location, 0)
    register.read = 0 if is_own or not register.read else register.read | SEEN
    register.other_read |= SEEN if register.other_read else 0
    register.write = race.stamp
