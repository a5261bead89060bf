"""The lane IR: typed SSA basic blocks whose values are one word per lane, or one word for all lanes."""
