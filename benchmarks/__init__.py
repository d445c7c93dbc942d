"""Benchmarks of the command line and the page. Run them with `python -m benchmarks.run`."""
