"""Many files as one table: finding, reading, sampling and mirroring them."""
