"""What is measured of one workload. Times are in seconds."""

from dataclasses import dataclass, field

JOB_POINTS = (1, 8, 64)  # the numbers of runs after which a whole job is compared

JobTimes = dict[int, float]  # from the start of the imports, by number of runs


@dataclass
class SecondJob:
    first_run: float
    later_runs: float  # their median
    warm: float
    used_numba: bool


@dataclass
class Scaling:
    one_thread: float
    all_threads: float
    plain_speed_up: float  # of a `prange` loop that is as long on one thread


@dataclass
class Timings:
    # By runtime:
    native: dict[str, float] = field(default_factory=dict)
    native_job: dict[str, JobTimes] = field(default_factory=dict)
    # By target:
    jit: dict[str, float] = field(default_factory=dict)
    interpreter: dict[str, float] = field(default_factory=dict)
    compiling: dict[str, float] = field(default_factory=dict)
    wave_instructions: dict[str, int] = field(default_factory=dict)
    first_job: dict[str, JobTimes] = field(default_factory=dict)
    second_job: dict[str, SecondJob] = field(default_factory=dict)
    checked: dict[str, dict[str, float]] = field(default_factory=dict)  # and by `check`, "" for none
    scaling: dict[str, Scaling] = field(default_factory=dict)

    def best_native_job(self, runs: int) -> float | None:
        return min((times[runs] for times in self.native_job.values() if runs in times), default=None)
