"""Float arithmetic, elementary functions and bit tricks, shared by GCN's and AMD IL's semantics."""
