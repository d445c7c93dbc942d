"""The program's version, and the versions of what it stores."""

__version__ = "0.3.0"

FORMAT_VERSION = 2
"""How a report folder is laid out. Adding a key does not change it."""

RESULTS_VERSION = 3
"""Raised, by `scripts/record_results.py`, whenever the same inputs give another result."""
