"""The kernels and variables that a file holds for one target."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple, TypeVar

from fastgcn.errors import LoadError
from fastgcn.isa.targets import Target
from fastgcn.loaders.lazy import lazy_property
from fastgcn.loaders.model import CodeObject, KernelInfo, Symbol
from fastgcn.loaders.names import Names

T = TypeVar("T")


class Contents(NamedTuple):
    kernels: Sequence[str]
    variables: Sequence[str]


def listed(kernels: Iterable[str]) -> list[str]:
    """Without those that LLVM adds to call constructors and destructors."""
    return [name for name in kernels if name not in ("amdgcn.device.init", "amdgcn.device.fini")]


class Member:
    """A code object that is listed, and parsed, only when that is needed."""

    def __init__(self, list_names: Callable[[], Contents], load: Callable[[], CodeObject]) -> None:
        self._list_names = list_names
        self._load = load

    @lazy_property
    def contents(self) -> Contents:
        return self._list_names()

    @lazy_property
    def code(self) -> CodeObject:
        return self._load()


class Container:
    """One or many code objects. Each is loaded once, so its kernels and variables share one `CodeObject`.

    `kernel` and `variable` take a symbol's name or, where that is unique, its demangled name with or
    without the parameter list. They raise KeyError with a message for any other name.
    """

    def __init__(self, target: Target, members: Sequence[Member]) -> None:
        self.target = target
        self._members = members
        self.kernel_names = Names("kernel", len(members), lambda index: members[index].contents.kernels)
        self.variable_names = Names("variable", len(members), lambda index: members[index].contents.variables)

    @classmethod
    def of(cls, *objects: CodeObject) -> "Container":
        def member(code: CodeObject) -> Member:
            return Member(lambda: Contents(listed(code.kernels), list(code.variables)), lambda: code)

        return cls(objects[0].target, [member(code) for code in objects])

    def kernel(self, name: str) -> tuple[CodeObject, KernelInfo]:
        return self._find(name, self.kernel_names, lambda code: code.kernels)

    def variable(self, name: str) -> tuple[CodeObject, Symbol]:
        return self._find(name, self.variable_names, lambda code: code.variables)

    def _find(
        self, name: str, names: Names, table: Callable[[CodeObject], Mapping[str, T]]
    ) -> tuple[CodeObject, T]:
        symbol = names.resolve(name)
        code = self._members[names.members[symbol]].code
        if symbol not in table(code):
            raise LoadError(f"corrupt: {symbol!r} lies outside its code object")
        return code, table(code)[symbol]
