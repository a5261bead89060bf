"""What running a whole program takes, under `fastgcn exec` and under `fastgcn python`."""
