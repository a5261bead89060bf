"""Which of a file's targets the user's `arch` means."""

from collections.abc import Iterable

from fastgcn.errors import LoadError
from fastgcn.isa.targets import TARGETS, Target, target_named, target_of_machine

# Code for a generic target runs on any of its processors; the first is the default.
_GENERIC = {
    "gfx9-generic": (0x51, ("gfx900", "gfx902", "gfx904", "gfx906", "gfx909", "gfx90c")),
    "gfx9-4-generic": (0x5F, ("gfx942", "gfx940", "gfx941")),
}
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
    generic = (name for name, (number, _) in _GENERIC.items() if number == machine)
    return next(generic, None) or target_of_machine(machine).name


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
