"""The releases of Triton, and the targets, that fastgcn works with."""

import warnings

from fastgcn.errors import LoadError
from fastgcn.isa.targets import Target, target_named

_OLDEST, _NEWEST = (3, 7), (3, 9)
_RELEASES = "Triton {}.{} to {}.{}".format(*_OLDEST, *_NEWEST)
INSTALLING = "pip install 'triton=={}.{}.*'".format(*_NEWEST)


def require_release(version: str) -> None:
    release = tuple(map(int, version.split(".")[:2]))
    if release < _OLDEST:
        raise LoadError(f"fastgcn works with {_RELEASES}, but {version} is installed: {INSTALLING}")
    if release > _NEWEST:
        warnings.warn(f"fastgcn was tested with {_RELEASES}, but {version} is installed", stacklevel=1)


def triton_target(name: str) -> Target:
    if not (target := target_named(name)).has("cdna1"):
        raise LoadError(f"Triton compiles for CDNA, such as gfx90a or gfx942, not for {target}")
    return target
