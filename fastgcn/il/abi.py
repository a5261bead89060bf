"""Where a shader's wavefronts keep things. Vector registers start with the thread's ids in its group."""

from fastgcn.machine.registers import VECTOR

# Scalar registers that the launch sets, each the first of three.
GROUP_ID, GROUP_SIZE, GROUP_COUNT = 0, 3, 6
ARGUMENTS = 10  # a pair: the address of the argument segment
THREAD_ID = VECTOR

WAITING_MASKS = range(12, 34, 2)  # pairs; any further ones go to vector registers
UNIFORM_VARIABLES = range(34, 102)
FIRST_ROW = THREAD_ID + 3

# The argument segment has one for each array that is bound: its address in two dwords, then its size.
DESCRIPTOR_BYTES = 16
MAX_GLOBAL_BYTES = 1 << 31  # of `g`
