"""Users' rows, wherever they lie: in memory, in a memory map or on Dask."""
