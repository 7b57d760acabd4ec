"""k-medoids on partitions.

A method does its work on a sample, with the code that runs in memory. What it takes from a pass is
each cluster's most central rows, so that every row is still a candidate.
"""
