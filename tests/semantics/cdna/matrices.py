"""Puts matrices into registers as the CDNA3 and CDNA4 manuals lay them out (chapter 7)."""

import re
from typing import NamedTuple

import ml_dtypes
import numpy as np

from tests.semantics.harness import Case, Round

TYPES = {
    "f16": np.float16,
    "bf16": ml_dtypes.bfloat16,
    "f32": np.float32,
    "xf32": np.float32,
    "f64": np.float64,
    "i8": np.int8,
    "i32": np.int32,
    "fp8": ml_dtypes.float8_e4m3fnuz,
    "bf8": ml_dtypes.float8_e5m2fnuz,
}
OCP_TYPES = {
    "fp8": ml_dtypes.float8_e4m3fn,
    "bf8": ml_dtypes.float8_e5m2,
    "fp6": ml_dtypes.float6_e2m3fn,
    "bf6": ml_dtypes.float6_e3m2fn,
    "fp4": ml_dtypes.float4_e2m1fn,
}
TYPES |= {f"ocp_{name}": type_ for name, type_ in OCP_TYPES.items()}
A, B, C, INDICES, D = 0, 8, 16, 16, 48  # the first register of each; a sparse product's C is D


class Shape(NamedTuple):
    size: int
    depth: int
    blocks: int
    result: str
    a: str
    b: str
    sparse: bool

    @classmethod
    def of(cls, operation):
        """Where the name does not count the blocks, they are as many as fill the lanes with A."""
        kind, result, dimensions, *rest = re.sub(r"(x\d+)(bf16|i8)", r"\1_\2", operation).split("_")[1:]
        size, _, depth = map(int, dimensions.split("x"))
        blocks = (
            int(rest.pop(0)[:-1])
            if rest[0].endswith("b")
            else 64 // size
            if operation.endswith("2bf16")
            else 1
        )
        return cls(size, depth, blocks, result, rest[0], rest[-1], kind == "smfmac")

    def operand_items(self, matrix):
        """By lane and item, for A[block, i, k] or the transpose of B."""
        blocks, size, depth = matrix.shape
        run = depth * size * blocks // 64
        items = np.zeros((64, run), matrix.dtype)
        b, i, k = np.indices(matrix.shape)
        items[i + size * (b + blocks * (k // run)), k % run] = matrix
        return items

    def in_ocp_formats(self):
        a, b = (f"ocp_{name}" if name in OCP_TYPES else name for name in (self.a, self.b))
        return self._replace(a=a, b=b)

    def operand_registers(self, first, matrix, format_):
        """An operand of eight registers has half of `k` in the first four."""
        matrix = matrix.astype(TYPES[format_])
        whole = registers(first, self.operand_items(matrix))
        if len(whole) < 8:
            return whole
        return registers(first, np.hstack([self.operand_items(half) for half in np.split(matrix, 2, axis=2)]))

    def operand_from(self, items):
        """The inverse of `operand_items`."""
        places = self.operand_items(np.arange(items.size).reshape(self.blocks, self.size, -1))
        return items.ravel()[np.argsort(places.ravel())].reshape(self.blocks, self.size, -1)

    def result_items(self, matrix):
        """For 4x4 f64 this follows AMD's Matrix Instruction Calculator, and not the manual's formula."""
        size, height = self.size, 1 if self.result == "f64" else 4
        in_item = -(-64 * height // size**2)
        rows = 64 // in_item // size
        groups = size // (height * rows)
        items = np.zeros((64, matrix.size // 64), TYPES[self.result])
        b, i, j = np.indices(matrix.shape)
        lane = j + size * (b % in_item + in_item * (i // height % rows))
        items[lane, i % height + height * (i // (height * rows) + groups * (b // in_item))] = matrix
        return items

    def result_from(self, items):
        """The inverse of `result_items`."""
        places = self.result_items(np.arange(items.size).reshape(self.blocks, self.size, -1))
        return items.ravel()[np.argsort(places.ravel())].reshape(self.blocks, self.size, -1)


def type_of(name, target):
    return (TYPES | OCP_TYPES if target.has("cdna4") else TYPES)[name]


def packed(items):
    """Each lane's items as bytes. ml_dtypes gives a whole byte to a float of 4 or 6 bits."""
    if items.dtype.itemsize > 1 or items.dtype.kind in "iu":
        return items
    bits = np.unpackbits(items.view(np.uint8)[..., None], axis=2, bitorder="little")
    return np.packbits(
        bits[..., : ml_dtypes.finfo(items.dtype).bits].reshape(64, -1), axis=1, bitorder="little"
    )


def registers(first, items):
    dwords = np.ascontiguousarray(packed(items)).view(np.uint32)
    return {f"v{first + n}": column for n, column in enumerate(dwords.T)}


def _named(file, first, count):
    return f"{file}[{first}:{first + count - 1}]"


def case(opcode, a, b, c, d, options="", indices=None, constant=None, agprs=False, shape=None, **keywords):
    """`a` is [block, i, k] and `b` is [block, j, k]. With `agprs`, every operand goes through an AGPR."""
    shape = shape or Shape.of(opcode.operation)
    a_registers, b_registers = shape.operand_registers(A, a, shape.a), shape.operand_registers(B, b, shape.b)
    c_first = D if shape.sparse else C
    c_registers, expected = registers(c_first, shape.result_items(c)), registers(D, shape.result_items(d))
    inputs = a_registers | b_registers | c_registers | ({f"v{INDICES}": indices} if shape.sparse else {})
    file = "a" if agprs else "v"
    operands = [
        _named(file, D, len(expected)),
        _named(file, A, len(a_registers)),
        _named(file, B, len(b_registers)),
    ]
    operands.append(f"v{INDICES}" if shape.sparse else constant or _named(file, C, len(expected)))
    lines = ["s_mov_b64 exec, 6", f"{opcode.mnemonic} {', '.join(operands)} {options}", "s_mov_b64 exec, -1"]
    if agprs:
        lines[:0] = [f"v_accvgpr_write_b32 a{name[1:]}, {name}" for name in inputs]
        lines += [f"v_accvgpr_read_b32 {name}, a{name[1:]}" for name in expected]
    return Case("\n".join(lines), [Round(inputs, expected)], **keywords)
