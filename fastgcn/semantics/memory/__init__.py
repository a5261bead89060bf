"""Scalar and vector memory instructions, and the data shares."""

from fastgcn.semantics.memory import buffer, data_share, flat, lane_exchange, scalar, transposing, wave_sync

__all__ = ["buffer", "data_share", "flat", "lane_exchange", "scalar", "transposing", "wave_sync"]
