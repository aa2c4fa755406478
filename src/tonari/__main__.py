"""`python -m tonari` is the `tonari` command."""

from tonari.cli import main

main()
