"""Types and values as they are written on a command line and in a case file."""

import numpy as np

from fastgcn.api.arguments import LocalMemory
from fastgcn.loaders.type_names import C_TYPES

# NumPy reads "float" and "int" as 64 bits wide, so C's names come first.
TYPE_NAMES = (*C_TYPES, *C_TYPES.values())


def dtype_named(name: str) -> np.dtype:
    if name not in TYPE_NAMES:
        raise ValueError(f"unknown type {name!r}; the types are {', '.join(TYPE_NAMES)}")
    return np.dtype(C_TYPES.get(name, name))


def number(text: str) -> int | float:
    try:
        return int(text, 16 if "x" in text else 10)
    except ValueError:
        return float(text)


def exact_array(numbers: list[int | float], dtype: np.dtype) -> np.ndarray:
    """Raises ValueError for a number that the type cannot hold."""
    if dtype.kind != "f" and not all(isinstance(each, int) for each in numbers):
        raise ValueError(f"{dtype} takes whole numbers")
    try:
        with np.errstate(over="raise"):
            return np.array(numbers, dtype)
    except (OverflowError, FloatingPointError) as error:
        raise ValueError(str(error)) from None


def value_of(word: str) -> np.generic | LocalMemory | None:
    """For "null", "local:BYTES" and "TYPE:VALUE[,VALUE...]". A vector becomes a structured scalar."""
    kind, _, text = word.lower().partition(":")
    if kind == "null" and not text:
        return None
    if kind == "local":
        return LocalMemory(int(text))
    dtype, numbers = dtype_named(kind.strip()), [number(each) for each in text.split(",")]
    if len(numbers) == 3:  # OpenCL stores a vector of three as one of four
        numbers.append(0)
    values = exact_array(numbers, dtype)
    return values[0] if values.size == 1 else values.view([("elements", dtype, values.shape)])[0]


def words_in(options: list[str] | None) -> list[str]:
    """An option that takes several may be repeated, or list them with commas."""
    return [word for option in options or () for word in option.replace(",", " ").split()]
