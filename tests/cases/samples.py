"""Small cases for tests, written beside copies of the code that they run."""

import shutil

import kernels

# y = 1 + 2 x, for x from 0 to 99.
SAXPY = """version = 1
file = "{target}.hsaco"
arguments = ["y", "x", 2, 100]
global_size = 128

[buffers]
y = { fill = 1, type = "float", shape = 100 }
x = { range = [0, 100], type = "float" }

[expect]
y = { range = [1, 201, 2] }
"""
WRONG = SAXPY.replace("2, 100]", "2, 98]")
FAULTING = SAXPY.replace("2, 100]", "2, 128]")

# No point near the origin escapes, so each pixel takes two billion steps.
ENDLESS = """version = 1
file = "{target}.hsaco"
engine = "interpreter"
arguments = ["counts", 0, 0, 0.0001, 2000000000, 16]
global_size = [16, 16]

[buffers]
counts = { fill = 0, type = "int", shape = [16, 16] }
"""


def write_case(folder, text=SAXPY, workload="saxpy", targets=("gfx900",)):
    folder.mkdir(parents=True, exist_ok=True)
    for target in targets:
        shutil.copy(kernels.workload(workload).code_object(target), folder)
    (folder / "case.toml").write_text(text)
    return folder / "case.toml"


def with_keys(keys, text=SAXPY):
    return f"{keys}\n{text}"
