"""The default search: swaps on growing samples, with every row a candidate."""
