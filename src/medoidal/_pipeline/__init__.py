"""From a table, in one file or many, to explained clusters and their outputs."""
