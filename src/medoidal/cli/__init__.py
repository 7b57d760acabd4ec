"""The `medoidal` command."""
