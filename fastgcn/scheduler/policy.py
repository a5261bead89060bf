"""When compiling pays. Times are seconds of one core."""

from collections.abc import Iterable, Mapping

from fastgcn.scheduler.units import Unit

_START_COMPILER = 0.2
_COMPILE_REGION, _COMPILE_NODE = 0.005, 0.00015
# A kernel is expected to run as long again as it has, once for every so many launches, up to a limit.
_LAUNCHES_PER_REPEAT, _MAX_REPEATS = 4, 8
_REPEATED_JOBS = 2  # a job that has been run again is expected to go on for this many times as long
_MAX_PROCESSES = 8
_PACES = (0.5e-9, 4e-9)  # limits, since the clock also sees page faults and other programs


def _estimate(unit: Unit) -> float:
    return _COMPILE_REGION + _COMPILE_NODE * unit.size


class Policy:
    """For one kernel, whose launches and compiles correct its estimates."""

    def __init__(self) -> None:
        self.launches = 0  # of those that interpreted enough for a review
        self.pace = 1e-9  # for a unit of the interpreter's weight
        self._estimated = self._measured = 0.05  # so that one small region counts for little

    def note_interpreting(self, weight: int, seconds: float) -> None:
        self.pace = min(max(seconds / weight, _PACES[0]), _PACES[1])

    def note_compiling(self, unit: Unit, seconds: float) -> None:
        self._estimated += _estimate(unit)
        self._measured += seconds

    def cost(self, unit: Unit) -> float:
        return _estimate(unit) * len(unit.next_versions()) * self._measured / self._estimated

    def worth_compiling(
        self, units: Iterable[Unit], ahead: Mapping[Unit, float], is_started: bool
    ) -> list[Unit]:
        """Those that are expected to be interpreted for longer than they take to compile, the best first.

        That is what lies `ahead` in this launch, or as long again as they have been, or more if it repeats.
        """
        repeats = min(max(self.launches / _LAUNCHES_PER_REPEAT, 1), _MAX_REPEATS)
        stakes = {unit: max(repeats * unit.total_heat(), ahead.get(unit, 0.0)) for unit in units}
        return self._paying(stakes, 0.0 if is_started else _START_COMPILER)

    def worth_waiting_for(self, units: Iterable[Unit], threads: int) -> list[Unit]:
        """After earlier jobs, which were each too short to finish compiling them. All threads would wait."""
        return self._paying(
            {unit: _REPEATED_JOBS * unit.total_heat() / threads for unit in units}, _START_COMPILER
        )

    def _paying(self, stakes: Mapping[Unit, float], start: float) -> list[Unit]:
        paying = [unit for unit, stake in stakes.items() if stake > self.cost(unit)]
        if sum(stakes[unit] - self.cost(unit) for unit in paying) <= start:
            return []
        return sorted(paying, key=lambda unit: self.cost(unit) / stakes[unit])

    def processes_for(self, units: Iterable[Unit], threads: int) -> int:
        """Each gets more work than its start costs, and they take at most half of the launch's own cores."""
        return max(1, min(int(sum(map(self.cost, units)) / _START_COMPILER), threads // 2, _MAX_PROCESSES))
