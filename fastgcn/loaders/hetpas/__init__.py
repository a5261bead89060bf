"""HetPas assembly, translated for LLVM's assembler. `program.load` is the way in."""
