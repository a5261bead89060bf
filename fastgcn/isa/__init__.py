"""Targets, encodings, opcode tables, the decoder and the disassembler."""
