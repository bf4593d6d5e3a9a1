"""Runs before the tests import numpy and torch."""

import os

# As the command line does: our matrices are small, and on a busy machine more threads only spin.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("OMP_NUM_THREADS", "1")
