"""Keeps the Templates from which a packet processor repeats launches by itself."""

from fastgcn.device.dispatch import Dispatch
from fastgcn.hsa.layouts import Template
from fastgcn.loaders.model import SgprInput, Supply
from fastgcn.machine.layouts import Launch
from fastgcn.programs.report import Report, Totals

_ABSENT = SgprInput(Supply.CONSTANT, -1, 0)


class Templates:
    """The processor picks the one for a key, and is not running while it is filled."""

    def __init__(self, report: Report) -> None:
        self._report = report
        self._dispatches: dict[int, Dispatch] = {}  # by a template's address; they own what it points to

    def fill(self, address: int, dispatch: Dispatch, launch: Launch) -> None:
        template, inputs = Template.from_address(address), dispatch.program.info.initial_sgprs
        by_supply = {each.supply: each for each in inputs}
        template.argument_register = by_supply.get(Supply.ARGUMENT_POINTER, _ABSENT).first
        template.packet_register = by_supply.get(Supply.DISPATCH_POINTER, _ABSENT).first
        preload = by_supply.get(Supply.PRELOADED_ARGUMENTS, _ABSENT)
        template.preload_register, template.preload_count = preload.first, preload.count
        template.preload_offset = preload.index
        template.launch[0], template.is_ready, self._dispatches[address] = launch, 1, dispatch

    def harvest(self, address: int) -> tuple[int, int]:
        """Count its launches in the report. Gives their fuel and interpreted weight, if it still fits."""
        template = Template.from_address(address)
        if not template.launches:
            return 0, 0
        totals = Totals(
            template.launches, template.instructions, template.wavefronts, template.nanoseconds / 1e9
        )
        self._report.count(self._dispatches[address].program.info.name, totals)
        work = (template.fuel_used, template.interpreted) if template.is_ready else (0, 0)
        template.launches = template.instructions = template.wavefronts = template.nanoseconds = 0
        template.fuel_used = template.interpreted = 0
        return work

    def harvest_all(self) -> None:
        for address in list(self._dispatches):
            self.harvest(address)
