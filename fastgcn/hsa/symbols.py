"""A code object's kernels and variables, as the C library looks them up."""

import ctypes
from collections.abc import Iterator
from typing import Any

from fastgcn.device.image import Image
from fastgcn.hsa.abi import SymbolKind
from fastgcn.hsa.protocol import Symbol
from fastgcn.loaders import elf
from fastgcn.loaders.linking import Linked
from fastgcn.loaders.model import KernelInfo

Symbols = list[tuple[bytes, Any]]  # each one's name, and its Symbol
_STB_LOCAL = 0
_PROGRAM_LINKAGE = 1
_ARGUMENT_ALIGNMENT = 16


def symbols_of(linked: Linked, image: Image, agent: int) -> Symbols:
    symbols: Symbols = []
    for each in linked.file.symbols:
        is_kernel = each.type == elf.STT_AMDGPU_HSA_KERNEL or each.name.endswith(".kd")
        if not (is_kernel or (each.type == elf.STT_OBJECT and each.binding != _STB_LOCAL)):
            continue
        name, offset = each.name.encode(), linked.offset_of(each)
        symbol = Symbol(name_length=len(name), linkage=_PROGRAM_LINKAGE, is_definition=True, agent=agent)
        symbol.variable_address = symbol.kernel_object = image.base + offset
        if is_kernel:
            _describe_kernel(symbol, image.code.kernels[each.name.removesuffix(".kd")])
        else:
            symbol.variable_size = each.size % 2**32
            symbol.variable_alignment = linked.file.section_at(each.section).alignment
            symbol.variable_is_const = symbol.variable_segment = offset not in image.code.writable
        symbols.append((name, symbol))
    return symbols


def _describe_kernel(symbol: Any, kernel: KernelInfo) -> None:
    symbol.type = SymbolKind.KERNEL
    symbol.kernel_kernarg_segment_size = kernel.argument_bytes
    symbol.kernel_kernarg_segment_alignment = _ARGUMENT_ALIGNMENT
    symbol.kernel_group_segment_size = kernel.lds_bytes
    symbol.kernel_private_segment_size = kernel.scratch_bytes
    symbol.kernel_dynamic_callstack = kernel.dynamic_stack


def kernel_symbols(symbols: Symbols, image: Image) -> Iterator[tuple[int, KernelInfo]]:
    """With their kernel objects."""
    for name, symbol in symbols:
        if symbol.type == SymbolKind.KERNEL:
            yield symbol.kernel_object, image.code.kernels[name.decode().removesuffix(".kd")]


def managed_sizes(symbols: Symbols) -> set[int]:
    return {symbol.variable_size for name, symbol in symbols if name.endswith(b".managed")}


def table_bytes(symbols: Symbols, address: int) -> bytes:
    """To lie at that address: the Symbols in order, and then their names."""
    ordered = sorted(symbols, key=lambda pair: pair[0])
    place = address + len(symbols) * ctypes.sizeof(Symbol)
    for name, symbol in ordered:
        symbol.name = place
        place += len(name) + 1
    return b"".join([*(bytes(symbol) for _, symbol in ordered), *(name + b"\0" for name, _ in ordered)])
