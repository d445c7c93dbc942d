"""Decide what the cells of a table mean, and read its judgments by that layout."""
