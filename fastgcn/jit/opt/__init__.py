"""What the JIT does to blocks before it writes them as Python. The interpreter runs them as they are."""
