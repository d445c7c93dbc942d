"""The types that pass between readers, analysis and rendering."""
