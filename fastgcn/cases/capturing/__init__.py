"""Saving a running program's launches as cases.

`plan` says which, `capture` takes part in them, `memory` finds what a kernel can reach,
`arguments` spells its arguments, and `writer` makes the files.
"""
