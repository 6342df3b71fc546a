"""Fits the model of the bench to a run of a known target."""
