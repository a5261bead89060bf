"""A loaded file: its kernels and variables."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np

from fastgcn import loaders
from fastgcn.api.kernel import Kernel, run_init_kernels
from fastgcn.device.image import Image
from fastgcn.isa import Target
from fastgcn.loaders.model import CodeObject
from fastgcn.loaders.names import Names
from fastgcn.native.code_loader import TRANSLATION

T = TypeVar("T")


class _ByName(Mapping[str, T]):
    """Makes each value when it is first asked for, since a library may hold thousands."""

    def __init__(self, names: Names, make: Callable[[str], T]) -> None:
        self._names, self._make = names, make
        self._made: dict[str, T] = {}

    def __getitem__(self, name: str) -> T:
        if name not in self._made:
            with TRANSLATION:
                symbol = self._names.resolve(name)
                if symbol not in self._made:
                    self._made[symbol] = self._make(symbol)
                self._made[name] = self._made[symbol]
        return self._made[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def __repr__(self) -> str:
        return f"<{', '.join(self)}>"


class _Images:
    """Keeps one Image for each code object, so that its kernels and variables share their memory."""

    def __init__(self, container: loaders.Container, base: int | None) -> None:
        self._container, self._base = container, base
        self._images: dict[CodeObject, Image] = {}

    def _image(self, code: CodeObject) -> Image:
        if code not in self._images:
            self._images[code] = Image(code, self._base)
        return self._images[code]

    def kernel(self, name: str) -> Kernel:
        code, info = self._container.kernel(name)
        return Kernel(self._image(code), code.with_types(info))

    def variable(self, name: str) -> tuple[Image, np.ndarray]:
        code, symbol = self._container.variable(name)
        image = self._image(code)
        return image, image.memory[symbol.offset : symbol.offset + symbol.size]


class _Variables(Mapping[str, np.ndarray]):
    """Each is given only after its code object's constructors have run."""

    def __init__(self, places: _ByName[tuple[Image, np.ndarray]]) -> None:
        self._places = places

    def __getitem__(self, name: str) -> np.ndarray:
        image, memory = self._places[name]
        run_init_kernels(image)
        return memory

    def __iter__(self) -> Iterator[str]:
        return iter(self._places)

    def __len__(self) -> int:
        return len(self._places)

    def __repr__(self) -> str:
        return repr(self._places)


class Module:
    """Comes from `load`. C++ names answer mangled, and demangled where that is unique."""

    def __init__(self, container: loaders.Container, base: int | None = None) -> None:
        images = _Images(container, base)
        self.target: Target = container.target
        self.kernels: Mapping[str, Kernel] = _ByName(container.kernel_names, images.kernel)
        self.variables: Mapping[str, np.ndarray] = _Variables(
            _ByName(container.variable_names, images.variable)
        )
        """The bytes of each `__device__` or `__constant__` variable, to read and write in place."""

    def __getitem__(self, name: str) -> Kernel:
        return self.kernels[name]

    def __contains__(self, name: str) -> bool:
        return name in self.kernels

    def __iter__(self) -> Iterator[str]:
        return iter(self.kernels)

    def __repr__(self) -> str:
        return f"<Module for {self.target}>"


def load(
    source: str | os.PathLike[str] | bytes,
    arch: str | None = None,
    options: Sequence[str] | str = (),
    **setup: Any,
) -> Module:
    """Load a code object, a library or source text.

    `arch` picks from a fat binary or is the target for source, and `options` go to the compiler. The
    other keywords give raw machine code its launch set-up; docs/formats.md lists them.
    """
    return Module(loaders.read(source, arch, options, **setup))
