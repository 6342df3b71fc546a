"""The emulated SRS lock-ins."""
