"""How buffers and images hold an element in memory, by the numbers in their descriptors."""

from enum import IntEnum

# For each data format, its components' bits from the lowest up.
WIDTHS = {
    1: (8,),
    2: (16,),
    3: (8, 8),
    4: (32,),
    5: (16, 16),
    6: (11, 11, 10),
    7: (10, 11, 11),
    8: (2, 10, 10, 10),
    9: (10, 10, 10, 2),
    10: (8, 8, 8, 8),
    11: (32, 32),
    12: (16, 16, 16, 16),
    13: (32, 32, 32),
    14: (32, 32, 32, 32),
    16: (5, 6, 5),
    17: (5, 5, 5, 1),
    18: (1, 5, 5, 5),
    19: (4, 4, 4, 4),
}
BUFFER_FORMATS = range(16)  # only images have the others
SELECTORS = "01??xyzw"  # what a load can put in a register: a number, or a component in memory


class Number(IntEnum):
    UNORM = 0
    SNORM = 1
    USCALED = 2
    SSCALED = 3
    UINT = 4
    SINT = 5
    SNORM_OGL = 6
    FLOAT = 7
    SRGB = 9  # only images have it
