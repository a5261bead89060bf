"""Says what is wrong with a kernel. docs/checks.md describes the checks and how they work.

`probes` adds calls to each instruction's IR, the routines in `native/` answer them and keep a log, and
`wording` turns the log into findings. Unchecked launches import nothing but `findings`.
"""
