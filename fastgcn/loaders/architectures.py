"""Which of a file's targets the user's `arch` means."""

from collections.abc import Collection, Iterable

from fastgcn.errors import LoadError
from fastgcn.isa.targets import TARGETS, Target, target_named

# Code for a generic target runs on any of its processors; the first is the default.
_GENERIC = {
    "gfx9-generic": (0x51, ("gfx900", "gfx902", "gfx904", "gfx906", "gfx909", "gfx90c")),
    "gfx9-4-generic": (0x5F, ("gfx942", "gfx940", "gfx941", "gfx950")),
}
# Processors that are not emulated, by ELF machine, so that their code is refused by name.
_OTHERS = {
    **{0x33: "gfx1010", 0x34: "gfx1011", 0x35: "gfx1012", 0x42: "gfx1013", 0x36: "gfx1030"},
    **{0x37: "gfx1031", 0x38: "gfx1032", 0x39: "gfx1033", 0x3E: "gfx1034", 0x3D: "gfx1035", 0x45: "gfx1036"},
    **{0x41: "gfx1100", 0x46: "gfx1101", 0x47: "gfx1102", 0x44: "gfx1103", 0x43: "gfx1150", 0x4A: "gfx1151"},
    **{0x55: "gfx1152", 0x58: "gfx1153", 0x48: "gfx1200", 0x4E: "gfx1201"},
}
_BY_MACHINE = (
    _OTHERS
    | {machine: name for name, (machine, _) in _GENERIC.items()}
    | {target.machine: name for name, target in TARGETS.items()}
)
# Code object v2 gave processors with XNACK on a number of their own.
_V2_XNACK_PROCESSORS = {"gfx901": "gfx900", "gfx903": "gfx902", "gfx905": "gfx904", "gfx907": "gfx906"}


class SeveralTargets(LoadError):
    targets: list[str]


class OtherTarget(LoadError):
    """The file has no code for the target that was asked for."""


def processor_of_version(major: int, minor: int, stepping: int) -> str:
    name = f"gfx{major}{minor}{stepping:x}"
    return _V2_XNACK_PROCESSORS.get(name, name)


def processor_of_machine(machine: int) -> str:
    """For the low byte of an ELF file's `e_flags`."""
    return _BY_MACHINE.get(machine, f"AMDGPU machine {machine:#x}")


def _runs_on(identifier: str) -> tuple[str, ...]:
    processor = identifier.split(":")[0]
    return _GENERIC[processor][1] if processor in _GENERIC else (processor,)


def is_emulated(identifier: str) -> bool:
    return _runs_on(identifier)[0] in TARGETS


def settings_of(identifier: str) -> list[str]:
    """Such as ["xnack-"] for "gfx90a:xnack-"."""
    return identifier.strip().lower().split(":")[1:]


def chosen_target(offered: Iterable[str], arch: str | None) -> Target:
    """The target to run, given target ids such as "gfx90a:xnack+"."""
    identifiers = sorted(set(offered))
    listed = ", ".join(identifiers)
    if arch is None:
        processors = {_runs_on(identifier)[0] for identifier in identifiers}
        if len(processors) > 1:
            error = SeveralTargets(f"it has code for several targets; choose one with arch: {listed}")
            error.targets = identifiers
            raise error
        if not processors <= TARGETS.keys():
            raise LoadError(f"the code is for {listed}, which is none of {', '.join(TARGETS)}")
        return TARGETS[processors.pop()]
    if best_match(identifiers, arch) is None:
        raise OtherTarget(f"the code is for {listed}, not for {arch}")
    return target_named(arch)


def chosen_id(offered: Collection[str], arch: str | None) -> str:
    """The id of `chosen_target`, with the settings of both the code and `arch`. They must agree."""
    name = chosen_target(offered, arch).name
    settings = {*settings_of(best_match(offered, arch or name) or ""), *settings_of(arch or "")}
    return ":".join([name, *sorted(settings)])


def best_match(identifiers: Iterable[str], arch: str) -> str | None:
    """Prefers the exact processor to a generic one and, where `arch` leaves it open, xnack off."""
    name = target_named(arch).name
    refused = {setting[:-1] + ("-" if setting.endswith("+") else "+") for setting in settings_of(arch)}
    fitting = [
        identifier
        for identifier in identifiers
        if name in _runs_on(identifier) and refused.isdisjoint(settings_of(identifier))
    ]
    return min(fitting, key=lambda each: ("generic" in each, "xnack+" in each, each), default=None)
