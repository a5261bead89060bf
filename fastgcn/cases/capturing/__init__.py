"""Saving a running program's launches as cases.

`capture` chooses the launches and takes part in them, `memory` finds what a kernel can reach,
`arguments` spells its arguments, and `writer` makes the files.
"""
