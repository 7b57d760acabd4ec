"""Methods whose centres are averages: k-means and its soft relatives.

Estimators reach the data only through `rows.Rows`, which runs a function on each `part.Part`.
"""
