"""Calling seats and running counterexamples: the only subprocesses and connections."""
