"""Frames of a scene that moves or changes, solved together. docs/series.md describes the model."""
