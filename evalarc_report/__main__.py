"""`python -m evalarc_report`."""

from evalarc_report.cli import main

main()
