"""`python -m shotindex`."""

from shotindex.cli import main

main()
