"""Size limits: assigning rows to clusters by prices, and moving centres under the limits."""
