"""Writes a result as a figure or as numbers."""
