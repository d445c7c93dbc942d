"""The report folder: written whole, read back without trust, and compared."""
