"""What a session runs without the GIL. It is compiled once for a machine, and cached."""
