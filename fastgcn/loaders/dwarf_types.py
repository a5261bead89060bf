"""The parameter types of functions, from DWARF, which sees through typedefs and into structures."""

from typing import Any

from fastgcn.loaders.elf import Elf
from fastgcn.loaders.linking import Linked
from fastgcn.loaders.source_lines import dwarf_of
from fastgcn.loaders.type_names import SIZES, Declared, declared

_MAX_BYTES = 1 << 20  # pyelftools takes seconds for more; such libraries have their types in C++ names
_PARAMETER_ABBREVIATION = b"\x05\x00"  # DW_TAG_formal_parameter, without children
_ENCODINGS = {2: "uint", 4: "float", 5: "int", 6: "int", 7: "uint", 8: "uint"}  # by DW_ATE_*
_ALIASES = {
    f"DW_TAG_{name}"
    for name in ("typedef", "const_type", "volatile_type", "restrict_type", "atomic_type", "enumeration_type")
}
_UNKNOWN = Declared("", None)


def function_types(file: Elf) -> dict[str, list[Declared]]:
    """By symbol."""
    entries, abbreviations = file.section(".debug_info"), file.section(".debug_abbrev")
    if not (entries and abbreviations) or entries.size > _MAX_BYTES:
        return {}
    try:
        if _PARAMETER_ABBREVIATION not in file.contents(abbreviations).read():  # only line tables
            return {}
        return {
            name: [_declared(_type_of(each)) for each in _children(entry, "DW_TAG_formal_parameter")]
            for unit in dwarf_of(Linked(file)).iter_CUs()
            for entry in unit.iter_DIEs()
            if entry.tag == "DW_TAG_subprogram" and "DW_AT_declaration" not in entry.attributes
            if (name := _text(entry, "DW_AT_linkage_name") or _text(entry, "DW_AT_name"))
        }
    except Exception:
        # pyelftools raises anything on data that it does not know, and the kernel runs without it.
        return {}


def _children(entry: Any, *tags: str) -> list[Any]:
    return [child for child in entry.iter_children() if child.tag in tags]


def _text(entry: Any, attribute: str) -> str:
    return entry.attributes[attribute].value.decode() if attribute in entry.attributes else ""


def _type_of(entry: Any) -> Any:
    return entry.get_DIE_from_attribute("DW_AT_type") if "DW_AT_type" in entry.attributes else None


def _declared(entry: Any, is_member: bool = False) -> Declared:
    if entry is None:
        return Declared("void", None)
    name = _text(entry, "DW_AT_name")
    if entry.tag in _ALIASES:
        meant = _declared(_type_of(entry), is_member)
        return meant._replace(name=name or meant.name)
    if entry.tag in ("DW_TAG_pointer_type", "DW_TAG_reference_type"):
        if is_member:  # which may lead back to its own structure
            return _UNKNOWN
        pointee = _declared(_type_of(entry))
        element = "uint64" if pointee.is_pointer else pointee.element
        return Declared(pointee.name and f"{pointee.name}*", element, is_pointer=True)
    if (by_name := declared(name)).element:
        return by_name
    if entry.tag == "DW_TAG_base_type":
        encoding, size = (entry.attributes[key].value for key in ("DW_AT_encoding", "DW_AT_byte_size"))
        element = f"{_ENCODINGS.get(encoding)}{8 * size}"
        return Declared(name, element if element in SIZES else None, is_scalar=True)
    if entry.tag == "DW_TAG_array_type":
        return Declared(name, _declared(_type_of(entry), is_member).element)
    members = [
        each
        for each in _children(entry, "DW_TAG_member", "DW_TAG_inheritance")
        if "DW_AT_declaration" not in each.attributes  # static
    ]
    elements = {_declared(_type_of(each), is_member=True).element for each in members}
    return Declared(name, elements.pop() if len(elements) == 1 else None)
