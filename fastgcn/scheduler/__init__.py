"""Runs workgroups and wavefronts on the host's threads, and chooses their engine."""
