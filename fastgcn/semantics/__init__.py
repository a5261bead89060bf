"""What each GCN instruction means, written once, as lane IR."""
