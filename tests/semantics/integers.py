"""Python's integers as fixed-width ones."""


def mask(bits):
    return (1 << bits) - 1


def signed(value, bits=32):
    """The low `bits` of the value, as two's complement."""
    value &= mask(bits)
    return value - (value >> bits - 1 << bits)
