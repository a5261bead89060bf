"""Device memory: the table of allocations, and the accesses that go lane by lane."""
