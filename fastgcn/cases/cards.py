"""What the recorder needs of a real device, whichever API reaches it."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple, Protocol

from fastgcn.cases.model import Buffers, Case
from fastgcn.errors import LoadError


class Unrecordable(LoadError):
    """The case is sound, but this API cannot run it on this device."""

    @classmethod
    def of(cls, case: Case, reason: str) -> "Unrecordable":
        return cls(f"{case.path} cannot be recorded: {reason}")


class Run(Protocol):
    """A case's kernels, made ready for one device."""

    paths: list[Path]  # for each launch, the file that its code is from

    def __call__(self, inputs: Buffers) -> Buffers:
        """The outputs of one run on new copies of the inputs."""


class Card(NamedTuple):
    name: str
    label: str  # with its platform's name
    driver: str
    platform: str
    is_gpu: bool
    is_amd_gpu: bool
    prepare: Callable[[Case, bool], Run]  # given whether to build the source in any case
