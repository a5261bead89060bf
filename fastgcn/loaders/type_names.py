"""What the name of a type in OpenCL C, C++ or metadata says about the numbers in it."""

import re
from dataclasses import replace
from typing import NamedTuple

from fastgcn.loaders.model import Parameter, ParameterKind

# NumPy's name, the size, the name in OpenCL C, the name in `.value_type`, and other names.
_ROWS = (
    ("int8", 1, "char", "i8", "signed char"),
    ("uint8", 1, "uchar", "u8", "unsigned char", "bool"),
    ("int16", 2, "short", "i16"),
    ("uint16", 2, "ushort", "u16", "unsigned short"),
    ("int32", 4, "int", "i32"),
    ("uint32", 4, "uint", "u32", "unsigned int"),
    ("int64", 8, "long", "i64", "long long"),
    ("uint64", 8, "ulong", "u64", "unsigned long", "unsigned long long"),
    ("float16", 2, "half", "f16", "_Float16", "__fp16", "__half", "c10::Half"),
    ("float32", 4, "float", "f32"),
    ("float64", 8, "double", "f64"),
    ("bfloat16", 2, "__bf16", "std::bfloat16_t", "__hip_bfloat16", "hip_bfloat16", "c10::BFloat16"),
)
SCALARS = {name: (dtype, size) for dtype, size, *names in _ROWS for name in names}
SIZES = dict(SCALARS.values())
C_TYPES = {name: dtype for dtype, _, name, *_ in _ROWS if dtype != "bfloat16"}
_QUALIFIER = re.compile(r"\b(const|volatile|restrict|__restrict|AS\d+)\b")
_VECTORS = (
    re.compile(r"(.+?)x?(?:2|3|4|8|16)"),
    re.compile(r"(.+) vector\[\d+\]"),
    re.compile(r"HIP_vector_type<(.+), \d+u?>"),
    re.compile(r"(?:std|thrust|c10)::complex<(.+)>"),
)


class Declared(NamedTuple):
    """A parameter's type."""

    name: str
    element: str | None  # as `Parameter.element`
    is_pointer: bool = False
    is_scalar: bool = False


def declared(type_name: str) -> Declared:
    plain = " ".join(_QUALIFIER.sub("", type_name).split())
    if plain.endswith(("*", "&")):
        pointee = declared(plain[:-1])
        return Declared(type_name, "uint64" if pointee.is_pointer else pointee.element, is_pointer=True)
    if plain in SCALARS:
        return Declared(type_name, SCALARS[plain][0], is_scalar=True)
    matches = (match[1] for pattern in _VECTORS if (match := pattern.fullmatch(plain)))
    return Declared(type_name, next((SCALARS[name][0] for name in matches if name in SCALARS), None))


def typed(parameter: Parameter, declaration: Declared) -> Parameter:
    """With that type, unless the parameter's kind or size belies it."""
    parameter = replace(parameter, type_name=parameter.type_name or declaration.name)
    element, is_value = declaration.element, parameter.kind is ParameterKind.VALUE
    if element is None or is_value == declaration.is_pointer:
        return parameter
    if declaration.is_scalar and SIZES[element] != parameter.size:
        return parameter
    dtype = element if declaration.is_scalar else None
    return replace(parameter, element=element, dtype=dtype, is_type_doubtful=False)
