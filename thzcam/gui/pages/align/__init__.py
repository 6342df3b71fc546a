"""The step Align."""
