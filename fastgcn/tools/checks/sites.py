"""Probes and their records have too few bits for an address, so they name an instruction by its site."""

from fastgcn.tools.checks.layouts import CODE_MASK, Record

_FIRST_FAR = (CODE_MASK + 1) // 2


class Sites:
    """A low address is its own site. Those deep in a library, or in another code object, get numbers."""

    def __init__(self) -> None:
        self._sites: dict[int, int] = {}
        self._addresses: dict[int, int] = {}

    def at(self, address: int) -> int:
        if address < _FIRST_FAR:
            return address
        site = self._sites.setdefault(address, _FIRST_FAR + len(self._sites))
        self._addresses[site] = address
        return site

    def address_of(self, site: int) -> int:
        return self._addresses.get(site, site)

    def with_addresses(self, record: Record) -> Record:
        copy = Record.from_buffer_copy(record)
        copy.at, copy.other_at = self.address_of(record.at), self.address_of(record.other_at)
        return copy
