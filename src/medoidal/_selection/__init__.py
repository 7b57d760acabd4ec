"""How many clusters there are, and how good they are."""
