"""Methods whose centres are averages: k-means and its soft relatives.

They reach the data only through `Rows` whose partitions are parts: see `parts` and `training`.
"""
