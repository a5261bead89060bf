"""Makes findings of the accesses past an allocation's end that a launch was let off with."""

from fastgcn.device import faults
from fastgcn.device.completion import Completion
from fastgcn.device.geometry import unflattened
from fastgcn.device.result import Finding
from fastgcn.machine.layouts import Overrun
from fastgcn.native.code_loader import TRANSLATION
from fastgcn.tools.checks.identity import finding_id, location_of
from fastgcn.tools.checks.layouts import Rule


def overruns_of(run: Completion) -> list[Finding]:
    """Takes from a launch that has ended the instructions that overran for the first time."""
    findings, address = [], run.launch.newest_overrun
    run.launch.newest_overrun = 0
    while address:
        record = Overrun.from_address(address)
        with TRANSLATION:
            findings.append(_finding(run, record))
        address = record.older
    return sorted(findings, key=lambda finding: finding.address)


def _finding(run: Completion, record: Overrun) -> Finding:
    program, access = run.dispatch.program, faults.Attempt.of(record.access)
    locations, first = (location_of(program, "at", record.instruction),), record.address - record.start
    return Finding(
        kind="bounds",
        rule=Rule.PAGE_OVERRUN.label,
        id=finding_id(program, Rule.PAGE_OVERRUN, locations),
        summary=(
            f"{access} byte {first:,} goes past the end of the {record.end - record.start:,} bytes allocated "
            f"at {record.start:#x}; a GPU allows that only up to the end of the page"
        ),
        locations=locations,
        workgroup=unflattened(record.group, run.dispatch.geometry.group_count),
        wavefront=record.wave,
        lane=None if access.is_scalar else record.lane,
        count=1,
        mend="allocate more, or check the index",
    )
