"""Matching rulings to what was judged, reading their labels, and the annotators' vote."""
