"""The kernels and variables that a file holds for one target."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from fastgcn.isa.targets import Target
from fastgcn.loaders.model import CodeObject, KernelInfo, Symbol
from fastgcn.loaders.names import Names


@dataclass(frozen=True)
class Member:
    """A code object that is parsed only when one of its names is asked for."""

    kernel_names: Sequence[str]
    variable_names: Sequence[str]
    load: Callable[[], CodeObject]

    @cached_property
    def code(self) -> CodeObject:
        return self.load()

    @classmethod
    def of(cls, code: CodeObject) -> "Member":
        return cls(list(code.kernels), list(code.variables), lambda: code)


class Container:
    """One or many code objects. Each is loaded once, so its kernels and variables share one `CodeObject`.

    `kernel` and `variable` take a symbol's name or, where that is unique, its demangled name with or
    without the parameter list. They raise KeyError with a message for any other name.
    """

    def __init__(self, target: Target, members: Iterable[Member]) -> None:
        self.target = target
        self._kernels: dict[str, Member] = {}
        self._variables: dict[str, Member] = {}
        for member in members:
            # A template instantiated in several translation units is the same kernel in each.
            for name in member.kernel_names:
                self._kernels.setdefault(name, member)
            for name in member.variable_names:
                self._variables.setdefault(name, member)
        self.kernel_names = Names("kernel", self._kernels)
        self.variable_names = Names("variable", self._variables)

    def kernel(self, name: str) -> tuple[CodeObject, KernelInfo]:
        symbol = self.kernel_names.resolve(name)
        code = self._kernels[symbol].code
        return code, code.kernels[symbol]

    def variable(self, name: str) -> tuple[CodeObject, Symbol]:
        symbol = self.variable_names.resolve(name)
        code = self._variables[symbol].code
        return code, code.variables[symbol]
