"""`python -m fastgcn`."""

import sys

from fastgcn.cli import main

if __name__ == "__main__":
    sys.exit(main())
