"""Stands for the driver until Triton chooses it."""

from typing import Any

from triton.backends.driver import DriverBase

from fastgcn.triton import is_asked_for


class LazyDriver(DriverBase):
    is_active = staticmethod(is_asked_for)

    def __new__(cls) -> Any:
        from fastgcn.triton.driver import Driver
        from fastgcn.triton.session import current

        return Driver(current().device)


LazyDriver.__abstractmethods__ = frozenset()  # whichever this release has, since it is never made
