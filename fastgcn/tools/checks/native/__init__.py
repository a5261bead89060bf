"""The routines that probes call. They are a library of their own, compiled by the first checked launch."""
