"""Finding a kernel or variable by its symbol or by its C++ name."""

from collections.abc import Callable, Collection, Iterator, Sequence

from fastgcn.loaders.lazy import lazy_property

_MAX_LISTED = 12


def demangled(symbol: str) -> str | None:
    if not symbol.startswith("_Z"):
        return None
    import pycxxfilt

    try:
        return pycxxfilt.demangle(symbol)
    except ValueError:
        return None


def _spellings(signature: str) -> set[str]:
    """ "void a::f<int>(int*)" also answers to "a::f<int>(int*)", "a::f<int>" and "a::f"."""
    without_result = signature.removeprefix("void ")
    without_parameters = without_last_group(without_result, "(", ")")
    return {signature, without_result, without_parameters, without_last_group(without_parameters, "<", ">")}


def without_last_group(text: str, opening: str, closing: str) -> str:
    depth = 0
    for index in reversed(range(len(text))):
        depth += (text[index] == closing) - (text[index] == opening)
        if depth == 0:
            return text[:index] if text[index] == opening else text
    return text


def _squeezed(name: str) -> str:
    return "".join(name.split())


class Names(Collection[str]):
    """The symbols of one kind in several code objects, which are opened only as far as needed."""

    def __init__(self, kind: str, member_count: int, names_in: Callable[[int], Sequence[str]]) -> None:
        self._kind = kind
        self._member_count = member_count
        self._names_in = names_in
        self._scanned = 0
        self.members: dict[str, int] = {}  # where each symbol is, of those seen so far

    def __iter__(self) -> Iterator[str]:
        self._scan()
        return iter(self.members)

    def __len__(self) -> int:
        self._scan()
        return len(self.members)

    def __contains__(self, symbol: object) -> bool:
        self._scan(until=symbol)
        return symbol in self.members

    def _scan(self, until: object = None) -> None:
        while (index := self._scanned) < self._member_count and until not in self.members:
            for name in self._names_in(index):
                # A template that several translation units instantiate is the same in each.
                self.members.setdefault(name, index)
            self._scanned = index + 1

    @lazy_property
    def _by_spelling(self) -> dict[str, list[str]]:
        symbols: dict[str, list[str]] = {}
        for symbol in self:
            if signature := demangled(symbol):
                for spelling in _spellings(signature):
                    symbols.setdefault(_squeezed(spelling), []).append(symbol)
        return symbols

    def resolve(self, name: str) -> str:
        """The symbol that a name means."""
        if name in self:
            return name
        matches = self._by_spelling.get(_squeezed(str(name)), [])
        if len(matches) == 1:
            return matches[0]
        names = [demangled(symbol) or symbol for symbol in matches or self]
        more = f" and {len(names) - _MAX_LISTED:,} more" if len(names) > _MAX_LISTED else ""
        listed = ", ".join(names[:_MAX_LISTED]) + more
        if matches:
            raise KeyError(f"{name!r} names {len(matches)} {self._kind}s: {listed}")
        raise KeyError(f"there is no {self._kind} {name!r}; the {self._kind}s are: {listed or 'none'}")
