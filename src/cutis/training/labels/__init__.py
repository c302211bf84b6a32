"""Reads and writes the label formats of labelling tools, and matches labels to photos."""
