"""Pure functions from the model to the model: no files, clock or network."""
