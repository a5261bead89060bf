"""Says what is wrong with a kernel. docs/checks.md describes the checks and how they work.

`rewriter` adds probes to each instruction's IR, `routine` hands them to the checks, which keep a log, and
`reporting` turns the log into findings. Unchecked launches import nothing but `names`.
"""
