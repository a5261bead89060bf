"""What native functions cannot say in plain Python. Arguments and results are int64."""

from collections.abc import Callable
from functools import partial
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types

from fastgcn.machine.registers import ROW_BYTES
from fastgcn.native.float_control import enter_float_environment, read_float_control, write_float_control
from fastgcn.native.intrinsics import Intrinsic
from fastgcn.native.llvm import I1, I8, I32, I64, VOID, call, verbatim


def primitive(emit: Callable[..., Any]) -> Any:
    """Make a native function of one that takes LLVM's builder and the arguments."""

    def widened(_context: Any, builder: Any, *args: Any) -> Any:
        result = emit(builder, *args)
        return I64(0) if result is None else builder.zext(result, I64)

    return Intrinsic(types.int64, widened)


def _to(build: Any, address: Any, width: int) -> Any:
    return build.inttoptr(address, ir.IntType(width).as_pointer())


def _reader(width: int) -> Any:
    return primitive(lambda build, address: build.load(_to(build, address, width), align=1))


def _writer(width: int) -> Any:
    def write(build: Any, address: Any, value: Any) -> None:
        build.store(build.trunc(value, ir.IntType(width)), _to(build, address, width), align=1)

    return primitive(write)


read8, read16, read32, read64 = map(_reader, (8, 16, 32, 64))
write8, write16, write32, write64 = map(_writer, (8, 16, 32, 64))


def _compare_swapper(width: int) -> Any:
    def compare_swap(build: Any, address: Any, expected: Any, value: Any) -> Any:
        expected, value = (build.trunc(word, ir.IntType(width)) for word in (expected, value))
        return build.extract_value(build.cmpxchg(_to(build, address, width), expected, value, "seq_cst"), 0)

    return primitive(compare_swap)


compare_swap32, compare_swap64 = map(_compare_swapper, (32, 64))  # they give the old value


@primitive
def fetch_add32(build: Any, address: Any, value: Any) -> Any:
    return build.atomic_rmw("add", _to(build, address, 32), build.trunc(value, I32), "seq_cst")


@primitive
def fetch_add64(build: Any, address: Any, value: Any) -> Any:
    return build.atomic_rmw("add", _to(build, address, 64), value, "seq_cst")


@primitive
def swap64(build: Any, address: Any, value: Any) -> Any:
    return build.atomic_rmw("xchg", _to(build, address, 64), value, "seq_cst")


@partial(Intrinsic, types.none)
def relax(context: Any, build: Any) -> None:
    """Tell the processor that this is a spin loop. That takes some tens of nanoseconds."""
    if context.active_code_library.host.is_x86:
        call(build, "llvm.x86.sse2.pause", VOID)
    else:
        build.fence("seq_cst")


@primitive
def read_shared(build: Any, address: Any) -> Any:
    return build.load_atomic(_to(build, address, 64), "acquire", 8)


@primitive
def write_shared(build: Any, address: Any, value: Any) -> None:
    build.store_atomic(value, _to(build, address, 64), "release", 8)


@primitive
def copy_bytes(build: Any, destination: Any, source: Any, size: Any) -> None:
    cgutils.raw_memcpy(build, _to(build, destination, 8), _to(build, source, 8), size, 1)


def copier(size: int) -> Any:
    """For a size so small that calling the C library would take longer than copying."""

    def copy(build: Any, destination: Any, source: Any) -> None:
        kind = ir.VectorType(I8, size).as_pointer()
        data = build.load(build.inttoptr(source, kind), align=4)
        build.store(data, build.inttoptr(destination, kind), align=4)

    return primitive(copy)


def lane_movers(dwords: int) -> tuple[Any, Any]:
    """A load and a store that each make one access to memory. The lane's dwords are staged a row apart."""
    kind = ir.VectorType(I32, dwords)

    def places(build: Any, staged: Any) -> list[Any]:
        return [_to(build, build.add(staged, I64(at * ROW_BYTES)), 32) for at in range(dwords)]

    def load(build: Any, staged: Any, source: Any) -> None:
        pointer = build.inttoptr(source, kind.as_pointer())
        data = verbatim(build, kind, f"load volatile {kind}, {{0}}, align 1", pointer)
        for at, place in enumerate(places(build, staged)):
            build.store(build.extract_element(data, I32(at)), place)

    def store(build: Any, destination: Any, staged: Any) -> None:
        data, pointer = kind(ir.Undefined), build.inttoptr(destination, kind.as_pointer())
        for at, place in enumerate(places(build, staged)):
            data = build.insert_element(data, build.load(place), I32(at))
        verbatim(build, VOID, "store volatile {0}, {1}, align 1", data, pointer)

    return primitive(load), primitive(store)


@primitive
def zero_bytes(build: Any, address: Any, size: Any) -> None:
    cgutils.memset(build, _to(build, address, 8), size, I8(0))


@primitive
def lowest_bit(build: Any, mask: Any) -> Any:
    return call(build, "llvm.cttz.i64", I64, mask, I1(0))


@primitive
def smaller(build: Any, a: Any, b: Any) -> Any:
    return call(build, "llvm.smin.i64", I64, a, b)


@primitive
def larger(build: Any, a: Any, b: Any) -> Any:
    return call(build, "llvm.smax.i64", I64, a, b)


@primitive
def unsigned_below(build: Any, a: Any, b: Any) -> Any:
    return build.icmp_unsigned("<", a, b)


def _on_floats(operate: Callable[..., Any]) -> Any:
    """A native function of the bits of two floats and their size in bytes."""

    def apply(build: Any, a: Any, b: Any, size: Any) -> Any:
        results = []
        for width, kind in ((32, ir.FloatType()), (64, ir.DoubleType())):
            word = ir.IntType(width)
            result = operate(build, *(build.bitcast(build.trunc(bits, word), kind) for bits in (a, b)))
            results.append(build.zext(result if result.type == I1 else build.bitcast(result, word), I64))
        return build.select(build.icmp_unsigned("==", size, I64(4)), *results)

    return primitive(apply)


float_sum = _on_floats(lambda build, a, b: build.fadd(a, b))
float_below = _on_floats(lambda build, a, b: build.fcmp_ordered("<", a, b))
float_equal = _on_floats(lambda build, a, b: build.fcmp_ordered("==", a, b))


@primitive
def call_region(build: Any, function: Any, *args: Any) -> Any:
    return build.call(build.inttoptr(function, ir.FunctionType(I64, [I64] * len(args)).as_pointer()), args)


@partial(Intrinsic, types.int64)
def default_floats(context: Any, build: Any) -> Any:
    """Put the host into float environment 0, and give what `restore_floats` takes."""
    saved = read_float_control(build, context.active_code_library.host)
    enter_float_environment(build, context.active_code_library.host, I32(0))
    return build.zext(saved, I64)


@partial(Intrinsic, types.none)
def restore_floats(context: Any, build: Any, saved: Any) -> None:
    write_float_control(build, context.active_code_library.host, build.trunc(saved, I32))
