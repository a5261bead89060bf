"""Undoes what web pages, terminals and Compiler Explorer do to source. Lines keep their numbers."""

import re
from collections import Counter

_PLAIN = str.maketrans(
    {
        **dict.fromkeys([0xA0, 0x1680, *range(0x2000, 0x200B), 0x202F, 0x205F, 0x3000], " "),
        **dict.fromkeys([0xAD, *range(0x200B, 0x2010), *range(0x202A, 0x202F), 0x2060, 0xFEFF], ""),
        **dict.fromkeys([*range(0x2010, 0x2016), 0x2212], "-"),
        **dict.fromkeys([0x2018, 0x2019], "'"),
        **dict.fromkeys([0x201C, 0x201D], '"'),
        **dict.fromkeys([0x2028, 0x2029], "\n"),
        0x2026: "...",
    }
)
# Strings keep their characters. Those in comments are of no account, but a quote there opens no string.
_STRING_OR_OTHER = re.compile(r'("(?:[^"\\\n]|\\.)*")|//.*|[^\x00-\x7f]+')
_COLOUR_CODE = re.compile(r"\x1b\[[0-9;]*[mK]")
_FENCE = re.compile(r"[ \t]*(?:```|~~~)[`~]*[ \t]*[\w+#-]*[ \t]*")
_BLOCK_COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)", re.DOTALL)
_LINE_NUMBER = re.compile(r"[ \t]*(\d{1,7})(?:[ \t]*\||([:.])(?=\s|$)|(?=\s|$))")
_NUMERIC_LABEL_USE = re.compile(r"\b\d+[bf]\b")
_DEMANGLED_LABEL = re.compile(r'^"?([A-Za-z_(][^\n;"]*\)(?: const)?)"?:[ \t]*(?:;.*)?$', re.MULTILINE)


def cleaned(text: str) -> str:
    if not text.isascii():
        text = _STRING_OR_OTHER.sub(lambda match: match[1] or match[0].translate(_PLAIN), text)
    return "\n".join(_unnumbered(_fenced(_COLOUR_CODE.sub("", text))))


def without_block_comments(text: str) -> str:
    return _BLOCK_COMMENT.sub("", text)


def _fenced(text: str) -> list[str]:
    """Of Markdown, only the code blocks count. A comment in source may have such blocks too."""
    lines = text.split("\n")
    may_have_fence = "```" in text or "~~~" in text
    if not (may_have_fence and any(map(_FENCE.fullmatch, without_block_comments(text).split("\n")))):
        return lines
    fences = [number for number, line in enumerate(lines) if _FENCE.fullmatch(line)]
    kept = [""] * len(lines)
    if len(fences) == 1:  # The other one was not copied.
        return [*lines[: fences[0]], "", *lines[fences[0] + 1 :]]
    for start, end in zip(fences[::2], [*fences[1::2], len(lines)], strict=False):
        kept[start + 1 : end] = lines[start + 1 : end]
    return kept


def _unnumbered(lines: list[str]) -> list[str]:
    """Numbers are the lines' own only if every line has one, and they count up by one."""
    numbers: list[re.Match[str]] = []
    for line in filter(str.strip, lines):
        match = _LINE_NUMBER.match(line)
        if not match or (numbers and int(match[1]) != int(numbers[-1][1]) + 1):
            return lines
        numbers.append(match)
    if len(numbers) < 2 or (numbers[0][2] == ":" and any(map(_NUMERIC_LABEL_USE.search, lines))):
        return lines
    return [line[match.end() :] if (match := _LINE_NUMBER.match(line)) else line for line in lines]


def with_plain_symbols(assembly: str) -> str:
    """Compiler Explorer demangles symbols: `void fill<int>(int*):`. Each becomes its function's name."""
    taken: Counter[str] = Counter()
    names = {}
    for signature in dict.fromkeys(_DEMANGLED_LABEL.findall(assembly)):
        qualified = re.split(r"[<(]", signature.replace("(anonymous namespace)", "_"))[0]
        name = re.findall(r"\w+", qualified or "_")[-1]
        taken[name] += 1
        names[signature] = name if taken[name] == 1 else f"{name}.{taken[name]}"
    if not names:
        return assembly
    any_of = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    return re.sub(
        f'("?)({any_of})( \\(\\.kd\\)| \\[clone \\.kd\\])?\\1',
        lambda match: names[match[2]] + (".kd" if match[3] else ""),
        assembly,
    )
