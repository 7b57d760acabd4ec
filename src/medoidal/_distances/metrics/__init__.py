"""One file per kind of distance."""
