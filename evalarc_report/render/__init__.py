"""From a `Report` to bytes. Nothing here decides a state, a majority or a gate."""
