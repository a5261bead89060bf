"""A modelled GPU: its queue, its ABI, its services and its fault reports."""
