"""Builds shaders around a few lines of IL."""

import numpy as np

import fastgcn


def text_of(body, group=64):
    return f"il_cs_2_0\ndcl_num_thread_per_group {group}\n{body}\nend\n"


def kernel_of(body, group=64):
    return fastgcn.load(text_of(body, group).encode())["main"]


def bits(values):
    """Floats as f32 and anything else as 32-bit integers, in dwords."""
    values = np.asarray(values)
    return values.astype(np.float32).view(np.uint32) if values.dtype.kind == "f" else values.astype(np.uint32)


def computed(lines, inputs, engine="interpreter", before=0xDEADBEEF, **bindings):
    """Each thread gets its row of `inputs` in r1, r2, ... Gives r0 after each line, by thread and line."""
    threads, registers, _ = inputs.shape
    memory = np.zeros((registers + len(lines), threads, 4), np.uint32)
    memory[:registers] = inputs.swapaxes(0, 1)
    body = [f"mov r{at + 1}, g[vAbsTidFlat.x + {at * threads}]" for at in range(registers)]
    for at, line in enumerate(lines, registers):
        body += [f"mov r0, {before}", line, f"mov g[vAbsTidFlat.x + {at * threads}], r0"]
    kernel_of("\n".join(body)).run(g=memory, global_size=threads, engine=engine, **bindings)
    return memory[registers:].swapaxes(0, 1)
