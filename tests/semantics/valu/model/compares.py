"""Comparisons and class tests."""

import math

from tests.semantics.valu.ieee import FORMATS
from tests.semantics.valu.model.lane import define, keeps
from tests.semantics.valu.samples import edges

# The relations that each predicate accepts; "?" is unordered.
_SHARED = {"f": "", "lt": "<", "eq": "=", "le": "<=", "gt": ">", "ge": ">="}
_INTEGER = _SHARED | {"ne": "<>", "t": "<=>"}
_FLOAT = _SHARED | {"lg": "<>", "o": "<=>", "u": "?", "tru": "<=>?"}
_FLOAT |= {"nge": "<?", "nlg": "=?", "ngt": "<=?", "nle": ">?", "neq": "<>?", "nlt": ">=?"}


def _accepting(relations):
    return lambda c, a, b: ("<" if a < b else ">" if a > b else "=" if a == b else "?") in relations


for T in ("i16", "u16", "i32", "u32", "i64", "u64", *FORMATS):
    for predicate, accepted in (_FLOAT if T in FORMATS else _INTEGER).items():
        names = " ".join(f"v_{stem}_{predicate}_{T}" for stem in ("cmp", "cmpx", "cmps", "cmpsx"))
        define(names, f"= {T} {T}", None, flag=_accepting(accepted))


def _class_test(T, format_):
    def in_class(c, bits, classes):
        a = format_.value(bits)
        if math.isnan(a):
            number = 1 if bits & format_.quiet else 0
        else:
            size = 3 if math.isinf(a) else 2 if format_.exponent(bits) else 1 if a else 0
            number = 5 - size if bits & format_.sign else 6 + size
        return classes >> number & 1

    def rows(random):
        return [(bits, 1 << number) for bits in edges(T) for number in range(11)]

    define(
        f"v_cmp_class_{T} v_cmpx_class_{T}",
        f"= {T} u32",
        None,
        flag=in_class,
        raw=True,
        modes=keeps,
        rows=rows,
    )


for name_of_type, its_format in FORMATS.items():
    _class_test(name_of_type, its_format)
