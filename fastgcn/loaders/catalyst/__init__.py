"""What AMD's Catalyst driver wrote: OpenCL binaries and disassembly listings, and their ABI."""
