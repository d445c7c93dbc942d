"""Wiring: what the commands do, as functions. The public ones are re-exported at the top."""
