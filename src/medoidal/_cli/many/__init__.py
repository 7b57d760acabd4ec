"""The commands on many files, which run on Dask."""
