"""The step Acquire."""
