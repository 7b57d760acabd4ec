"""Data that is read a partition at a time: memory maps and Dask collections."""
