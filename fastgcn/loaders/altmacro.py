"""Assembly written for `.altmacro` as LLVM had it up to version 18, and ROCm for longer.

There a parameter stands for its argument only after a backslash. Later versions also replace its bare
name, which breaks `vmcnt(\\vmcnt)`. With parameters renamed, every version reads such a macro the old way.
"""

import re
from itertools import pairwise

SIGN = re.compile(r"(?i)\.altmacro\b")

_SUFFIX = "$arg"
_STATEMENT = re.compile(r"[ \t]*(?:[\w.$]+:[ \t]*)?([\w.$]+)[ \t,]*")
# A comment, or a parameter with its qualifier and default.
_PARAMETER = re.compile(r'(?:;|//|/\*).*|([\w.$]+)((?::\w+)?(?:\s*=\s*(?:"[^"]*"|<[^>]*>|[^,\s]*))?)')
_USE = re.compile(r"(?<=\\)[\w.$]+")
# A string, or the name of an argument that is given by keyword.
_KEYWORD = re.compile(r'"[^"]*"|(?<![^\s,])[\w.$]+(?=\s*=(?!=))')
_LOOPS = {".irp": 1, ".irpc": 1, ".rept": 0, ".rep": 0}  # and how many parameters each has
_ENDS = {".endm", ".endmacro", ".endr"}


def with_parameters_renamed(text: str) -> str:
    """Every line keeps its number."""
    seen: set[str] = set()
    scopes: list[set[str]] = [set()]

    def renamed(pattern: re.Pattern[str], names: set[str], line: str) -> str:
        return pattern.sub(lambda name: name[0] + _SUFFIX * (name[0] in names), line)

    def declared(parameters: str, count: int | None) -> str:
        found = [match for match in _PARAMETER.finditer(parameters) if match[1]][:count]
        cuts = [0, *(match.end(1) for match in found), len(parameters)]
        names = {match[1] for match in found}
        scopes.append(scopes[-1] | names)
        seen.update(names)
        return _SUFFIX.join(parameters[start:end] for start, end in pairwise(cuts))

    def rewritten(line: str) -> str:
        line = renamed(_USE, scopes[-1], line)
        if not (statement := _STATEMENT.match(line)):
            return line
        head, word, rest = statement[0], statement[1], line[statement.end() :]
        if word.lower() == ".macro":
            name = re.split(r"[\s,]", rest)[0]
            return head + name + declared(rest.removeprefix(name), None)
        if word.lower() in _LOOPS:
            return head + declared(rest, _LOOPS[word.lower()])
        if word.lower() in _ENDS and len(scopes) > 1:
            scopes.pop()
        return head + renamed(_KEYWORD, seen, rest)

    return "\n".join(map(rewritten, text.split("\n")))
