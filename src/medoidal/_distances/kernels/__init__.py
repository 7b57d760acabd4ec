"""Kernels that several metrics and searches share."""
