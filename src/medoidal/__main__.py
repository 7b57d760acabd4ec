"""`python -m medoidal`."""

from medoidal.cli.app import app

app(prog_name="medoidal")
