"""`python -m medoidal`."""

from medoidal._cli.app import app

app(prog_name="medoidal")
