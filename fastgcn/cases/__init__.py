"""Case files, bulk runs, recording on a GPU and comparing.

`loader` reads a case file into the classes of `model`, `emulation` launches it, and `verdict` holds
the outputs against what it expects. `suite` does that in bulk. `recorder` runs a case on a real
device, and `recording` is the file that it makes. `capturing` writes a program's launches as cases.
"""
