"""Fuzzy c-means and k-harmonic means, in which every row pulls on every centre."""
