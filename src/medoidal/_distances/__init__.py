"""Distances, one file per kind of data, behind the `Space` that algorithms use."""
