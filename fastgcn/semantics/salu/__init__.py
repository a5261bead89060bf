"""Scalar arithmetic, control flow and hardware registers."""

from fastgcn.semantics.salu import arithmetic, control, hardware_registers

__all__ = ["arithmetic", "control", "hardware_registers"]
