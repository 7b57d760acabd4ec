"""Clustering by a radius: the fewest medoids that cover every row."""
