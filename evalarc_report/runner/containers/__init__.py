"""Running a counterexample in a new container. Nothing here runs one on the host."""
