"""Lets routines see an address as one of the checks' structures."""

from fastgcn.native.references import viewer
from fastgcn.tools.checks.layouts import Footprint, GroupCheck, WaveCheck
from fastgcn.tools.checks.race_layouts import GroupOrder, WaveOrder

as_wave_check, as_group_check, as_footprint = map(viewer, (WaveCheck, GroupCheck, Footprint))
as_wave_order, as_group_order = viewer(WaveOrder), viewer(GroupOrder)
