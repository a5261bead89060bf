"""Holding a case's emulated outputs against a recording, dumps or another build."""
