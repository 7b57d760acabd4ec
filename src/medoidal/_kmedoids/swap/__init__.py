"""PAM's swap step, for every method that swaps."""
