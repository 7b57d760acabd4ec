"""How code runs: compiled kernels, passes over blocks, progress and argument checks."""
