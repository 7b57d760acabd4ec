"""What only many files need: passes on Dask, which send back samples and sums."""
