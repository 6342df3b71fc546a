"""The step Calibrate."""
