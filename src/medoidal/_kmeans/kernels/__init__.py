"""The work on rows in memory, for each way of storing them."""
