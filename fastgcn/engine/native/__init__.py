"""Everything that numba compiles. Imported only when the cache lacks some native code."""
