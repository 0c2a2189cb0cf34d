"""CUDA launchers: a thread per row, run or edge, and no launch per edge type."""
