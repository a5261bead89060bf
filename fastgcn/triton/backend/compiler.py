"""Triton wants a compiler from each back end, and only one for each target. AMD's own does the work."""

from triton.backends.compiler import BaseBackend


class NoCompiler(BaseBackend):
    @staticmethod
    def supports_target(target: object) -> bool:
        return False


NoCompiler.__abstractmethods__ = frozenset()  # whichever this release has, since it is never made
