"""What `fastgcn exec` adds to a program's environment, by which fastgcn also knows that it runs under it."""

SOCKET_VARIABLE = "FASTGCN_SOCKET"  # its name in the abstract namespace
